"""How one view is to be observed."""

from dataclasses import dataclass

import numpy as np

from mvtrack.sources import Size


@dataclass(frozen=True)
class Plan:
    name: str
    size: Size  # the view's own, in which boxes are reported
    working_size: Size  # at which its frames are examined
    first: int = 1
    last: int | None = None  # None for a stream, whose end is not known
    tiles: int = 1

    @property
    def scale(self) -> np.ndarray:
        """(4,) factors from a box at the working size to one in the view's pixels."""
        return np.tile(np.divide(self.size, self.working_size), 2)
