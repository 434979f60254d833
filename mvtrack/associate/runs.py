"""Boxes grouped by id in time order, and the index arithmetic that keeps such work free of loops."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mvtrack.boxes import NO_ID, Boxes
from mvtrack.classes import kind
from mvtrack.tables import Observation, PairLink


@dataclass(frozen=True)
class Runs:
    """Run `k` has the id `ids[k]`, and its boxes are `rows[start[k]:stop[k]]`."""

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
    def run(self) -> np.ndarray:
        """The run of each of `rows`."""
        return np.repeat(np.arange(len(self.ids)), self.stop - self.start)

    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of each box and of the next box with its id."""
        same = np.diff(self.run) == 0
        return self.rows[:-1][same], self.rows[1:][same]

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Per run, the sum of values that are given in the order of `rows`."""
        return np.add.reduceat(values, self.start, dtype=float)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.sum(values) / (self.stop - self.start)

    def kinds(self, boxes: Boxes) -> np.ndarray:
        """Per run, whether its boxes are mostly a person's (1) or a vehicle's (-1), or unknown (0)."""
        return np.sign(self.sum(kind(boxes.label[self.rows])))

    def window(self, reach: int) -> tuple[np.ndarray, np.ndarray]:
        """For each of `rows`, the first and last place in it within `reach` that has the same id."""
        place, run = np.arange(len(self.rows)), self.run
        return np.maximum(place - reach, self.start[run]), np.minimum(place + reach, self.stop[run] - 1)


def spread(start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All ranges `start[k]:stop[k]` laid end to end: each element's `k`, and the element."""
    count = np.maximum(stop - start, 0)
    owner = np.repeat(np.arange(len(count)), count)
    return owner, np.arange(len(owner)) + (start - np.cumsum(count) + count)[owner]


def join(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All `i` and `j` for which `a[i] == b[j]`, in the order of `i`."""
    order = np.argsort(b, kind="stable")
    i, j = spread(b[order].searchsorted(a), b[order].searchsorted(a, "right"))
    return i, order[j]


def paired(a: np.ndarray, b: np.ndarray | int) -> np.ndarray:
    """One sortable number for each pair of whole numbers below 2^31."""
    return (a.astype(np.int64) << 32) + b


def unpaired(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return keys >> 32, keys & 0xFFFFFFFF


def surest(boxes: Boxes) -> Boxes:
    """The boxes that have an id, and of several with one id in a frame the one with the highest score."""
    order = np.argsort(-boxes.score, kind="stable")
    rows = np.sort(order[np.unique(paired(boxes.id, boxes.frame)[order], return_index=True)[1]])
    return boxes[rows[boxes.id[rows] != NO_ID]]


def numbered(views: Sequence[Observation], keys: Sequence[np.ndarray]) -> list[Observation]:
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


def relabelled(view: Observation, identity: np.ndarray) -> Observation:
    """The view with `identity[tracklet]` in place of each tracklet."""
    return view.with_boxes(view.boxes.with_ids(np.append(identity, NO_ID)[view.boxes.id]))


def linked_groups(views: Sequence[Observation], links: Sequence[PairLink]) -> dict[str, int]:
    """By each view's name, the number from 0 of the group that chains of linked pairs put it in."""
    groups = DisjointSet(view.name for view in views)
    for link in links:
        if link.linked:
            groups.merge(link.first, link.second)
    return {v.name: k for k, names in enumerate(groups.subsets()) for v in views if v.name in names}
