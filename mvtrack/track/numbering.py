"""The numbers of tracklets and identities, which run across all views."""

from collections.abc import Sequence

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.tables import Observation
from mvtrack.track_index import TrackIndex


def number_tracklets(views: Sequence[Observation], keys: Sequence[np.ndarray]) -> list[Observation]:
    """The views with a tracklet for each distinct key of each view, numbered from 0 across all views."""
    result, count = [], 0
    for view, key in zip(views, keys, strict=True):
        ids, tracked = np.full(len(key), NO_ID), key != NO_ID
        distinct, number = np.unique(key[tracked], return_inverse=True)
        ids[tracked] = number + count
        count += len(distinct)
        result.append(view.with_boxes(view.boxes.with_ids(ids)))
    return result


def tracklet_count(views: Sequence[Observation]) -> int:
    return max(int(view.boxes.id.max(initial=NO_ID)) for view in views) + 1


def first_times(views: Sequence[Observation]) -> np.ndarray:
    """For each id, when it first appears; infinite for one without boxes."""
    times = np.full(tracklet_count(views) + 1, np.inf)  # the last is NO_ID's
    for view in views:
        np.minimum.at(times, view.boxes.id, view.time_of(view.boxes.frame))
    return times[:-1]


def relabel(view: Observation, identity: np.ndarray) -> Observation:
    """The view with `identity[tracklet]` in place of each tracklet."""
    return view.with_boxes(view.boxes.with_ids(np.append(identity, NO_ID)[view.boxes.id]))


def split_tracklets(
    views: Sequence[Observation], cuts: dict[int, list[float]], count: int
) -> tuple[list[Observation], np.ndarray]:
    """The views with a new tracklet after each cut, and each tracklet's origin among the `count` old ones."""
    origin, result = list(range(count)), []
    for view in views:
        index, ids = TrackIndex.of(view.boxes), view.boxes.id.copy()
        for k in np.flatnonzero(np.isin(index.ids, list(cuts))):
            rows = index.rows[index.start[k] : index.stop[k]]
            for row in np.unique(view.time_of(view.boxes.frame[rows]).searchsorted(cuts[index.ids[k]])):
                if 0 < row < len(rows):
                    ids[rows[row:]] = len(origin)
                    origin.append(index.ids[k])
        result.append(view.with_boxes(view.boxes.with_ids(ids)))
    return result, np.array(origin, int)
