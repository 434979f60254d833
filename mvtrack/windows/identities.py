"""Carrying identities over a seam, by the boxes that the windows on both sides of it have."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from mvtrack.assignment import assign
from mvtrack.boxes import Boxes, iou
from mvtrack.geometry.paths import GroundPaths
from mvtrack.step_tree import StepTree
from mvtrack.tables import Observation
from mvtrack.track.numbering import first_times, tracklet_count

Tracks = TypeVar("Tracks", Boxes, GroundPaths)

SAME_BOX = 0.7  # IoU; each window smooths a box in its own way
NEAR = 1.0  # seconds from the seam at which a shared box counts half


class Register:
    """Numbers the identities of one window after another. Each keeps the class that it first had."""

    def __init__(self) -> None:
        self.labels = np.zeros(1, np.int64)  # by number, from 1
        self.numbers = np.zeros(0, np.int64)  # by the latest window's id; 0 for one that has none
        self.overlap: Sequence[Boxes] = ()  # the latest window's tracks, by view

    def enter(self, views: Sequence[Observation], kept: Sequence[Observation], seam: float) -> None:
        """`views` are a window's tracks, and `kept` their part from the `seam` to the next."""
        numbers = np.zeros(tracklet_count(views) + 1, np.int64)
        if self.overlap:
            known, ids = _match(self.overlap, views, seam)
            numbers[ids] = known
        labels, appears = np.zeros_like(numbers), first_times(kept)
        for view in kept:
            labels[view.boxes.id] = view.boxes.label
        new = np.argsort(appears, kind="stable")[: np.isfinite(appears).sum()]
        new = new[numbers[new] == 0]
        numbers[new] = len(self.labels) + np.arange(len(new))
        self.numbers, self.labels = numbers, np.append(self.labels, labels[new])
        self.overlap = [self.rename(view.boxes[~view.boxes.inferred]) for view in views]

    def rename(self, tracks: Tracks) -> Tracks:
        """The latest window's rows of the identities that have a number, with that and with its class."""
        ids = self.numbers[tracks.id]
        order = np.lexsort((ids, tracks.frame))
        return replace(tracks, id=ids, label=self.labels[ids])[order[ids[order] > 0]]


def _match(
    earlier: Sequence[Boxes], views: Sequence[Observation], seam: float
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of an earlier ID and a later. Where the windows disagree, paths are to go on at the seam."""
    shared = [_share_boxes(boxes, view) for boxes, view in zip(earlier, views, strict=True)]
    old, new, times = map(np.concatenate, zip(*shared, strict=True))
    (old, row), (new, column) = (np.unique(ids, return_inverse=True) for ids in (old, new))
    weight = np.zeros((len(old), len(new)))
    np.add.at(weight, (row, column), 1 / (1 + ((times - seam) / NEAR) ** 2))
    rows, columns = assign(-weight, -1e-9)
    return old[rows], new[columns]


def _share_boxes(earlier: Boxes, view: Observation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The earlier ID, the later ID and the time of each detected box that both windows have."""
    earlier = earlier[earlier.frame >= view.first]
    later = view.boxes[(view.boxes.frame <= earlier.frame.max(initial=0)) & ~view.boxes.inferred]
    earlier = earlier[StepTree(earlier.xyxy, earlier.frame).query(later.xyxy, later.frame)[1][:, 0]]
    same = (earlier.frame == later.frame) & (iou(earlier.xyxy, later.xyxy) > SAME_BOX)
    return earlier.id[same], later.id[same], view.time_of(later.frame[same])
