"""Boxes grouped by id, in time order."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mvtrack.boxes import NO_ID, Boxes
from mvtrack.classes import kind
from mvtrack.joins import paired, spread


@dataclass(frozen=True)
class TrackIndex:
    """Track `k` has the id `ids[k]`, and its boxes are `rows[start[k]:stop[k]]`."""

    ids: np.ndarray
    rows: np.ndarray
    start: np.ndarray
    stop: np.ndarray

    @classmethod
    def of(cls, boxes: Boxes) -> Self:
        rows = np.argsort(boxes.id, kind="stable")[np.count_nonzero(boxes.id == NO_ID) :]
        ids, start, count = np.unique(boxes.id[rows], return_index=True, return_counts=True)
        return cls(ids, rows, start, start + count)

    @property
    def first(self) -> np.ndarray:
        return self.rows[self.start]

    @property
    def last(self) -> np.ndarray:
        return self.rows[self.stop - 1]

    @property
    def track(self) -> np.ndarray:
        """The track of each of `rows`."""
        return np.repeat(np.arange(len(self.ids)), self.stop - self.start)

    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of each box and of the next box with its id."""
        same = np.diff(self.track) == 0
        return self.rows[:-1][same], self.rows[1:][same]

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Per track, the sum of values that are given in the order of `rows`."""
        return np.add.reduceat(values, self.start, dtype=float)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.sum(values) / (self.stop - self.start)

    def kinds(self, boxes: Boxes) -> np.ndarray:
        """Per track, whether its boxes are mostly a person's (1) or a vehicle's (-1), or unknown (0)."""
        return np.sign(self.sum(kind(boxes.label[self.rows])))

    def number_stretches(self, frame: np.ndarray) -> np.ndarray:
        """For each box, the number of its stretch: the boxes of one id in frames that follow each other."""
        stretch = np.full(len(frame), NO_ID)
        begins = (np.diff(frame[self.rows], prepend=0) != 1) | (np.diff(self.track, prepend=-1) != 0)
        stretch[self.rows] = begins.cumsum() - 1
        return stretch

    def window(self, reach: int) -> tuple[np.ndarray, np.ndarray]:
        """For each of `rows`, the first and last place in it within `reach` that has the same id."""
        place, track = np.arange(len(self.rows)), self.track
        return np.maximum(place - reach, self.start[track]), np.minimum(place + reach, self.stop[track] - 1)


def keep_surest(boxes: Boxes) -> Boxes:
    """The boxes that have an id, and of several with one id in a frame the one with the highest score."""
    order = np.argsort(-boxes.score, kind="stable")
    rows = np.sort(order[np.unique(paired(boxes.id, boxes.frame)[order], return_index=True)[1]])
    return boxes[rows[boxes.id[rows] != NO_ID]]


def interpolate(boxes: Boxes, before: np.ndarray, after: np.ndarray) -> tuple[Boxes, np.ndarray]:
    """A box for each frame between two rows, and the number of the gap that it lies in."""
    gap, frame = spread(boxes.frame[before] + 1, boxes.frame[after])
    order = np.argsort(frame, kind="stable")
    first, last, frame = boxes[before[gap[order]]], boxes[after[gap[order]]], frame[order]
    share = ((frame - first.frame) / (last.frame - first.frame))[:, None]
    return replace(first, frame=frame, xyxy=(1 - share) * first.xyxy + share * last.xyxy), gap[order]
