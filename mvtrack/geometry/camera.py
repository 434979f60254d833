"""A camera over the ground z = 0, in OpenCV's conventions and in metres."""

from collections.abc import Sequence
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
        bent = _distort(ray, self.dist, self._lens[0][-1]) if self.dist.any() else ray
        return bent @ self.K[:2, :2].T + self.K[:2, 2], local[..., 2]

    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        """Where a camera with no distortion and a focal length of 1 would show pixels (..., 2)."""
        return self._undistort((pixels - self.K[:2, 2]) @ self._from_pixels)

    def _undistort(self, bent: np.ndarray) -> np.ndarray:
        if not self.dist.any():
            return bent
        ray = self._unbend(bent)
        for _ in range(3 if self.dist[2:4].any() else 0):
            ray = self._unbend(bent - _tangential(ray, self.dist))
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
        return _is_within(*self.project(points, frame), np.array(self.size))

    def keep(self, poses: np.ndarray) -> Self:
        """With only some of its poses."""
        return replace(
            self, rotation=self.rotation[poses], centre=self.centre[poses], frames=self.frames[poses]
        )

    def hold(self, frame: int) -> Self:
        """A fixed camera, as this one stands at a frame."""
        rotation, centre = self.pose(frame)
        return replace(self, rotation=rotation[None], centre=centre[None], frames=np.ones(1, int))

    def move(self, turn: complex, shift: complex = 0j) -> Self:
        """The same camera over a ground on which each place `z = x + iy` has become `turn * z + shift`."""
        matrix = np.array([[turn.real, -turn.imag, 0], [turn.imag, turn.real, 0], [0, 0, abs(turn)]])
        centre = self.centre @ matrix.T + [shift.real, shift.imag, 0]
        return replace(self, rotation=self.rotation @ matrix.T / abs(turn), centre=centre)

    @cached_property
    def _from_pixels(self) -> np.ndarray:
        return np.linalg.inv(self.K[:2, :2]).T

    @cached_property
    def _lens(self) -> tuple[np.ndarray, np.ndarray]:
        """Radii before and after the lens, as far as they grow together: past that, a polynomial folds."""
        bent = RADII * _radial(RADII**2, self.dist)
        count = 1 + int(np.argmin(np.append(np.diff(bent) > 0, False)))
        return RADII[1:count], bent[1:count]

    def _unbend(self, bent: np.ndarray) -> np.ndarray:
        straight, radii = self._lens
        return bent * np.interp(np.linalg.norm(bent, axis=-1, keepdims=True), radii, straight / radii)


class Cameras:
    """Several fixed cameras, that cost about as much to ask as one."""

    def __init__(self, members: Sequence[Camera]) -> None:
        self.members, self.sizes = members, np.array([camera.size for camera in members])
        self.rotation = np.array([camera.rotation[0] for camera in members])
        self.centre = np.array([camera.centre[0] for camera in members])
        self._K = np.array([camera.K[:2].T for camera in members])
        self._from_pixels = np.array([camera._from_pixels for camera in members])
        self._bending = [k for k, camera in enumerate(members) if camera.dist.any()]
        self._dist = np.array([camera.dist for camera in members]).T[..., None, None]
        self._widest = np.array([camera._lens[0][-1] for camera in members])[:, None, None]

    def __len__(self) -> int:
        return len(self.members)

    def shows(self, points: np.ndarray) -> np.ndarray:
        """(V, N) whether each camera has each of the points (N, 3) within its picture."""
        local = (points - self.centre[:, None]) @ self.rotation.mT
        ray = local[..., :2] / np.maximum(local[..., 2:], NEAR)
        bent = _distort(ray, self._dist, self._widest) if self._bending else ray
        return _is_within(bent @ self._K[:, :2] + self._K[:, 2:], local[..., 2], self.sizes[:, None])

    def unproject(self, pixels: np.ndarray, view: np.ndarray) -> np.ndarray:
        """See `Camera.unproject`. Each row of `pixels` (N, M, 2) has its `view`."""
        rays = (pixels - self._K[view, 2:]) @ self._from_pixels[view]
        for k in self._bending:
            rays[view == k] = self.members[k]._undistort(rays[view == k])
        return rays


def _radial(squared: np.ndarray, dist: np.ndarray) -> np.ndarray:
    k1, k2, _, _, k3 = dist
    return 1 + squared * (k1 + squared * (k2 + squared * k3))


def _tangential(ray: np.ndarray, dist: np.ndarray) -> np.ndarray:
    x, y, p1, p2 = ray[..., :1], ray[..., 1:], dist[2], dist[3]
    squared = x * x + y * y
    return 2 * ray * (x * p2 + y * p1) + np.concatenate([squared * p2, squared * p1], axis=-1)


def _distort(ray: np.ndarray, dist: np.ndarray, widest: np.ndarray) -> np.ndarray:
    """Past the `widest` radius, a lens is taken to bend no further."""
    squared = ray[..., :1] ** 2 + ray[..., 1:] ** 2
    bent = ray * _radial(np.minimum(squared, widest**2), dist)
    return bent + _tangential(ray, dist) * (squared < widest**2) if dist[2:4].any() else bent


def _is_within(pixels: np.ndarray, depth: np.ndarray, size: np.ndarray) -> np.ndarray:
    inside = (pixels >= 0) & (pixels <= size)
    return (depth > NEAR) & inside[..., 0] & inside[..., 1]


def _turn(rotation: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return vectors @ rotation.T if rotation.ndim == 2 else np.einsum("...ij,...j->...i", rotation, vectors)
