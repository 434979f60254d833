"""Where each identity is on the ground."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mvtrack.rows import Table


@dataclass(frozen=True)
class GroundPaths(Table):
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
        joined = super().concatenate(tables)
        return joined[np.lexsort((joined.id, joined.frame))]

    def __len__(self) -> int:
        return len(self.frame)
