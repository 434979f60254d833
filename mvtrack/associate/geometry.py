"""The default associator: the targets calibrate the cameras, and the cameras then tell who is who."""

from collections.abc import Sequence

import numpy as np

from mvtrack.associate.by_ground import ground_evidence
from mvtrack.associate.by_maps import map_evidence
from mvtrack.associate.stills import link_stills
from mvtrack.calibrate.calibration import calibrate
from mvtrack.calibrate.links import describe_links
from mvtrack.io.survey import read_survey
from mvtrack.progress import Progress
from mvtrack.settings import Linking
from mvtrack.tables import Association, Edges, Observation, linked_groups


def associate(views: Sequence[Observation], settings: Linking, progress: Progress) -> Association:
    # The fullest view goes first, so that neither the views' order nor their names change the answer.
    order = sorted(range(len(views)), key=lambda k: (-len(views[k].boxes), views[k].boxes.xyxy.sum()))
    back = np.argsort(order).tolist()
    rig, points = read_survey(settings, {view.name: view.size for view in views})
    calibration = calibrate([views[k] for k in order], rig, points, settings.max_offset, progress)

    followed, on_ground = ground_evidence(calibration)
    cut, by_maps = map_evidence(calibration, followed, on_ground)
    edges = Edges.concatenate([on_ground, by_maps])

    found = np.array([synced.times[0] - views[k].times[0] for k, synced in zip(order, cut, strict=True)])
    late = found + [settings.offsets.get(view.name, 0.0) for view in cut]
    links = describe_links(calibration, back, late, settings.max_offset)
    # The first view of each group keeps its clock.
    group, kept = linked_groups(views, links), dict[int, float]()
    synced = [cut[k].shifted(-kept.setdefault(group[cut[k].name], found[k])) for k in back]
    return link_stills(
        Association(synced, edges, links, calibration.layout.to_rig([view.name for view in cut])), progress
    )
