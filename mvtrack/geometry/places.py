"""Where the targets in boxes stand, and how sure that is."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mvtrack.geometry.camera import Camera
from mvtrack.geometry.solids import Solids, equations

UNIT = np.array([2.5, 1.0])  # metres: the room that a vehicle takes, and a person
FLOOR = (
    0.07  # units: the error of a place that no box shows, since targets are not solids nor the ground a plane
)
SPREAD = np.array([0.15, 0.06])  # of the statures of most vehicles, and of most people
ANY_STATURE = 0.5  # the spread of the rest: children, those who sit, bicycles and buses
ANYWHERE = 1e-4  # the information, in 1 / square metres, of a box whose edges tell nothing
HEADINGS = np.arange(8) * np.pi / 8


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
    return _solve(camera, solids)[0]


def likeliest_heading(camera: Camera, solids: Solids) -> np.ndarray:
    """The way in which each vehicle must lie, to give a box of its shape."""
    tried = solids[np.arange(len(solids)).repeat(len(HEADINGS))].facing(np.tile(HEADINGS, len(solids)))
    places, misfit = _solve(camera, tried)
    cost = misfit + np.log1p(((places.mean[:, 2] - 1) / SPREAD[0]) ** 2)
    return np.where(solids.cut.any(axis=1), np.nan, HEADINGS[cost.reshape(-1, len(HEADINGS)).argmin(axis=1)])


def _solve(camera: Camera, solids: Solids) -> tuple[Places, np.ndarray]:
    """The places, and the squared errors that they leave."""
    a, b = equations(camera, solids)
    prior = np.array([ANYWHERE, ANYWHERE, ANY_STATURE**-2])
    under = np.append(camera.centre[:, :2].mean(axis=0), 1)
    covariance = invert(a.mT @ a + np.diag(prior))[0]
    mean = (covariance @ (a.mT @ b[..., None] + (prior * under)[:, None]))[..., 0]
    return Places(mean, covariance), (((a @ mean[..., None])[..., 0] - b) ** 2).sum(axis=1)


def invert(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverses and determinants of symmetric 3x3 matrices. For many, this beats LAPACK's loop."""
    if matrices.size < 500:
        return np.linalg.inv(matrices), np.linalg.det(matrices)
    a, b, c, d, e, f = (matrices[..., i, j] for i in range(3) for j in range(i, 3))
    xx, xy, xz, yy, yz, zz = (
        d * f - e * e,
        c * e - b * f,
        b * e - c * d,
        a * f - c * c,
        b * c - a * e,
        a * d - b * b,
    )
    determinant = a * xx + b * xy + c * xz
    inverse = np.stack([xx, xy, xz, xy, yy, yz, xz, yz, zz], axis=-1) / determinant[..., None]
    return inverse.reshape(matrices.shape), determinant
