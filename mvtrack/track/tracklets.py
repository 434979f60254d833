"""Tracklets for all views, and the evidence that each view has about its own."""

from collections.abc import Mapping, Sequence

import numpy as np

from mvtrack.backends import Tracker
from mvtrack.boxes import NO_ID, Boxes
from mvtrack.joins import paired
from mvtrack.progress import Progress
from mvtrack.tables import Edges, Observation
from mvtrack.track.numbering import number_tracklets
from mvtrack.track.stitching import continuity, given_tracks


def make_tracklets(views: Sequence[Observation], tracker: Tracker, progress: Progress) -> list[Observation]:
    """Supplied tracks are cut wherever our tracker doubts them, so that other views can undo their swaps."""
    keys: list[np.ndarray] = []
    for view in views:
        progress("tracking", len(keys), len(views))
        ours, given = tracker(view), np.unique(view.boxes.id, return_inverse=True)[1]
        keys.append(np.where(ours == NO_ID, NO_ID, paired(ours, given)))
    progress("tracking", len(views), len(views))
    return number_tracklets(views, keys)


def within_views(views: Sequence[Observation], detections: Mapping[str, Boxes]) -> Edges:
    given = [given_tracks(view, detections[view.name].id) for view in views]
    return Edges.concatenate([*map(continuity, views), *given])
