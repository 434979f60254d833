"""Tracklets for all views."""

from collections.abc import Sequence

import numpy as np

from mvtrack.backends import Tracker
from mvtrack.boxes import NO_ID
from mvtrack.joins import paired
from mvtrack.progress import Progress
from mvtrack.tables import Observation
from mvtrack.track.numbering import number_tracklets


def make_tracklets(views: Sequence[Observation], tracker: Tracker, progress: Progress) -> list[Observation]:
    """Supplied tracks are cut wherever our tracker doubts them, so that other views can undo their swaps."""
    keys: list[np.ndarray] = []
    for view in views:
        progress("tracking", len(keys), len(views))
        ours, given = tracker(view), np.unique(view.boxes.id, return_inverse=True)[1]
        keys.append(np.where(ours == NO_ID, NO_ID, paired(ours, given)))
    progress("tracking", len(views), len(views))
    return number_tracklets(views, keys)
