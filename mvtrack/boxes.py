"""The table of boxes that every step passes on, and the geometry of boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mvtrack.classes import UNKNOWN
from mvtrack.rows import Table

NO_ID = -1
FILLED_SCORE = 0.002  # a box interpolated over frames in which the detector missed its target
RECOVERED_SCORE = 0.001  # a box restored from another view
SAME_BOX = 0.5  # the IoU from which two boxes show one target
TALL = 1.5  # height over width from which a box of unknown class is taken for a standing person


@dataclass(frozen=True)
class Boxes(Table):
    """The boxes of one view as parallel arrays, sorted by frame."""

    frame: np.ndarray  # (N,) the view's own frame number, from 1
    id: np.ndarray  # (N,) a tracklet or an identity; NO_ID for a raw detection
    xyxy: np.ndarray  # (N, 4) left, top, right, bottom in the view's pixels
    score: np.ndarray  # (N,)
    label: np.ndarray  # (N,) see `mvtrack.classes`
    descriptor: np.ndarray  # (N, D) float16 appearance in this view; zeros, or D = 0, where not measured
    embedding: np.ndarray  # (N, E) float16 learned appearance across views; E = 0 without a joint network

    @classmethod
    def of(
        cls,
        frame: ArrayLike,
        xyxy: ArrayLike,
        id: ArrayLike = NO_ID,
        score: ArrayLike = 1.0,
        label: ArrayLike = UNKNOWN,
        descriptor: np.ndarray | None = None,
        embedding: np.ndarray | None = None,
    ) -> Self:
        """A table from columns in any row order; a scalar stands for a whole column."""
        corners = np.asarray(xyxy, float).reshape(-1, 4)
        count = len(corners)

        def column(values: ArrayLike, dtype: type) -> np.ndarray:
            return np.broadcast_to(np.asarray(values, dtype), count)

        def vectors(values: np.ndarray | None) -> np.ndarray:
            return np.zeros((count, 0), np.float16) if values is None else values.astype(np.float16)

        return cls(
            column(frame, np.int64),
            column(id, np.int64),
            corners,
            column(score, np.float64),
            column(label, np.int64),
            vectors(descriptor),
            vectors(embedding),
        )._sorted()

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        if not tables:
            return cls.of([], [])
        tables = [table for table in tables if len(table)] or tables[:1]
        return super().concatenate(tables)._sorted()

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def inferred(self) -> np.ndarray:
        """Which boxes were filled in or recovered, and not detected."""
        return (self.score == FILLED_SCORE) | (self.score == RECOVERED_SCORE)

    def _sorted(self) -> Self:
        return self[np.argsort(self.frame, kind="stable")]

    def with_ids(self, ids: ArrayLike) -> Self:
        return replace(self, id=np.broadcast_to(np.asarray(ids, np.int64), len(self)).copy())

    def without_appearance(self) -> Self:
        return replace(self, descriptor=self.descriptor[:, :0], embedding=self.embedding[:, :0])

    def to_mot(self) -> np.ndarray:
        """(N, 8) rows of frame, id, left, top, width, height, score and class."""
        return np.column_stack(
            [self.frame, self.id, self.xyxy[:, :2], sizes(self.xyxy), self.score, self.label]
        )

    def rows(self, first: int, last: int | None = None) -> slice:
        """The rows of one frame, or of the frames from `first` to `last` inclusive."""
        start, stop = self.frame.searchsorted([first, (first if last is None else last) + 1])
        return slice(int(start), int(stop))

    def by_frame(self) -> Iterator[tuple[int, slice]]:
        """Each frame that has boxes, with its rows."""
        frames, starts = np.unique(self.frame, return_index=True)
        bounds = [*starts.tolist(), len(self)]
        return zip(frames.tolist(), map(slice, bounds, bounds[1:]), strict=True)


def centres(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def sizes(xyxy: np.ndarray) -> np.ndarray:
    """Widths and heights."""
    return xyxy[..., 2:] - xyxy[..., :2]


def areas(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1])


def intersections(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The areas shared by boxes (..., 4) that broadcast against each other."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union of boxes (..., 4) that broadcast; `iou(a[:, None], b)` gives all pairs."""
    shared = intersections(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, 1e-12)
