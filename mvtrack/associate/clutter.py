"""Repeated and stray boxes: tracklets that ride on another target and that no other view confirms."""

from collections.abc import Sequence

import numpy as np

from mvtrack.associate.runs import Runs, paired, relabelled, spread
from mvtrack.boxes import NO_ID, Boxes, areas, intersections
from mvtrack.classes import kind
from mvtrack.tables import Observation

INSIDE = 0.65  # the share of a tracklet that must lie within longer tracks
BRIEF, BRIEF_INSIDE = 1.0, 0.2  # the same for identities of less than this many seconds
PART = 0.08  # the least area, relative to a box, of one that may show a part of the same target
SUPPORT = 0.3
CHUNK = 50_000  # boxes compared at once


def without_clutter(views: Sequence[Observation], identity: np.ndarray) -> np.ndarray:
    """`identity`, with NO_ID for the tracklets that are clutter."""
    named = [relabelled(view, identity) for view in views]
    seconds = sum(
        np.bincount(v.boxes.id + 1, minlength=len(identity) + 1)[1:] * v.seconds_per_look for v in named
    )
    identity = identity.copy()
    for view, boxes in zip(views, (view.boxes for view in named), strict=True):
        confirmed = seen_elsewhere(view, boxes, named) > 0
        runs = Runs.of(view.boxes)
        count = runs.stop - runs.start
        inside = runs.sum(enclosure(boxes, np.append(seconds, 0)[boxes.id])[runs.rows]) / count
        limit = np.where(seconds[identity[runs.ids]] < BRIEF, BRIEF_INSIDE, INSIDE)
        identity[runs.ids[(inside > limit) & (runs.sum(confirmed[runs.rows]) < SUPPORT * count)]] = NO_ID
    return identity


def seen_elsewhere(view: Observation, boxes: Boxes, views: Sequence[Observation]) -> np.ndarray:
    """For each of a view's boxes, the number of other views that show its identity at that time."""
    count, time = np.zeros(len(boxes), int), view.time_of(boxes.frame)
    for other in views:
        if other.name != view.name:
            known, slack = np.sort(paired(other.boxes.id, other.boxes.frame)), 0.6 * other.seconds_per_look
            first, last = (paired(boxes.id, other.frame_at(time + shift)) for shift in (-slack, slack))
            count += known.searchsorted(last, "right") > known.searchsorted(first)
    return count


def enclosure(boxes: Boxes, rank: np.ndarray) -> np.ndarray:
    """The largest share of each box that lies within one box of a higher rank."""
    width = np.ptp(boxes.xyxy[:, [0, 2]]) + 1 if len(boxes) else 0
    left, right = (boxes.frame * width + boxes.xyxy[:, side] for side in (0, 2))
    order = np.argsort(left, kind="stable")
    reach = left[order].searchsorted(right[order])
    area, kinds, share = areas(boxes.xyxy), kind(boxes.label), np.zeros(len(boxes))
    for start in range(0, len(boxes), CHUNK):
        rows = np.arange(start, min(start + CHUNK, len(boxes)))
        i, j = spread(rows + 1, reach[rows])
        i, j = order[rows[i]], order[j]
        low, high = np.where(rank[i] < rank[j], (i, j), (j, i))
        counts = (rank[low] < rank[high]) & (kinds[i] * kinds[j] >= 0) & (area[low] > PART * area[high])
        np.maximum.at(share, low, counts * intersections(boxes.xyxy[i], boxes.xyxy[j]) / area[low])
    return share
