"""Nearest neighbours among the points of one frame or step, for all of a clip at once."""

import numpy as np
from scipy.spatial import KDTree

APART = 1e9  # steps lie so far from each other along one more axis, and one tree then serves them all


class StepTree:
    def __init__(self, points: np.ndarray, step: np.ndarray) -> None:
        self._tree = KDTree(_lift(points, step), balanced_tree=False)

    def query(
        self, points: np.ndarray, step: np.ndarray | int, count: int = 1, reach: float = APART / 2
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and rows (..., count) nearest to each point (..., D) at its step; inf and -1 for none."""
        distance, rows = self._tree.query(
            _lift(points, step), range(1, count + 1), distance_upper_bound=reach, workers=workers(points)
        )
        return distance, np.where(rows < self._tree.n, rows, -1)


def workers(points: np.ndarray) -> int:
    """The threads that a search of a tree for so many points repays."""
    return min(1 + points.size // 4000, 2)


def _lift(points: np.ndarray, step: np.ndarray | int) -> np.ndarray:
    return np.concatenate([points, np.broadcast_to(step, points.shape[:-1])[..., None] * APART], axis=-1)
