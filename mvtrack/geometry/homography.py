"""Maps between two planes, as (..., 3, 3) matrices. Leading dimensions broadcast."""

import numpy as np

HORIZON = 0.05  # the least depth of a place on the ground, where that of the origin is 1


def apply(
    homography: np.ndarray, points: np.ndarray, nearest: float = -np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """Where points (..., N, 2) land, and the inverses (..., N) of their depths, of `nearest` or more."""
    mapped = points @ homography[..., :2].mT + homography[..., None, :, 2]
    depth = np.maximum(mapped[..., 2], nearest)
    near = 1 / np.where(np.abs(depth) > 1e-9, depth, 1e-9)
    return mapped[..., :2] * near[..., None], near


def project(homography: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where points (..., N, 2) land, and by how much lengths grow at each: (..., N).

    The growth is 0 where the map mirrors the plane or passes the horizon, as no camera does.
    """
    landed, near = apply(homography, points)
    return landed, np.sqrt(np.maximum(np.linalg.det(homography)[..., None] * near * near * near, 0))


def interpolate(entries: np.ndarray, times: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The maps (T, ...) of increasing `times`, at those `wanted`."""
    columns = [np.interp(wanted, times, entry) for entry in entries.reshape(len(times), -1).T]
    return np.column_stack(columns).reshape(-1, *entries.shape[1:])


def fit_similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The turn, scale and shift that lay points (..., N, 2) on others: exact for two, else least squares.

    Where all of the source's points coincide, the scale is 0.
    """
    ours, theirs = source @ (1, 1j), target @ (1, 1j)
    spokes = ours - ours.mean(axis=-1, keepdims=True)
    turn = (theirs * spokes.conj()).sum(axis=-1) / np.maximum((np.abs(spokes) ** 2).sum(axis=-1), 1e-18)
    shift = theirs.mean(axis=-1) - turn * ours.mean(axis=-1)
    columns = np.stack([turn, 1j * turn, shift], axis=-1)
    return np.stack([columns.real, columns.imag, np.broadcast_to([0.0, 0, 1], columns.shape)], axis=-2)
