"""GTA-Net: targets are matched in single pairs of frames, as graphs drawn on the images."""

from collections.abc import Sequence

from mvtrack.progress import Progress
from mvtrack.settings import Linking
from mvtrack.tables import Association, Observation


def associate(views: Sequence[Observation], settings: Linking, progress: Progress) -> Association:
    from mvtrack.associate.graph import associator  # torch is slow to import, and stills do without it

    return associator.associate(views, settings, progress)
