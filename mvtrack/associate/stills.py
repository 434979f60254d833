"""Where the targets' movement cannot link views from above, as in photographs and car parks, pixels may."""

from mvtrack.progress import Progress
from mvtrack.tables import Association, linked_groups


def link_stills(found: Association, progress: Progress) -> Association:
    """`found`, with links between the views that it left apart, where their pixels bear them out."""
    group = linked_groups(found.views, found.links)
    if len({group[view.name] for view in found.views if view.source is not None}) < 2:
        return found
    from mvtrack.associate.still_matching import match_stills  # boxes alone do without OpenCV and FFmpeg

    return match_stills(found, group, progress)
