"""Where the targets in boxes stand, and how sure that is."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mvtrack.geometry.camera import Camera, Cameras
from mvtrack.geometry.solids import AXIS, EDGES, Solids, edge_planes, equations, straighten

UNIT = np.array([2.5, 1.0])  # metres: the room that a vehicle takes, and a person
FLOOR = (
    0.07  # units: the error of a place that no box shows, since targets are not solids nor the ground a plane
)
SPREAD = np.array([0.15, 0.06])  # of the statures of most vehicles, and of most people
ANY_STATURE = 0.5  # the spread of the rest: children, those who sit, bicycles and buses
ANYWHERE = 1e-4  # the information, in 1 / square metres, of a box whose edges tell nothing
HEADINGS = np.arange(8) * np.pi / 8
PRIOR = np.array([ANYWHERE, ANYWHERE, ANY_STATURE**-2])


@dataclass(frozen=True)
class Places:
    """Gaussian beliefs about x, y and stature."""

    mean: np.ndarray  # (N, 3)
    covariance: np.ndarray  # (N, 3, 3)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.mean[rows], self.covariance[rows])

    def given(self, stature: np.ndarray | float, spread: np.ndarray | float) -> Self:
        """The beliefs once the stature is known to within `spread`."""
        gain = self.covariance[:, 2] / (self.covariance[:, 2, 2] + spread**2)[:, None]
        mean = self.mean + gain * (stature - self.mean[:, 2])[:, None]
        return type(self)(mean, self.covariance - gain[:, :, None] * self.covariance[:, None, 2])

    def typical(self, person: np.ndarray) -> Self:
        """The beliefs if each target is of a usual stature, unless its box clearly says otherwise."""
        return self.given(1.0, self.spread(person))

    def spread(self, person: np.ndarray) -> np.ndarray:
        excess = (self.mean[:, 2] - 1) ** 2 / (self.covariance[:, 2, 2] + SPREAD[person] ** 2)
        return SPREAD[person] * np.sqrt(1 + excess**2 / 8)


def locate(camera: Camera, solids: Solids) -> Places:
    """From each box alone. Seen from eye level, a target's depth stays tied to its unknown stature."""
    return _solve(*camera.pose(solids.frame), straighten(camera, solids), solids)[0]


def locate_across(cameras: Cameras, view: np.ndarray, solids: Solids) -> Places:
    """As `locate`, for the boxes of several cameras, each of which has its `view`."""
    edges = cameras.unproject(solids.midpoints, view)[:, EDGES, AXIS]
    return _solve(cameras.rotation[view], cameras.centre[view], edges, solids)[0]


def likeliest_heading(camera: Camera, solids: Solids) -> np.ndarray:
    """The way in which each vehicle must lie, to give a box of its shape."""
    tried = solids[np.arange(len(solids)).repeat(len(HEADINGS))].facing(np.tile(HEADINGS, len(solids)))
    edges = straighten(camera, solids).repeat(len(HEADINGS), axis=0)
    places, rows = _solve(*camera.pose(tried.frame), edges, tried)
    misfit = (((rows[..., :3] @ places.mean[..., None])[..., 0] - rows[..., 3]) ** 2).sum(axis=1)
    cost = misfit + np.log1p(((places.mean[:, 2] - 1) / SPREAD[0]) ** 2)
    return np.where(solids.cut.any(axis=1), np.nan, HEADINGS[cost.reshape(-1, len(HEADINGS)).argmin(axis=1)])


def _solve(
    rotation: np.ndarray, centre: np.ndarray, edges: np.ndarray, solids: Solids
) -> tuple[Places, np.ndarray]:
    """The places, and the `equations` that they solve. With nothing else known, one is under the camera."""
    rows, under = equations(edge_planes(rotation, edges), centre, solids), centre * [1, 1, 0] + [0, 0, 1]
    normal = rows[..., :3].mT @ rows
    covariance = invert(normal[..., :3] + np.diag(PRIOR))[0]
    return Places(np.einsum("nij,nj->ni", covariance, normal[..., 3] + PRIOR * under), covariance), rows


def invert(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverses and determinants of symmetric 3x3 matrices, several times quicker than LAPACK's."""
    a, b, c, _, d, e, _, _, f = np.ascontiguousarray(matrices.reshape(-1, 9).T)
    xx, xy, xz, yz = d * f - e * e, c * e - b * f, b * e - c * d, b * c - a * e
    inverse = np.array([xx, xy, xz, xy, a * f - c * c, yz, xz, yz, a * d - b * b])
    inverse /= (determinant := a * xx + b * xy + c * xz)
    return inverse.T.reshape(matrices.shape), determinant.reshape(matrices.shape[:-2])
