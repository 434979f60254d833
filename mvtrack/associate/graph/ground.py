"""How well a map of the ground explains two frames' boxes. All evidence is in natural log-odds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from mvtrack.assignment import assign
from mvtrack.boxes import areas, centres

ERROR = 0.12  # a mapped centre's typical distance from its partner along each axis, in box sizes
MIN_ERROR = 1.5  # pixels
TAIL = 10  # the degrees of freedom of Student's t: tall targets and loose boxes give large errors
SIZE_ERROR = 0.3  # in the logarithm of a box's size
FOUND = 0.6  # the chance that a target inside the other view's frame has a box there
NEIGHBOURS = 3  # boxes over which crowding is measured
OBLONG = 2.0  # the length over the width of a few scattered neighbours
IMPOSSIBLE = -1e3

Matches = tuple[np.ndarray, np.ndarray]  # rows of the first view's boxes, and of the second's


@dataclass(frozen=True)
class Layout:
    """Where the targets of one frame are."""

    xyxy: np.ndarray
    frame_size: tuple[int, int]

    @cached_property
    def points(self) -> np.ndarray:
        return centres(self.xyxy)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.sqrt(np.maximum(areas(self.xyxy), 1.0))

    @cached_property
    def errors(self) -> np.ndarray:
        return np.hypot(ERROR * self.sizes, MIN_ERROR)

    @cached_property
    def crowding(self) -> np.ndarray:
        """Boxes a square pixel around each box. In a full car park, landing on a car proves little."""
        even = np.full(len(self.xyxy), len(self.xyxy) / np.prod(self.frame_size))
        if len(self.xyxy) <= NEIGHBOURS:
            return even
        distance, near = KDTree(self.points).query(self.points, NEIGHBOURS + 1)
        density = NEIGHBOURS / (np.pi * np.maximum(distance[:, -1], self.sizes) ** 2)
        # Any row can be laid on any other, so boxes in a row are as crowded as the row is thin.
        around = self.points[near] - self.points[near].mean(axis=1, keepdims=True)
        along, across = np.linalg.svd(around, compute_uv=False).T / np.sqrt(NEIGHBOURS + 1)
        return np.maximum(even, density * np.maximum(along / np.hypot(across, self.errors) / OBLONG, 1))


@dataclass(frozen=True)
class FramePair:
    """Two views of one moment."""

    first: Layout
    second: Layout
    alike: np.ndarray  # (M, N) what appearance says about each two boxes
    seeds: Matches  # the local match


@dataclass(frozen=True)
class GroundMap:
    """Homographies between two views, each fitted in its own direction."""

    forward: np.ndarray
    backward: np.ndarray


@dataclass(frozen=True)
class Explanation:
    """What a map makes of one frame pair."""

    matches: Matches
    gain: np.ndarray  # (M, N) for matching two boxes rather than leaving both alone
    support: np.ndarray  # (M,) what each of the first view's boxes says about the map


def project(homography: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mapped points (GTA-Net, Eq. 15-18), and by how much lengths grow at each.

    The growth is 0 where the map mirrors the ground or passes the horizon, as no camera does.
    """
    mapped = points @ homography[:, :2].T + homography[:, 2]
    depth = np.where(np.abs(mapped[:, 2]) > 1e-9, mapped[:, 2], 1e-9)
    return mapped[:, :2] / depth[:, None], np.sqrt(np.maximum(np.linalg.det(homography) / depth**3, 0))


def landing(
    homography: np.ndarray, source: Layout, target: Layout, widening: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Evidence (M, N) from place and size that two boxes are one target, and which sources land in view."""
    points, growth = project(homography, source.points)
    variance = (widening * target.errors) ** 2
    place = -np.log(2 * np.pi * variance * target.crowding)
    place = place - (TAIL + 2) / 2 * np.log1p(cdist(points, target.points, "sqeuclidean") / (TAIL * variance))
    misfit = np.log(np.maximum(growth * source.sizes, 1e-9))[:, None] - np.log(target.sizes)
    size = 0.5 - 2.5 * np.log1p((misfit / SIZE_ERROR) ** 2 / 4)
    inside = (growth > 0) & ((points >= 0) & (points <= target.frame_size)).all(1)
    return place + size + np.log(FOUND / (1 - FOUND)), inside


def explain(ground: GroundMap, pair: FramePair, widening: float = 1.0) -> Explanation:
    """Matches the boxes in each direction, and keeps the matches that both directions make."""
    forward, inside = landing(ground.forward, pair.first, pair.second, widening)
    backward, _ = landing(ground.backward, pair.second, pair.first, widening)
    forward, backward = forward + pair.alike, backward.T + pair.alike
    mutual = np.zeros(forward.shape, int)
    for one_way in (forward, backward):
        mutual[best_matches(one_way)] += 1
    rows, columns = (mutual == 2).nonzero()
    gain = (forward + backward) / 2
    support = inside * np.log(1 - FOUND)
    support[rows] = gain[rows, columns] + np.log(1 - FOUND)
    return Explanation((rows, columns), gain, support)


def best_matches(gain: np.ndarray) -> Matches:
    """The one-to-one matching with the most evidence in all."""
    return assign(-gain, 0.0)
