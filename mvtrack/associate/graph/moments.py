"""The few moments of a clip at which pixels are compared."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.tables import Observation

SPACING = 0.5  # seconds between moments while a tracklet is new
LOOKS = 3  # moments after which a tracklet is no longer new
LONGEST_WAIT = 2.0  # seconds, since a target may reach the other view long after it appears in one
MAX_SKEW = 0.25  # seconds between a moment and a frame that stands for it


def frames_at(view: Observation, times: np.ndarray) -> np.ndarray:
    """The nearest frame to each time that holds a tracklet, or 0 where none is near."""
    frames = np.unique(view.boxes.frame[view.boxes.id != NO_ID])
    if not len(frames):
        return np.zeros(len(times), int)
    own = view.time_of(frames)
    nearest = np.searchsorted((own[1:] + own[:-1]) / 2, times)
    return np.where(np.abs(own[nearest] - times) <= MAX_SKEW, frames[nearest], 0)


def tracked_rows(view: Observation, frame: int) -> np.ndarray:
    rows = view.boxes.rows(frame)
    return rows.start + np.flatnonzero(view.boxes.id[rows] != NO_ID)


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

    looks: Counter[int] = Counter()
    chosen: list[int] = []
    for index in best[np.count_nonzero(frames[best], axis=1) >= 2]:
        if chosen and (frames[index] == frames[chosen[-1]]).all():
            continue
        seen = [
            view.boxes.id[tracked_rows(view, frame)] for view, frame in zip(views, frames[index], strict=True)
        ]
        tracklets = np.concatenate(seen).tolist()
        if min(looks[t] for t in tracklets) < LOOKS or times[index] - times[chosen[-1]] >= LONGEST_WAIT:
            chosen.append(index)
            looks.update(tracklets)
    return frames[chosen]
