"""Cuts tracklets where they may have changed target, since no evidence can undo a swap inside one."""

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.tables import Observation
from mvtrack.track_index import TrackIndex

WINDOW = 0.6  # seconds compared on either side of a cut
ALIKE = 0.65  # the cosine under which the two sides may be different targets
LOST = 0.5  # seconds unseen after which a tracklet may have resumed on another target


def number_pieces(view: Observation) -> np.ndarray:
    """A number for each tracked box, which changes along its tracklet at each cut."""
    index, numbers = TrackIndex.of(view.boxes), np.full(len(view.boxes), NO_ID)
    frames = view.boxes.frame[index.rows]
    time, examined = view.time_of(frames), view.examined.cumsum()[frames - view.first]
    cut = (np.diff(examined, prepend=0) > 1) & (np.diff(time, prepend=0) > LOST)
    for start, stop in zip(index.start, index.stop, strict=True):
        cut[start] = True
        cut[start + 1 : stop] |= _find_changes(time[start:stop], view.boxes.embedding[index.rows[start:stop]])
    numbers[index.rows] = cut.cumsum()
    return numbers


def compare_sides(vectors: np.ndarray, first: np.ndarray, at: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """The cosines between the sums of `vectors[first:at]` and of `vectors[at:stop]`; 1 where either is 0."""
    sums = np.pad(vectors, ((1, 0), (0, 0))).cumsum(axis=0, dtype="f4")
    before, after = sums[at] - sums[first], sums[stop] - sums[at]
    lengths = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
    return np.divide((before * after).sum(axis=1), lengths, out=np.ones(len(at)), where=lengths > 0)


def _find_changes(time: np.ndarray, embedding: np.ndarray) -> np.ndarray:
    """For each box but the first, whether what follows is least like what went before just there."""
    first, stop = time.searchsorted(time[:-1] - WINDOW, "right"), time.searchsorted(time[1:] + WINDOW)
    cosine = compare_sides(embedding, first, np.arange(1, len(time)), stop)
    around = np.pad(cosine, 1, constant_values=1)
    return (cosine < ALIKE) & (cosine <= around[:-2]) & (cosine < around[2:])
