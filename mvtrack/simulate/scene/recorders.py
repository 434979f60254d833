"""What films a view: a camera, its movement and its clock. Lengths are in metres and angles in radians."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from mvtrack.geometry.camera import Camera

MIN_DEPTH = 0.3  # metres; nearer points are not seen
UPRIGHT = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])  # forward, left, up -> right, down, forward


@dataclass(frozen=True)
class VirtualRecorder:
    """A camera that wanders smoothly about a resting pose."""

    size: tuple[int, int]  # width and height in pixels
    field: float  # horizontal angle of view, before distortion
    pose: np.ndarray  # (6,) x, y, z, heading, tilt down, roll
    swing: np.ndarray  # (K, 6) amplitudes of the sine waves added to the pose; K = 0 for a fixed camera
    period: np.ndarray  # (K, 6) seconds
    phase: np.ndarray  # (K, 6)
    distortion: float = 0.0  # barrel distortion in the division model; 0.3 is an action camera
    delay: float = 0.0  # seconds by which the recording starts late
    lost: tuple[float, float] = (0.0, 0.0)  # the second of the recording at which it skips, and how many

    @property
    def focal(self) -> float:
        return self.size[0] / 2 / np.tan(self.field / 2)

    def resize(self, scale: float) -> Self:
        """Sides stay even, as H.264 needs."""
        width, height = (2 * round(side * scale / 2) for side in self.size)
        return replace(self, size=(width, height))

    def shift(self, xy: np.ndarray) -> Self:
        return replace(self, pose=self.pose + np.pad(xy, (0, 4)))

    def true_times(self, recorded: np.ndarray) -> np.ndarray:
        """When the things happened that the recording shows at these seconds."""
        return self.delay + recorded + self.lost[1] * (recorded >= self.lost[0])

    def pinhole(self, times: np.ndarray) -> Camera:
        """The camera without its distortion, whose frames 1, 2... are taken at `times`."""
        times = times if len(self.swing) else times[:1]
        waves = self.swing * np.sin(2 * np.pi * times[:, None, None] / self.period + self.phase)
        pose = self.pose + waves.sum(1)
        rotation = UPRIGHT @ Rotation.from_euler("ZYX", pose[:, 3:]).inv().as_matrix()
        matrix = np.array([[self.focal, 0, self.size[0] / 2], [0, self.focal, self.size[1] / 2], [0, 0, 1]])
        return Camera(self.size, matrix, np.zeros(5), rotation, pose[:, :3], np.arange(1, len(times) + 1))

    def calibration(self, times: np.ndarray) -> Camera:
        """As `pinhole`, with the polynomial lens that is nearest to the division model within the frame."""
        bent = np.linspace(0, np.hypot(*self.size) / 2 / self.focal, 50)[:, None]
        straight = bent / (1 - self.distortion * bent**2)
        k1, k2, k3 = np.linalg.lstsq(straight ** [3, 5, 7], bent - straight)[0].ravel()
        return replace(self.pinhole(times), dist=np.array([k1, k2, 0, 0, k3]))

    def project(self, times: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pixels (T, ..., 2) and depths (T, ...) of world points (T, ..., 3)."""
        frames = np.arange(1, len(times) + 1)[:, None]
        pixels, depth = self.pinhole(times).project(points.reshape(len(times), -1, 3), frames)
        if self.distortion:
            middle = np.array(self.size) / 2
            squared = ((pixels - middle) ** 2).sum(-1, keepdims=True) / self.focal**2
            pixels = middle + (pixels - middle) * 2 / (1 + np.sqrt(1 + 4 * self.distortion * squared))
        return pixels.reshape(*points.shape[:-1], 2), depth.reshape(points.shape[:-1])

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
) -> VirtualRecorder:
    """A camera on a `bearing` from the origin, which frames `width` metres there.

    `kind` is a key of `MOVEMENTS`. At a distance of 0 the camera looks straight down.
    """
    swing, period = (np.array(MOVEMENTS[kind], float).reshape(-1, 2, 6)[:, part] for part in (0, 1))
    tilt = np.arctan2(height - 1, distance)
    pose = [distance * np.cos(bearing), distance * np.sin(bearing), height, bearing + np.pi, tilt, 0]
    return VirtualRecorder(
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
