"""The map from one view's ground to another's: a homography with a Gaussian belief, and how well it fits.

A map is the first eight entries of its matrix. Every function takes any number of leading dimensions.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mvtrack.calibrate.moving.samples import Pair, Samples
from mvtrack.geometry.homography import HORIZON, apply
from mvtrack.geometry.likelihood import student_log_density
from mvtrack.geometry.planar import Noise, as_complex, squared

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


def as_homographies(maps: np.ndarray) -> np.ndarray:
    return np.concatenate([maps, np.ones_like(maps[..., :1])], axis=-1).reshape(*maps.shape[:-1], 3, 3)


@dataclass(frozen=True)
class Projection:
    """Samples of the first view, carried to the second. See `planar` for places as complex numbers."""

    place: np.ndarray
    noise: Noise
    size: np.ndarray
    jacobian: np.ndarray  # (..., 8) of `place` with respect to the map

    @classmethod
    def of(cls, maps: np.ndarray, samples: Samples) -> Self:
        homography = as_homographies(maps)
        landed, near = apply(homography, samples.xy[:, None], HORIZON)
        place = as_complex(landed)
        slopes = (as_complex(homography[..., :2, :2].mT) - place * homography[..., 2, :2]) * (near / 2)
        along, across = slopes[..., 0], 1j * slopes[..., 1]
        a, b = along - across, along + across
        jacobian = samples.basis * near
        jacobian[..., 6:] *= -place
        growth = np.log(np.abs(squared(a) - squared(b)) + 1e-9) / 2
        return cls(place[..., 0], samples.noise.warp(a, b), samples.size + growth, jacobian)

    def equations(self, error: np.ndarray, noise: Noise, weight: np.ndarray) -> np.ndarray:
        """A complex row (..., 9) of a least-squares problem for each match: the jacobian, then the error."""
        rows = np.concatenate([self.jacobian, error[..., None]], axis=-1)
        return noise[..., None].whiten(rows * np.sqrt(weight)[..., None])


def log_likelihood_ratio(
    error: np.ndarray, noise: Noise, growth: np.ndarray, chance: np.ndarray, model: str
) -> np.ndarray:
    """How much likelier a miss in place and a `growth` in log size are for one target than for two."""
    place = student_log_density(noise.mismatch(error), noise.determinant, TAIL)
    return place - chance + 0.5 - (TAIL + 1) / 2 * np.log1p((growth / SIZE_NOISE[model]) ** 2 / TAIL)


def robust_weight(error: np.ndarray, noise: Noise) -> np.ndarray:
    return (TAIL + 2) / (TAIL + noise.mismatch(error))
