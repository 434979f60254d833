"""The map at every step, fitted to all of a clip's matches at once."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.linalg.lapack import dtbtrs

from mvtrack.calibrate.moving import map_model
from mvtrack.calibrate.moving.map_model import Prior, Projection
from mvtrack.calibrate.moving.samples import Pair
from mvtrack.geometry.planar import as_rows

RATES = (map_model.FIXED, 0.25, map_model.MOVING, 3.0)
DRAWS = 24  # from the posterior
TYPICAL_MISMATCH = 0.8  # the median squared Mahalanobis distance that leaves the noise as it is
ROUGHNESS = (0.6, 3.0)


@dataclass(frozen=True)
class MapFit:
    maps: np.ndarray  # (T, 8)
    covariance: np.ndarray  # (T, 8, 8)
    rate: float
    roughness: float  # the factor on the samples' noise that this pair needs
    cost: float  # the log-likelihood that the maps' freedom takes from the matches


def fit_maps(
    pair: Pair,
    a: np.ndarray,
    b: np.ndarray,
    start: np.ndarray | None = None,
    rates: tuple[float, ...] = RATES,
) -> MapFit:
    """Robust least squares on matched rows, with the likeliest of `rates`. Fixed cameras so get one map."""
    first, second, prior, steps = pair.a[a], pair.b[b], Prior.of(pair), len(pair.times)
    seconds, stiffness = np.diff(pair.times), np.linalg.inv(prior.wander)
    present, starts = np.unique(first.step, return_index=True)
    course, rate, roughness = np.zeros((steps, 8)) if start is None else start, map_model.MOVING, 1.0
    for remaining in range(5 if start is None else 1, -1, -1):
        seen = Projection.of(course[first.step], first)
        error, noise = second.place - seen.place, second.noise + seen.noise
        roughness = max(float(np.median(noise.mismatch(error))) / TYPICAL_MISMATCH, ROUGHNESS[0])
        weight = map_model.robust_weight(error, noise * roughness) / min(roughness, ROUGHNESS[1])
        # Errors are restated as from the zero map, so that the solve gives maps, not changes.
        error += np.vecdot(course[first.step], seen.jacobian)
        rows = as_rows(seen.equations(error, noise, pair.share * weight))
        normal = np.zeros((steps, 9, 9))
        normal[present] = np.add.reduceat(rows @ rows.mT, starts)
        normal[:, :8, :8] += prior.precision / steps
        tried = rates if remaining < 2 else (max(rates),)
        _, rate, course, factor = max(
            (_smooth(normal, stiffness, seconds, r) for r in tried), key=lambda x: x[0]
        )

    # Laplace's approximation: the maps' distance from the prior, and how much narrower the posterior is.
    change = np.diff(course, axis=0)
    cost = (((change @ stiffness) * change).sum(axis=1) / (seconds * rate**2)).sum() / 2
    cost += ((course @ prior.precision) * course).sum() / steps / 2 + np.log(factor[0]).sum()
    cost += (8 * np.log(seconds * rate**2) - np.linalg.slogdet(stiffness)[1]).sum() / 2
    cost -= np.linalg.slogdet(prior.precision)[1] / 2
    return MapFit(course, _covariance(factor), rate, min(roughness, ROUGHNESS[1]), float(cost))


def _covariance(factor: np.ndarray) -> np.ndarray:
    """Each step's, from random draws, since the inverse of a banded matrix is full."""
    noise = np.random.default_rng(0).normal(size=(factor.shape[1], DRAWS))
    draws = dtbtrs(factor, noise, "L", "T")[0].reshape(-1, 8, DRAWS)
    return draws @ draws.swapaxes(1, 2) / DRAWS


def _smooth(
    normal: np.ndarray, stiffness: np.ndarray, seconds: np.ndarray, rate: float
) -> tuple[float, float, np.ndarray, np.ndarray]:
    """The log-likelihood of a rate, the rate, the maps that it gives, and their precision's Cholesky factor.

    Each step's map is tied only to the next, so the system is banded and its cost is linear in time.
    """
    ties = stiffness / (seconds * rate**2)[:, None, None]
    columns = np.zeros((len(normal), 24, 8))
    columns[:, :8] = normal[:, :8, :8]
    columns[:-1, :8] += ties
    columns[1:, :8] += ties
    columns[:-1, 8:16] = -ties
    band = columns[:, np.arange(16)[:, None] + np.arange(8), np.arange(8)].transpose(1, 0, 2).reshape(16, -1)
    factor, pull = cholesky_banded(band, lower=True, check_finite=False), normal[:, :8, 8].ravel()
    course = cho_solve_banded((factor, True), pull, check_finite=False)
    likelihood = course @ pull / 2 - np.log(factor[0]).sum() - 8 * len(seconds) * np.log(rate)
    return likelihood, rate, course.reshape(-1, 8), factor
