"""Smooth paths through noisy places."""

import numpy as np
from scipy.linalg import solveh_banded

OUTLIER = 4.0  # the squared error, in deviations, from which a place counts less and less
ROUNDS = 3


def smooth_paths(
    path: np.ndarray,
    seconds: float,
    row: np.ndarray,
    xy: np.ndarray,
    information: np.ndarray,
    agility: np.ndarray,
) -> np.ndarray:
    """The places (P, 2) of evenly timed points, which `path` numbers by the path that they lie on.

    Point `row[k]` was seen at `xy[k]` with `information[k]` (2, 2). In a second, a velocity wanders by
    `agility` (P,) metres a second. All paths are one banded system, so the cost is linear.
    """
    count = len(path)
    stiffness = np.where(path[2:] == path[:-2], 1 / (agility[1:-1] ** 2 * seconds**3), 0)
    drag = 1e-3 * (path[1:] == path[:-1])  # gives a path that was seen once a velocity
    ties = np.zeros((3, count))
    for start, (own, beside) in enumerate([(1, -2), (4, -2), (1, 0)]):
        ties[0, start : start + len(stiffness)] += own * stiffness
        ties[1, start : start + len(stiffness)] += beside * stiffness
    ties[2, : len(stiffness)] = stiffness
    ties[0] += np.append(drag, 0) + np.append(0, drag) + 1e-12
    ties[1, :-1] -= drag
    weight, pull = np.ones(len(row)), np.einsum("nij,nj->ni", information, xy)
    for _ in range(ROUNDS):
        band = np.zeros((5, count, 2))
        band[::2] = ties[..., None]
        for diagonal, axis, (i, j) in ((0, 0, (0, 0)), (0, 1, (1, 1)), (1, 0, (0, 1))):
            band[diagonal, :, axis] += np.bincount(row, weight * information[:, i, j], count)
        total = np.column_stack([np.bincount(row, weight * axis, count) for axis in pull.T])
        places = solveh_banded(band.reshape(5, -1), total.ravel(), True, True, True, False).reshape(-1, 2)
        error = xy - places[row]
        weight = 1 / (1 + np.einsum("ni,nij,nj->n", error, information, error) / OUTLIER)
    return places


def velocities(path: np.ndarray, seconds: float, xy: np.ndarray) -> np.ndarray:
    """Of evenly timed points (P, 2); 0 on a path of one point."""
    point = np.arange(len(path))
    before = point - np.append(False, path[1:] == path[:-1])
    after = point + np.append(path[1:] == path[:-1], False)
    return (xy[after] - xy[before]) / (np.maximum(after - before, 1) * seconds)[:, None]
