"""Which true and reported boxes overlap, and the one-to-one matchings that the metrics choose among them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from mvtrack.assignment import assign
from mvtrack.boxes import Boxes, iou
from mvtrack.errors import InputError
from mvtrack.limits import MAX_BOXES_PER_FRAME

MATCH_IOU = 0.5
EPSILON = np.finfo(float).eps  # TrackEval's slack on every threshold
CHUNK = 100_000  # pairs of boxes compared at once
MAX_OVERLAPS = 100  # a box, on average; keeps memory in step with the number of boxes


@dataclass(frozen=True)
class Overlaps:
    """The pairs of a true and a reported box that overlap within a frame, in order of the true row."""

    truth: Boxes
    result: Boxes
    true_row: np.ndarray
    result_row: np.ndarray
    iou: np.ndarray

    @classmethod
    def of(cls, truth: Boxes, result: Boxes) -> Self:
        first, counts = rivals_of(truth, result)
        cuts = np.flatnonzero(np.diff(counts.cumsum() // CHUNK)) + 1
        left, right = result.xyxy[:, 0].copy(), result.xyxy[:, 2].copy()
        found, room = [], MAX_BOXES_PER_FRAME**2 + MAX_OVERLAPS * (len(truth) + len(result))
        for rows in np.split(np.arange(len(truth)), cuts):
            count = counts[rows]
            a, b = same_frame(rows, first[rows], count)
            # Most pairs are apart from left to right, which is far cheaper to see than their IoU.
            near = left[b] < truth.xyxy[rows, 2].repeat(count)
            near &= right[b] > truth.xyxy[rows, 0].repeat(count)
            a, b = a[near], b[near]
            overlap = iou(truth.xyxy[a], result.xyxy[b])
            found.append([column[overlap > 0] for column in (a, b, overlap)])
            if (room := room - len(found[-1][0])) < 0:
                raise InputError(
                    f"the boxes lie in heaps: the limit is {MAX_OVERLAPS} overlaps a box on average"
                )
        return cls(truth, result, *map(np.concatenate, zip(*found, strict=True)))

    def __getitem__(self, pairs: np.ndarray) -> Self:
        return replace(
            self, true_row=self.true_row[pairs], result_row=self.result_row[pairs], iou=self.iou[pairs]
        )

    def close(self) -> Self:
        """The pairs that overlap enough to match."""
        return self[self.iou >= MATCH_IOU - EPSILON]

    def id_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct (true ID, reported ID) as two columns of ranks, and which of them each pair is."""
        true, reported = ranks(self.truth.id)[self.true_row], ranks(self.result.id)[self.result_row]
        distinct, which = np.unique(true * len(self.result) + reported, return_inverse=True)
        return *np.divmod(distinct, max(len(self.result), 1)), which

    def match(
        self, weight: np.ndarray, bonus: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    ) -> np.ndarray:
        """For each true row, its reported row in the heaviest matching of its frame, or -1.

        `bonus(pairs, matches)` adds to the weights of one frame's pairs, given the matches of earlier frames.
        """
        a, b = self.true_row, self.result_row
        alone = (np.bincount(a)[a] == 1) & (np.bincount(b)[b] == 1)
        matches = np.full(len(self.truth), -1)
        matches[a[alone]] = b[alone]
        contested = np.flatnonzero(~alone)
        true_rows, row = np.unique(a[contested], return_inverse=True)
        result_rows, column = np.unique(b[contested], return_inverse=True)
        starts = np.flatnonzero(np.diff(self.truth.frame[a[contested]], prepend=-1))
        lowest, highest = np.minimum.reduceat(column, starts), np.maximum.reduceat(column, starts)
        frames = pairwise([*starts.tolist(), len(contested)])
        for (start, stop), left, right in zip(frames, lowest.tolist(), highest.tolist(), strict=True):
            pairs, top = contested[start:stop], row[start]
            gains = np.zeros((row[stop - 1] - top + 1, right - left + 1))
            gain = weight[pairs] + bonus(pairs, matches) if bonus else weight[pairs]
            gains[row[start:stop] - top, column[start:stop] - left] = gain
            rows, columns = heaviest(gains)
            matches[true_rows[rows + top]] = result_rows[columns + left]
        return matches


def heaviest(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matching with the greatest sum. A gain of 0 is no pair, which spares the solver a slow limit."""
    rows, columns = assign(-gains, np.inf)
    paired = gains[rows, columns] > 0
    return rows[paired], columns[paired]


def rivals_of(truth: Boxes, result: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """For each true box, the first reported row of its frame, and how many there are."""
    first = result.frame.searchsorted(truth.frame)
    return first, result.frame.searchsorted(truth.frame, "right") - first


def same_frame(rows: np.ndarray, first: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each of the true `rows` paired with each of its rivals."""
    return rows.repeat(count), np.arange(count.sum()) + (first - count.cumsum() + count).repeat(count)


def ranks(ids: np.ndarray) -> np.ndarray:
    """IDs renumbered from 0 without gaps."""
    return np.unique(ids, return_inverse=True)[1]


def ratio(part: float, whole: float) -> float:
    """NaN where there is nothing to measure."""
    return float(part / whole) if whole else float("nan")
