"""The few moments of a clip at which pixels are compared."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.joins import nearest
from mvtrack.tables import Observation

SPACING = 0.5  # seconds between moments while a tracklet is new
VOTES = 3  # moments after which a tracklet is no longer new
LONGEST_WAIT = 2.0  # seconds, since a target may reach the other view long after it appears in one
MAX_SKEW = 0.25  # seconds between a moment and a frame that stands for it


def frames_at(view: Observation, times: np.ndarray) -> np.ndarray:
    """The nearest frame to each time that holds a tracklet, or 0 where none is near."""
    frames = np.unique(view.boxes.frame[view.boxes.id != NO_ID])
    if not len(frames):
        return np.zeros(len(times), int)
    own = view.time_of(frames)
    index = nearest(own, times)
    return np.where(np.abs(own[index] - times) <= MAX_SKEW, frames[index], 0)


def tracked_rows(view: Observation, frame: int) -> np.ndarray:
    """From left to right: a robust fit draws its samples by row, and must not depend on a file's order."""
    rows = np.r_[view.boxes.rows(frame)]
    rows = rows[view.boxes.id[rows] != NO_ID]
    return rows[np.lexsort(view.boxes.xyxy[rows].T[::-1])]


def order_pairs(views: Sequence[Observation]) -> list[tuple[int, int]]:
    """Each two views, the emptier first: the match is not symmetric, and must not depend on their order."""
    fullness = [(len(view.boxes), round(view.boxes.xyxy.sum(), 3)) for view in views]
    return [(a, b) if fullness[a] <= fullness[b] else (b, a) for a, b in combinations(range(len(views)), 2)]


def choose_moments(views: Sequence[Observation]) -> np.ndarray:
    """(T, views) the frame of each view at each moment, or 0 for a view that shows no target then."""
    times = np.unique(np.concatenate([view.time_of(np.unique(view.boxes.frame)) for view in views]))
    frames = np.column_stack([frames_at(view, times) for view in views])
    skews = [
        np.where(own > 0, np.abs(view.time_of(np.maximum(own, view.first)) - times), SPACING)
        for view, own in zip(views, frames.T, strict=True)
    ]
    # Views choose their own keyframes, so each stretch is stood for by the time at which they agree best.
    stretch = times // SPACING
    order = np.lexsort((np.round(np.sum(skews, axis=0), 3), stretch))
    best = order[np.unique(stretch[order], return_index=True)[1]]

    votes: Counter[int] = Counter()
    chosen: list[int] = []
    for index in best[np.count_nonzero(frames[best], axis=1) >= 2]:
        if chosen and (frames[index] == frames[chosen[-1]]).all():
            continue
        seen = [
            view.boxes.id[tracked_rows(view, frame)] for view, frame in zip(views, frames[index], strict=True)
        ]
        tracklets = np.concatenate(seen).tolist()
        if min(votes[t] for t in tracklets) < VOTES or times[index] - times[chosen[-1]] >= LONGEST_WAIT:
            chosen.append(index)
            votes.update(tracklets)
    return frames[chosen]
