"""How far boxes are from the outlines of their solids, under cameras that are being adjusted."""

from collections.abc import Sequence

import numpy as np

from mvtrack.boxes import centres, sizes
from mvtrack.geometry import lens
from mvtrack.geometry.camera import NEAR, Camera
from mvtrack.geometry.sightings import Sightings
from mvtrack.geometry.solids import AXIS, HEIGHT, Solids, edge_planes, straighten


class Outlines:
    """The methods take a row for each box: its place, its stature, its camera's pose and its lens."""

    def __init__(self, cameras: Sequence[Camera], sightings: Sequence[Sightings], free: np.ndarray) -> None:
        """`free` says of each box whether its camera's lens is unknown."""
        parts = [(camera, seen.solids) for camera, seen in zip(cameras, sightings, strict=True)]
        self.solids = Solids.concatenate([solids for _, solids in parts])
        self._points = np.concatenate([lens.normalise(own.midpoints, camera.size) for camera, own in parts])
        self._courses = np.concatenate([_course(*part) for part in parts])
        self._whitening, self._turns = self.solids.whitening, np.isfinite(self.solids.heading).any()
        # A given lens may be more than five numbers can say, and what they miss of it is a constant.
        lenses = np.concatenate([np.tile(lens.lens_of(camera), (len(own), 1)) for camera, own in parts])
        exact = np.concatenate([straighten(*part) for part in parts])
        self._rest = (exact - self._edges(lenses)) * ~free[:, None]
        self._optics = np.zeros(0)

    def misfit(
        self, place: np.ndarray, stature: np.ndarray, pose: np.ndarray, lenses: np.ndarray
    ) -> np.ndarray:
        """(N, 4) how far each edge lies outside its solid's outline, in box sizes."""
        optics = np.hstack([pose[:, :9], lenses])
        # Most unknowns only shift a solid or its camera, and leave the planes through its edges as they are.
        if not np.array_equal(optics, self._optics):
            self._optics, self._planes = optics, self._find_planes(pose[:, :9].reshape(-1, 3, 3), lenses)
        normals, reach = self._planes
        middle = np.hstack([place, stature * HEIGHT[self.solids.person, None] / 2]) - pose[:, 9:]
        depth = np.maximum(np.einsum("ni,ni->n", middle, pose[:, 6:9]), NEAR)
        return (np.einsum("nki,ni->nk", normals, middle) - stature * reach) / depth[:, None]

    def errors(self, *rows: np.ndarray) -> np.ndarray:
        """The misfits as independent errors of deviation 1."""
        return np.einsum("nij,nj->ni", self._whitening, self.misfit(*rows))

    def _find_planes(self, rotation: np.ndarray, lenses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The normals of the planes through the edges, and the solids' reach against them; over box sizes."""
        edges, solids = self._edges(lenses) + self._rest, self.solids
        normals = edge_planes(rotation, edges) / np.maximum(*sizes(edges).T)[:, None, None]
        if self._turns:
            # A heading was seen in the picture, so it turns on the ground as the camera changes.
            ends = lens.unproject(lenses[:, None], self._courses)
            rays = ends @ rotation[:, :2] + rotation[:, 2:]
            level = rays[:, 1] * rays[:, 0, 2:] - rays[:, 0] * rays[:, 1, 2:]
            solids = solids.facing(np.arctan2(level[:, 1], level[:, 0]))
        return normals, solids.reach(normals)

    def _edges(self, lenses: np.ndarray) -> np.ndarray:
        return lens.unproject(lenses[:, None], self._points)[:, np.arange(4), AXIS]


def _course(camera: Camera, solids: Solids) -> np.ndarray:
    """(N, 2, 2) each box's centre, and a point beside it in the way that its solid faces; NaN if unknown."""
    middle, heading = centres(solids.xyxy), solids.heading
    ahead = camera.pose(solids.frame)[1] + 10 * camera.rays(middle, solids.frame)
    ahead += 0.1 * np.column_stack([np.cos(heading), np.sin(heading), 0 * heading])
    return lens.normalise(np.stack([middle, camera.project(ahead, solids.frame)[0]], axis=1), camera.size)
