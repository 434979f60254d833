"""What every table of parallel arrays shares: choosing rows, and joining tables."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Table:
    """Each field of a subclass is an array with one entry per row."""

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(t, f.name) for t in tables]) for f in fields(cls)))

    def __getitem__(self, rows: Any) -> Self:
        """The rows chosen by a mask, a slice or indices."""
        return type(self)(*(getattr(self, f.name)[rows] for f in fields(self)))
