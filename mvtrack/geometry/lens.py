"""A lens as five numbers that can be estimated: log focal length, principal point, and two of distortion.

Lengths are in half diagonals of the frame. Distortion follows the division model, which holds for wide
lenses too and is undone in closed form.
"""

import numpy as np

from mvtrack.geometry.camera import Camera

USUAL = np.array([np.log(1.6), 0, 0, 0, 0])  # about 57 degrees across
SPREAD = np.array([0.4, 0.01, 0.01, 0.08, 0.02])
PINCUSHION = 0.01  # the spread of distortion the other way, which is rare
RADII = np.linspace(0.05, 1, 20)


def normalise(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Pixels (..., 2) in half diagonals from the middle of the frame."""
    return (pixels - np.array(size) / 2) / (np.hypot(*size) / 2)


def unproject(lens: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Normalised points (..., 2) through lenses (..., 5), at a focal length of 1 and without distortion."""
    x, y = points[..., 0] - lens[..., 1], points[..., 1] - lens[..., 2]
    squared = x * x + y * y
    divisor = np.exp(lens[..., 0]) * np.maximum(1 + squared * (lens[..., 3] + squared * lens[..., 4]), 0.2)
    return np.stack([x / divisor, y / divisor], axis=-1)


def lens_of(camera: Camera) -> np.ndarray:
    """The nearest such lens to a camera's."""
    half = np.hypot(*camera.size) / 2
    straight = camera.unproject(camera.K[:2, 2] + half * RADII[:, None] * [1, 0])[:, 0]
    excess = half * RADII / camera.K[0, 0] / straight - 1
    bend = np.linalg.lstsq(RADII[:, None] ** [2, 4], excess)[0]
    return np.array([np.log(camera.K[0, 0] / half), *normalise(camera.K[:2, 2], camera.size), *bend])


def intrinsics(lens: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """OpenCV's camera matrix and distortion."""
    half = np.hypot(*size) / 2
    focal, (x, y) = np.exp(lens[0]), np.array(size) / 2 + half * lens[1:3]
    straight = unproject(lens, lens[1:3] + RADII[:, None] * [1, 0])[:, 0]
    # The corners count least: a polynomial cannot follow a wide lens all the way.
    weight = 1 / (1 + straight**2) ** 3
    terms, excess = straight[:, None] ** [3, 5, 7], RADII / focal - straight
    k1, k2, k3 = np.linalg.lstsq(terms * weight[:, None], excess * weight)[0].round(9)
    return np.array([[half * focal, 0, x], [0, half * focal, y], [0, 0, 1]]), np.array([k1, k2, 0, 0, k3])
