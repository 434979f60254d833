"""How likely a miss is between two sightings of one target, and how likely between strangers."""

from math import lgamma

import numpy as np
from scipy.spatial import KDTree

NEIGHBOURS = 3  # points over which clutter is measured
OBLONG = 2.0  # the length over the width of a few scattered neighbours


def student_log_density(
    squared: np.ndarray, determinant: np.ndarray | float, tail: float, dimensions: int = 2
) -> np.ndarray:
    """Student's t with `tail` degrees of freedom, at `squared` Mahalanobis distances.

    `determinant` is that of the scale matrix: the variance squared, for a round error in the plane.
    """
    power = (tail + dimensions) / 2
    peak = lgamma(power) - lgamma(tail / 2) - dimensions / 2 * np.log(np.pi * tail)
    return peak - np.log(determinant) / 2 - power * np.log1p(squared / tail)


def clutter_density(points: np.ndarray, sizes: np.ndarray, errors: np.ndarray, area: float) -> np.ndarray:
    """Targets for each unit of area round each of one moment's points (N, 2), and no fewer than on average.

    In a full car park, landing on a car proves little. `sizes` are the targets', `errors` the deviations
    of their places, and `area` is all that the view covers.
    """
    even = np.full(len(points), len(points) / area)
    if len(points) <= NEIGHBOURS:
        return even
    distance, near = KDTree(points).query(points, NEIGHBOURS + 1)
    density = NEIGHBOURS / (np.pi * np.maximum(distance[:, -1], sizes) ** 2)
    # Any row can be laid on any other, so targets in a row are as crowded as the row is thin.
    around = points[near] - points[near].mean(axis=1, keepdims=True)
    along, across = np.linalg.svd(around, compute_uv=False).T / np.sqrt(NEIGHBOURS + 1)
    return np.maximum(even, density * np.maximum(along / np.hypot(across, errors) / OBLONG, 1))
