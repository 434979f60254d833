"""A constant-velocity Kalman filter over many boxes at once.

Noise is proportional to a box's size and alike on both axes, so a target's whole covariance is three numbers,
in units of that size.
"""

from functools import lru_cache

import numpy as np
from scipy.spatial.distance import cdist

POSITION_NOISE = 0.07  # sizes
SHAPE_NOISE = 0.13  # of the logarithm of width and height
START_SPEED = 4.0  # sizes a second, in any direction
ACCELERATION = 1.0  # sizes a second by which the velocity wanders in one second
AGILITY = 0.7  # more of the same for each size a second of speed: fast targets also turn fast
SHAPE_MEMORY = 0.1  # seconds
TAIL = 4.0  # degrees of freedom of the errors: occlusion moves a box's edges further than a Gaussian allows

# The columns of a state. The first four are also a measurement.
X, Y, LOG_WIDTH, LOG_HEIGHT, SPEED_X, SPEED_Y, VARIANCE, COVARIANCE, SPEED_VARIANCE = range(9)
CENTRE, SHAPE, VELOCITY = slice(0, 2), slice(2, 4), slice(4, 6)


def measure(xyxy: np.ndarray) -> np.ndarray:
    """Boxes (N, 4) as centres and log sizes."""
    return np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, np.log(xyxy[:, 2:] - xyxy[:, :2])])


def boxes(state: np.ndarray) -> np.ndarray:
    """The inverse of `measure`."""
    half = np.exp(state[:, SHAPE]) / 2
    return np.hstack([state[:, CENTRE] - half, state[:, CENTRE] + half])


def start(measured: np.ndarray) -> np.ndarray:
    state = np.zeros((len(measured), 9))
    state[:, :4] = measured
    state[:, VARIANCE], state[:, SPEED_VARIANCE] = POSITION_NOISE**2, START_SPEED**2
    return state


def squared_size(state: np.ndarray) -> np.ndarray:
    return np.exp(state[:, LOG_WIDTH] + state[:, LOG_HEIGHT])


def warp(state: np.ndarray, affine: np.ndarray) -> None:
    """Moves the targets with the camera."""
    linear = affine[:, :2]
    state[:, CENTRE] = state[:, CENTRE] @ linear.T + affine[:, 2]
    state[:, VELOCITY] = state[:, VELOCITY] @ linear.T
    state[:, SHAPE] += np.log(abs(linear[0, 0] * linear[1, 1] - linear[0, 1] * linear[1, 0])) / 2


def predict(state: np.ndarray, seconds: float) -> None:
    squared_speed = (state[:, SPEED_X] ** 2 + state[:, SPEED_Y] ** 2) / squared_size(state)
    transition, noise = _dynamics(seconds)
    state[:] = state @ transition + (ACCELERATION**2 + AGILITY**2 * squared_speed)[:, None] * noise


@lru_cache
def _dynamics(seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """What a state is multiplied by, and what each unit of wander adds to it."""
    transition, noise = np.eye(9), np.zeros(9)
    transition[VELOCITY, CENTRE] = seconds * np.eye(2)
    transition[VARIANCE:, VARIANCE:] = np.array([[1, 0, 0], [2 * seconds, 1, 0], [seconds**2, seconds, 1]])
    noise[VARIANCE:] = seconds**3 / 3, seconds**2 / 2, seconds
    return transition, noise


def shape_change(state: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """The squared difference (targets, boxes) of log width and height."""
    return cdist(state[:, SHAPE], measured[:, SHAPE], "sqeuclidean")


def distance(state: np.ndarray, measured: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The squared Mahalanobis distance (targets, boxes), given their `shape_change`."""
    variance = (state[:, VARIANCE] + POSITION_NOISE**2) * squared_size(state)
    miss = cdist(state[:, CENTRE], measured[:, CENTRE], "sqeuclidean")
    return miss / variance[:, None] + change / SHAPE_NOISE**2


def cost(state: np.ndarray, measured: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Minus the log-likelihood (targets, boxes); 0 for a box exactly on a certain prediction."""
    doubt = np.log1p(state[:, VARIANCE, None] / POSITION_NOISE**2)
    return (TAIL + 4) / 2 * np.log1p(distance(state, measured, change) / TAIL) + doubt


def update(state: np.ndarray, measured: np.ndarray, seconds: float) -> np.ndarray:
    """The states after each has seen its box, `seconds` after the frame before."""
    error = measured - state[:, :4]
    gain = state[:, VARIANCE:SPEED_VARIANCE] / (state[:, VARIANCE, None] + POSITION_NOISE**2)
    state[:, CENTRE] += gain[:, :1] * error[:, CENTRE]
    state[:, VELOCITY] += gain[:, 1:] * error[:, CENTRE]
    state[:, SHAPE] += error[:, SHAPE] * (seconds / (seconds + SHAPE_MEMORY))
    state[:, SPEED_VARIANCE] -= gain[:, 1] * state[:, COVARIANCE]
    state[:, VARIANCE:SPEED_VARIANCE] = gain * POSITION_NOISE**2
    return state
