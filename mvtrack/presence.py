"""When a view has each identity: a summary of its tracks that is small however many boxes they have."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes
from mvtrack.rows import Table
from mvtrack.tables import Observation


@dataclass(frozen=True)
class Stretches(Table):
    """Each row is a time for which a view has one identity. They are sorted by id, and then by time."""

    id: np.ndarray  # (N,)
    label: np.ndarray  # (N,)
    frames: np.ndarray  # (N, 2) the first and the last
    xyxy: np.ndarray  # (N, 2, 4) the boxes in those
    boxes: np.ndarray  # (N,) how many it has
    inferred: np.ndarray  # (N,) and how many of them were filled in or recovered

    @classmethod
    def of(cls, view: Observation, gap: float = np.inf, detected: bool = False) -> Self:
        """A stretch ends where over `gap` seconds pass until its next box, or its next `detected` one."""

        def summarise(boxes: Boxes) -> Stretches:
            inferred = boxes.inferred
            rows = np.flatnonzero(~inferred) if detected else np.arange(len(boxes))
            rows = rows[np.argsort(boxes.id[rows], kind="stable")]
            seconds = view.time_of(boxes.frame[rows])
            first, last = _find_ends(boxes.id[rows], np.column_stack([seconds, seconds]), gap)
            ends, filled = rows[np.column_stack([first, last])], np.add.reduceat(inferred[rows], first)
            begin = boxes[ends[:, 0]]
            return cls(begin.id, begin.label, boxes.frame[ends], boxes.xyxy[ends], last + 1 - first, filled)

        parts = spool.transform(view.boxes, summarise)
        parts = parts[np.argsort(parts.id, kind="stable")]
        first, last = _find_ends(parts.id, view.time_of(parts.frames), gap)
        ends = np.column_stack([first, last]), [0, 1]
        counts = (np.add.reduceat(column, first) for column in (parts.boxes, parts.inferred))
        return cls(parts.id[first], parts.label[first], parts.frames[ends], parts.xyxy[ends], *counts)

    def __len__(self) -> int:
        return len(self.id)


def _find_ends(ids: np.ndarray, spans: np.ndarray, gap: float) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last row of each stretch. `spans` (N, 2) are when each row starts and stops."""
    opens = (np.diff(ids, prepend=-2) != 0) | (spans[:, 0] - np.roll(spans[:, 1], 1) > gap)
    return np.flatnonzero(opens), np.flatnonzero(np.roll(opens, -1))
