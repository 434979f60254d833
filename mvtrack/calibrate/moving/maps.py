"""The map from one view's ground to another's: a homography with a Gaussian belief, and how well it fits.

A map is the first eight entries of its matrix. Every function takes any number of leading dimensions.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mvtrack.calibrate.moving.samples import Pair, Samples
from mvtrack.geometry.likelihood import student_log_density

TAIL = 4.0  # degrees of freedom of the errors
SIZE_NOISE = {"above": 0.35, "mixed": 0.7, "upright": 0.4}  # of the log of one target's size in two views
FIXED, MOVING = 0.03, 1.0  # rates of change of a map

# The ways in which a map can change: scale, turn, two shears, two shifts, two tilts.
WAYS = np.array(
    [
        [1, 0, 0, 0, 1, 0, 0, 0],
        [0, -1, 0, 1, 0, 0, 0, 0],
        [1, 0, 0, 0, -1, 0, 0, 0],
        [0, 1, 0, 1, 0, 0, 0, 0],
        [0, 0, 1, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 1, 0, 0],
        [0, 0, 0, 0, 0, 0, 1, 0],
        [0, 0, 0, 0, 0, 0, 0, 1],
    ],
    float,
)
# Shifts are in radii of the scene, and tilts in its inverse.
LIKELY = np.array([0.7, 0.7, 0.25, 0.25, 3, 3, 0.06, 0.06])  # how far a map is from nothing at all
WANDER = np.array([0.025, 0.04, 0.015, 0.015, 0.12, 0.12, 0.006, 0.006])  # in one second, when MOVING
MEMORY = 10.0  # seconds after which an unobserved shear or tilt is back to what is likely


@dataclass(frozen=True)
class Prior:
    """What is known of a pair's map before any match."""

    precision: np.ndarray  # (8, 8), around zero
    wander: np.ndarray  # (8, 8) covariance added each second

    @classmethod
    def of(cls, pair: Pair) -> Self:
        radius = pair.first.radius
        ways = WAYS * np.array([1, 1, 1, 1, radius, radius, 1 / radius, 1 / radius])[:, None]
        return cls(np.linalg.inv(ways.T * LIKELY**2 @ ways), ways.T * WANDER**2 @ ways)


def interpolate_maps(maps: np.ndarray, times: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(wanted, times, entry) for entry in maps.T])


def carry(maps: np.ndarray, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Places (N, 2) on the other ground, and the homography's inverse depth at each."""
    x, y = xy[:, :1], xy[:, 1:]
    near = 1 / np.maximum(maps[..., 6:7] * x + maps[..., 7:] * y + 1, 0.05)
    return (maps[..., 0:4:3] * x + maps[..., 1:5:3] * y + maps[..., 2:6:3]) * near, near[..., 0]


@dataclass(frozen=True)
class Projection:
    """Samples of the first view, carried to the second."""

    xy: np.ndarray  # (..., 2)
    noise: np.ndarray  # (..., 3)
    size: np.ndarray
    jacobian: np.ndarray  # (..., 2, 8) of `xy` with respect to the map

    @classmethod
    def of(cls, maps: np.ndarray, samples: Samples) -> Self:
        place, near = carry(maps, samples.xy)
        m, u, v = np.moveaxis(maps, -1, 0), place[..., 0], place[..., 1]
        ux, uy = (m[0] - u * m[6]) * near, (m[1] - u * m[7]) * near
        vx, vy = (m[3] - v * m[6]) * near, (m[4] - v * m[7]) * near
        xx, xy, yy = samples.noise.T
        p, q = ux * xx + uy * xy, ux * xy + uy * yy
        noise = np.stack(
            [p * ux + q * uy, p * vx + q * vy, vx * vx * xx + 2 * vx * vy * xy + vy * vy * yy], axis=-1
        )
        jacobian = np.zeros((*u.shape, 2, 8))
        jacobian[..., 0, :2] = jacobian[..., 1, 3:5] = samples.xy * near[..., None]
        jacobian[..., 0, 2] = jacobian[..., 1, 5] = near
        jacobian[..., 6:] = -place[..., None] * jacobian[..., :1, :2]
        return cls(place, noise, samples.size + np.log(np.abs(ux * vy - uy * vx) + 1e-9) / 2, jacobian)

    def map_covariance(self, covariance: np.ndarray) -> np.ndarray:
        """The noise (..., 3) that an uncertain map adds."""
        spread = self.jacobian @ covariance @ self.jacobian.swapaxes(-1, -2)
        return spread.reshape(*spread.shape[:-2], 4)[..., [0, 1, 3]]


def mismatch(error: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Squared Mahalanobis distances, and the determinants of their covariances."""
    x, y, xx, xy, yy = error[..., 0], error[..., 1], noise[..., 0], noise[..., 1], noise[..., 2]
    determinant = xx * yy - xy * xy
    return (yy * x * x - 2 * xy * x * y + xx * y * y) / determinant, determinant


def log_likelihood_ratio(
    error: np.ndarray, noise: np.ndarray, growth: np.ndarray, chance: np.ndarray, model: str
) -> np.ndarray:
    """How much likelier a miss in place and a `growth` in log size are for one target than for two."""
    place = student_log_density(*mismatch(error, noise), TAIL)
    return place - chance + 0.5 - (TAIL + 1) / 2 * np.log1p((growth / SIZE_NOISE[model]) ** 2 / TAIL)


def robust_weight(error: np.ndarray, noise: np.ndarray) -> np.ndarray:
    return (TAIL + 2) / (TAIL + mismatch(error, noise)[0])


def whiten(jacobian: np.ndarray, error: np.ndarray, noise: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Two rows (..., 2, 9) of a least-squares problem for each match: the jacobian, then the error."""
    xx, xy, yy = noise[..., :1], noise[..., 1:2], noise[..., 2:]
    rows, weight = np.concatenate([jacobian, error[..., None]], axis=-1), weight[..., None]
    rows[..., 1, :] = (rows[..., 1, :] - xy / xx * rows[..., 0, :]) * np.sqrt(weight / (yy - xy * xy / xx))
    rows[..., 0, :] *= np.sqrt(weight / xx)
    return rows
