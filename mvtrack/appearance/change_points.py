"""Cuts tracklets where they may have changed target, since no evidence can undo a swap inside one."""

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.tables import Observation
from mvtrack.track.index import TrackIndex

WINDOW = 0.6  # seconds compared on either side of a cut
ALIKE = 0.65  # the cosine under which the two sides may be different targets
LOST = 0.5  # seconds unseen after which a tracklet may have resumed on another target


def pieces(view: Observation) -> np.ndarray:
    """A number for each tracked box, which changes along its tracklet at each cut."""
    runs, numbers = TrackIndex.of(view.boxes), np.full(len(view.boxes), NO_ID)
    frames = view.boxes.frame[runs.rows]
    time, looks = view.time_of(frames), view.examined.cumsum()[frames - view.first]
    cut = (np.diff(looks, prepend=0) > 1) & (np.diff(time, prepend=0) > LOST)
    for start, stop in zip(runs.start, runs.stop, strict=True):
        cut[start] = True
        cut[start + 1 : stop] |= _changes(time[start:stop], view.boxes.embedding[runs.rows[start:stop]])
    numbers[runs.rows] = cut.cumsum()
    return numbers


def _changes(time: np.ndarray, embedding: np.ndarray) -> np.ndarray:
    """For each box but the first, whether what follows is least like what went before just there."""
    sums, row = np.pad(embedding, ((1, 0), (0, 0))).cumsum(axis=0, dtype="f4"), np.arange(1, len(time))
    before = sums[row] - sums[time.searchsorted(time[:-1] - WINDOW, "right")]
    after = sums[time.searchsorted(time[1:] + WINDOW)] - sums[row]
    lengths = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
    cosine = np.divide((before * after).sum(axis=1), lengths, out=np.ones(len(row)), where=lengths > 0)
    around = np.pad(cosine, 1, constant_values=1)
    return (cosine < ALIKE) & (cosine <= around[:-2]) & (cosine < around[2:])
