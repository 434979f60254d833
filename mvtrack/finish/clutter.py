"""Repeated and stray boxes: tracklets that ride on another target and that no other view confirms."""

from collections.abc import Sequence

import numpy as np

from mvtrack.boxes import NO_ID, Boxes, areas, intersections
from mvtrack.finish.overlap import worst_overlap
from mvtrack.joins import paired
from mvtrack.tables import Observation
from mvtrack.track.index import TrackIndex
from mvtrack.track.numbering import relabel

INSIDE = 0.65  # the share of a tracklet's area within longer tracks from which it is clutter
BRIEF, BRIEF_INSIDE = 1.0, 0.2  # the same for an identity that lasts fewer seconds than this
PART = 0.08  # the least relative area of a box that may show a part of another's target
STRAYS = 0.1  # the most lone boxes, as a share of all, that are taken for mistakes
SUPPORT = 0.3  # the share of a tracklet's time for which another view must see it


def without_clutter(views: Sequence[Observation], identity: np.ndarray) -> np.ndarray:
    """`identity`, with NO_ID for the tracklets that are clutter."""
    named = [relabel(view, identity) for view in views]
    seconds = np.zeros(len(identity) + 1)  # the last is NO_ID's
    for view in named:
        np.add.at(seconds, view.boxes.id[view.boxes.id != NO_ID], view.seconds_per_look)
    identity = identity.copy()
    for view, boxes in zip(views, (view.boxes for view in named), strict=True):
        runs = TrackIndex.of(view.boxes)
        inside = runs.mean(worst_overlap(boxes, seconds[boxes.id], _share_inside)[runs.rows])
        confirmed = runs.mean(seen_elsewhere(view, boxes, named)[runs.rows]) >= SUPPORT
        brief = seconds[identity[runs.ids]] < min(BRIEF, np.ptp(view.times) / 4)
        lone = seconds[identity[runs.ids]] <= view.seconds_per_look
        detected = len(np.unique(boxes.score)) > 1  # boxes of one score may be labels
        if detected or confirmed.any():
            identity[runs.ids[~confirmed & (inside > np.where(brief, BRIEF_INSIDE, INSIDE))]] = NO_ID
        # Where most boxes form tracks, one that nothing bears out is the detector's mistake.
        if detected and lone.sum() < STRAYS * len(runs.rows):
            identity[runs.ids[lone]] = NO_ID
    return identity


def seen_elsewhere(view: Observation, boxes: Boxes, views: Sequence[Observation]) -> np.ndarray:
    """For each of a view's boxes, whether another view shows its identity at that time."""
    seen, time = np.zeros(len(boxes), bool), view.time_of(boxes.frame)
    for other in views:
        if other.name != view.name:
            known, slack = np.sort(paired(other.boxes.id, other.boxes.frame)), 0.6 * other.seconds_per_look
            first, last = (paired(boxes.id, other.frame_at(time + shift)) for shift in (-slack, slack))
            running = (other.times[0] - slack <= time) & (time <= other.times[-1] + slack)
            seen |= running & (known.searchsorted(last, "right") > known.searchsorted(first))
    return seen


def _share_inside(box: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (areas(box) > PART * areas(other)) * intersections(box, other) / areas(box)
