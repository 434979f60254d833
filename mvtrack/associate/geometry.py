"""The default associator: calibrated cameras tell who is who."""

from mvtrack.associate.by_ground import ground_evidence
from mvtrack.associate.by_maps import map_evidence
from mvtrack.calibrate.calibration import Calibration
from mvtrack.calibrate.link_messages import describe_links
from mvtrack.progress import Progress
from mvtrack.settings import Linking
from mvtrack.tables import Association, Edges, linked_groups


def associate(calibration: Calibration, settings: Linking, progress: Progress) -> Association:
    followed, on_ground = ground_evidence(calibration)
    views, by_maps = map_evidence(calibration, followed, on_ground)
    links = describe_links(calibration, settings.offsets, settings.max_offset)
    # The first view of each group keeps its clock.
    group, delays, kept = linked_groups(views, links), calibration.delays, dict[int, float]()
    views = [views[k].shifted(-kept.setdefault(group[views[k].name], delays[k])) for k in calibration.order]
    found = Association(views, Edges.concatenate([on_ground, by_maps]), links, calibration.rig)
    if len({group[view.name] for view in views if view.source is not None}) < 2:
        return found
    from mvtrack.associate.by_stills import match_stills  # boxes alone do without OpenCV and FFmpeg

    return match_stills(found, progress)
