"""A camera over the ground z = 0, in OpenCV's conventions and in metres."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

NEAR = 0.05  # metres: nothing nearer is in front of a camera
RADII = np.tan(np.linspace(0, 1.5, 600))  # of the rays at which a lens is tabulated


@dataclass(frozen=True)
class Camera:
    """A lens with one pose, or with poses at some frames if the camera moves.

    Methods take the `frame` of each point, which a fixed camera does not need.
    """

    size: tuple[int, int]  # width and height in pixels
    K: np.ndarray  # (3, 3)
    dist: np.ndarray  # (5,) k1, k2, p1, p2, k3
    rotation: np.ndarray  # (P, 3, 3) from the world's axes to right, down and forward
    centre: np.ndarray  # (P, 3) where the camera is
    frames: np.ndarray = field(default_factory=lambda: np.ones(1, int))  # (P,) increasing

    @property
    def moves(self) -> bool:
        return len(self.frames) > 1

    def pose(self, frame: np.ndarray | int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Rotations (..., 3, 3) and centres (..., 3), interpolated between the poses."""
        if not self.moves or frame is None:
            return self.rotation[0], self.centre[0]
        place = np.interp(frame, self.frames, np.arange(len(self.frames)))
        before = np.minimum(place.astype(int), len(self.frames) - 2)
        share = (place - before)[..., None]
        blend = (1 - share[..., None]) * self.rotation[before] + share[..., None] * self.rotation[before + 1]
        # One Newton step towards the nearest rotation is enough between neighbouring poses.
        rotation = 1.5 * blend - 0.5 * blend @ blend.mT @ blend
        return rotation, (1 - share) * self.centre[before] + share * self.centre[before + 1]

    def project(
        self, points: np.ndarray, frame: np.ndarray | int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The pixels (..., 2) and depths (...) of points (..., 3). Those behind the camera land far off."""
        rotation, centre = self.pose(frame)
        local = _turn(rotation, points - centre)
        ray = local[..., :2] / np.maximum(local[..., 2:], NEAR)
        return self._distort(ray) @ self.K[:2, :2].T + self.K[:2, 2], local[..., 2]

    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        """Where a camera with no distortion and a focal length of 1 would show pixels (..., 2)."""
        bent = (pixels - self.K[:2, 2]) @ np.linalg.inv(self.K[:2, :2]).T
        if not self.dist.any():
            return bent
        ray = self._unbend(bent)
        for _ in range(3 if self.dist[2:4].any() else 0):
            ray = self._unbend(bent - self._tangential(ray))
        return ray

    def rays(self, pixels: np.ndarray, frame: np.ndarray | int | None = None) -> np.ndarray:
        """The directions (..., 3) in the world in which pixels (..., 2) look, for each metre of depth."""
        ray = self.unproject(pixels)
        local = np.concatenate([ray, np.ones_like(ray[..., :1])], axis=-1)
        return _turn(self.pose(frame)[0].mT, local)

    def to_ground(
        self, pixels: np.ndarray, frame: np.ndarray | int | None = None, z: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Where the pixels' rays meet the plane at height `z`: (..., 2), and NaN above its horizon."""
        rays, centre = self.rays(pixels, frame), self.pose(frame)[1]
        with np.errstate(divide="ignore", invalid="ignore"):
            depth = (z - centre[..., 2]) / rays[..., 2]
        depth = np.where((depth > 0) & np.isfinite(depth), depth, np.nan)
        return centre[..., :2] + depth[..., None] * rays[..., :2]

    def shows(self, points: np.ndarray, frame: np.ndarray | int | None = None) -> np.ndarray:
        """Whether each point (..., 3) lies within the picture."""
        pixels, depth = self.project(points, frame)
        return (depth > NEAR) & ((pixels >= 0) & (pixels <= self.size)).all(axis=-1)

    def keep(self, poses: np.ndarray) -> Self:
        """With only some of its poses."""
        return replace(
            self, rotation=self.rotation[poses], centre=self.centre[poses], frames=self.frames[poses]
        )

    def move(self, turn: complex, shift: complex = 0j) -> Self:
        """The same camera over a ground on which each place `z = x + iy` has become `turn * z + shift`."""
        matrix = np.array([[turn.real, -turn.imag, 0], [turn.imag, turn.real, 0], [0, 0, abs(turn)]])
        centre = self.centre @ matrix.T + [shift.real, shift.imag, 0]
        return replace(self, rotation=self.rotation @ matrix.T / abs(turn), centre=centre)

    @cached_property
    def _lens(self) -> tuple[np.ndarray, np.ndarray]:
        """Radii before and after the lens, as far as they grow together: past that, a polynomial folds."""
        bent = RADII * self._radial(RADII**2)
        count = 1 + int(np.argmin(np.append(np.diff(bent) > 0, False)))
        return RADII[1:count], bent[1:count]

    def _radial(self, squared: np.ndarray) -> np.ndarray:
        k1, k2, _, _, k3 = self.dist
        return 1 + squared * (k1 + squared * (k2 + squared * k3))

    def _tangential(self, ray: np.ndarray) -> np.ndarray:
        p = self.dist[[3, 2]]
        return 2 * ray * (ray @ p)[..., None] + (ray**2).sum(axis=-1, keepdims=True) * p

    def _distort(self, ray: np.ndarray) -> np.ndarray:
        if not self.dist.any():
            return ray
        squared = ray[..., :1] ** 2 + ray[..., 1:] ** 2
        bent = ray * self._radial(np.minimum(squared, self._lens[0][-1] ** 2))
        return (
            bent + self._tangential(ray) * (squared < self._lens[0][-1] ** 2)
            if self.dist[2:4].any()
            else bent
        )

    def _unbend(self, bent: np.ndarray) -> np.ndarray:
        straight, radii = self._lens
        return bent * np.interp(np.linalg.norm(bent, axis=-1, keepdims=True), radii, straight / radii)


def _turn(rotation: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return vectors @ rotation.T if rotation.ndim == 2 else np.einsum("...ij,...j->...i", rotation, vectors)
