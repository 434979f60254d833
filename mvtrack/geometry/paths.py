"""Where each identity is on the ground."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class GroundPaths:
    """The rows of `ground.csv` as parallel arrays, sorted by frame and then by id."""

    frame: np.ndarray  # (N,) the step: a frame of the first view, counted on past either of its ends
    seconds: np.ndarray  # (N,) on the clock that all views share
    id: np.ndarray  # (N,)
    label: np.ndarray  # (N,) see `mvtrack.classes`
    xy: np.ndarray  # (N, 2) metres
    speed: np.ndarray  # (N,) metres a second
    views: np.ndarray  # (N,) how many views have the identity at this step
    group: np.ndarray  # (N,) whose frame of reference `xy` is in; see `Rig`

    @classmethod
    def empty(cls) -> Self:
        whole, real = np.zeros(0, np.int64), np.zeros(0)
        return cls(whole, real, whole, whole, np.zeros((0, 2)), real, whole, whole)

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        tables = [cls.empty(), *tables]
        joined = cls(*(np.concatenate([getattr(t, f.name) for t in tables]) for f in fields(cls)))
        return joined[np.lexsort((joined.id, joined.frame))]

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Any) -> Self:
        """The rows chosen by a mask, a slice or indices."""
        return type(self)(*(getattr(self, f.name)[rows] for f in fields(self)))
