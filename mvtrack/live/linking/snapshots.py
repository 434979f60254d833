"""Places on the ground are worked out a few times a second, and read at every step."""

from collections import deque
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np

Key = TypeVar("Key", bound=Hashable)


class Snapshots(Generic[Key]):
    def __init__(self) -> None:
        self._taken: deque[tuple[float, Sequence[Key], np.ndarray]] = deque()

    def add(self, seconds: float, keys: Sequence[Key], motion: np.ndarray) -> None:
        """`motion` (N, 4) is x, y and the velocity."""
        self._taken.append((seconds, keys, motion))

    def at(self, time: float) -> dict[Key, np.ndarray]:
        """Each one's motion, from the snapshots on either side of a time that never goes back."""
        while len(self._taken) > 2 and self._taken[1][0] < time:
            self._taken.popleft()
        if not self._taken:
            return {}
        before, after = self._taken[0], self._taken[min(1, len(self._taken) - 1)]
        found = _move_on(*before, time) if time < after[0] else {}
        share = max(time - before[0], 0) / max(after[0] - before[0], 1e-9)
        for key, motion in _move_on(*after, time).items():
            found[key] = found[key] + share * (motion - found[key]) if key in found else motion
        return found


def _move_on(seconds: float, keys: Sequence[Key], motion: np.ndarray, time: float) -> dict[Key, np.ndarray]:
    moved = motion.copy()
    moved[:, :2] += (time - seconds) * moved[:, 2:]
    return dict(zip(keys, moved, strict=True))
