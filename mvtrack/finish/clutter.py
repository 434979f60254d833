"""Repeated and stray boxes: tracklets that ride on another target and that no other view confirms."""

from collections.abc import Sequence

import numpy as np

from mvtrack.boxes import NO_ID, Boxes, areas, centres, intersections, sizes
from mvtrack.finish.overlap import worst_overlap
from mvtrack.geometry.solids import cut_edges
from mvtrack.joins import paired
from mvtrack.tables import Observation
from mvtrack.track.numbering import relabel, tracklet_count
from mvtrack.track_index import TrackIndex

INSIDE = 0.65  # the share of a tracklet's area within longer tracks from which it is clutter
BRIEF, BRIEF_INSIDE = 2.0, 0.2  # the same for an identity that lasts fewer seconds than this
PART = 0.08  # the least relative area of a box that may show a part of another's target
ALONE, GLIMPSE = 2.0, 0.3  # seconds for which one view must show a target; and one that is cut off
JOURNEY = 1.5  # sizes that it may travel instead
STRAYS = 0.25  # the most boxes, as a share of all, that are taken for scraps
SUPPORT = 0.3  # the share of a tracklet's time for which another view must see it


def drop_clutter(views: Sequence[Observation], identity: np.ndarray) -> np.ndarray:
    """`identity`, with NO_ID for the tracklets that are clutter."""
    named = [relabel(view, identity) for view in views]
    seconds = np.zeros(len(identity) + 1)  # the last is NO_ID's
    for view in named:
        np.add.at(seconds, view.boxes.id[view.boxes.id != NO_ID], view.seconds_per_look)
    identity = identity.copy()
    for view, boxes in zip(views, (view.boxes for view in named), strict=True):
        index = TrackIndex.of(view.boxes)
        inside = index.mean(worst_overlap(boxes, seconds[boxes.id], _share_inside)[index.rows])
        confirmed = index.mean(seen_elsewhere(view, boxes, named)[index.rows]) >= SUPPORT
        brief = seconds[identity[index.ids]] < min(BRIEF, np.ptp(view.times) / 4)
        detected = len(np.unique(boxes.score)) > 1  # boxes of one score may be labels
        if detected or confirmed.any():
            identity[index.ids[~confirmed & (inside > np.where(brief, BRIEF_INSIDE, INSIDE))]] = NO_ID
    return np.where(
        np.isin(identity, _find_scraps([relabel(view, identity) for view in views])), NO_ID, identity
    )


def _find_scraps(views: Sequence[Observation]) -> np.ndarray:
    """The identities that are a detector's mistakes: brief, and going nowhere."""
    count = tracklet_count(views)
    seconds, needed, shown, boxes = np.zeros(count), np.full(count, ALONE), np.zeros(count), np.zeros(count)
    for view in views:
        index, xyxy = TrackIndex.of(view.boxes), view.boxes.xyxy
        if len(np.unique(view.boxes.score)) < 2:  # boxes of one score may be labels
            needed[index.ids] = 0
            continue
        boxes[index.ids] += index.stop - index.start
        seconds[index.ids] += (index.stop - index.start - 0.5) * view.seconds_per_look
        shown[index.ids] += 1
        size = index.mean(sizes(xyxy[index.rows]).max(axis=1))
        travelled = np.linalg.norm(centres(xyxy[index.last]) - centres(xyxy[index.first]), axis=1) / size
        times = view.time_of(view.boxes.frame[[index.first, index.last]])
        # The frame or the clip may show only a moment of a real target.
        glimpsed = index.mean(cut_edges(xyxy[index.rows], view.size).sum(axis=1) > 0) > 0.5
        glimpsed |= (times[0] < view.times[0] + GLIMPSE) | (times[1] > view.times[-1] - GLIMPSE)
        passing = (travelled > JOURNEY) & (index.stop - index.start > 2)
        own = np.minimum(np.where(passing, 0, np.where(glimpsed, GLIMPSE, ALONE)), np.ptp(view.times) / 8)
        needed[index.ids] = np.minimum(needed[index.ids], own)
    scraps = seconds * shown < needed
    # Where few boxes form tracks, as in photographs, those that do not are no mistakes.
    return np.flatnonzero(scraps & (boxes[scraps].sum() < STRAYS * boxes.sum()))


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
