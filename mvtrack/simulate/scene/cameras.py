"""Pinhole cameras over the ground plane z = 0. The world is in metres with z up; angles are in radians."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

NEAR = 0.3  # metres; nearer points are not seen
UPRIGHT = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])  # forward, left, up -> right, down, forward


@dataclass(frozen=True)
class Camera:
    """A camera that wanders smoothly about a resting pose."""

    size: tuple[int, int]  # width and height in pixels
    field: float  # horizontal angle of view, before distortion
    pose: np.ndarray  # (6,) x, y, z, heading, tilt down, roll
    swing: np.ndarray  # (K, 6) amplitudes of the sine waves added to the pose; K = 0 for a fixed camera
    period: np.ndarray  # (K, 6) seconds
    phase: np.ndarray  # (K, 6)
    distortion: float = 0.0  # barrel distortion in the division model; 0.3 is an action camera
    delay: float = 0.0  # seconds by which the recording starts late

    @property
    def focal(self) -> float:
        return self.size[0] / 2 / np.tan(self.field / 2)

    def at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Centres (T, 3), and rotations (T, 3, 3) from the world's axes to right, down and forward."""
        waves = self.swing * np.sin(2 * np.pi * times[:, None, None] / self.period + self.phase)
        pose = self.pose + waves.sum(1)
        return pose[:, :3], UPRIGHT @ Rotation.from_euler("ZYX", pose[:, 3:]).inv().as_matrix()

    def project(self, times: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pixels (T, ..., 2) and depths (T, ...) of world points (T, ..., 3)."""
        centre, rotation = self.at(times)
        local = rotation @ (points.reshape(len(times), -1, 3) - centre[:, None]).mT
        ray = local[:, :2] / np.maximum(local[:, 2:], NEAR)
        if self.distortion:
            ray *= 2 / (1 + np.sqrt(1 + 4 * self.distortion * (ray**2).sum(1, keepdims=True)))
        pixels = ray * self.focal + np.array(self.size)[:, None] / 2
        return pixels.mT.reshape(*points.shape[:-1], 2), local[:, 2].reshape(points.shape[:-1])

    def undistort(self, pixels: np.ndarray) -> np.ndarray:
        """Where a camera without distortion would show these pixels (..., 2), counted from its centre."""
        centred = pixels - np.array(self.size) / 2
        return centred / (1 - self.distortion * (centred**2).sum(-1, keepdims=True) / self.focal**2)


def aimed(
    rng: np.random.Generator,
    kind: str,
    size: tuple[int, int],
    bearing: float,
    distance: float,
    height: float,
    width: float,
) -> Camera:
    """A camera on a `bearing` from the origin, which frames `width` metres there.

    `kind` is a key of `MOVEMENTS`. At a distance of 0 the camera looks straight down.
    """
    swing, period = (np.array(MOVEMENTS[kind], float).reshape(-1, 2, 6)[:, part] for part in (0, 1))
    tilt = np.arctan2(height - 1, distance)
    pose = [distance * np.cos(bearing), distance * np.sin(bearing), height, bearing + np.pi, tilt, 0]
    return Camera(
        size,
        2 * np.arctan(width / 2 / np.hypot(distance, height)),
        np.array(pose),
        swing * [height, height, height, 1, 1, 1],
        period * rng.uniform(0.75, 1.3, period.shape),
        rng.uniform(0, 2 * np.pi, period.shape),
    )


# Each wave's amplitudes (position in camera heights, then angles) and periods: a slow drift and a tremor.
MOVEMENTS = {
    "fixed": [],
    "handheld": [
        [(0.5, 0.5, 0.02, 0.12, 0.015, 0.015), (19, 23, 5, 13, 7, 6)],
        [(0.01, 0.01, 0.005, 0.005, 0.004, 0.003), (2, 2, 1, 1.7, 1.3, 1.5)],
    ],
    "drone": [
        [(0.12, 0.12, 0.06, 0.14, 0.02, 0), (25, 31, 29, 33, 17, 1)],
        [(0.002, 0.002, 0.002, 0.003, 0.002, 0.003), (3, 3, 2, 2.5, 2, 2)],
    ],
}
