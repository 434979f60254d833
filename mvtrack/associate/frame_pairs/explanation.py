"""How well a map of the ground explains two frames' boxes. All evidence is in natural log-odds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from mvtrack.assignment import assign
from mvtrack.boxes import Boxes, areas, centres
from mvtrack.classes import kind
from mvtrack.geometry.homography import project
from mvtrack.geometry.likelihood import clutter_density, student_log_density

ERROR = 0.12  # a mapped centre's typical distance from its partner along each axis, in box sizes
MIN_ERROR = 1.5  # pixels
TAIL = 4  # the degrees of freedom of Student's t: tall targets and loose boxes give large errors
SIZE_ERROR = 0.3  # in the logarithm of a box's size
SIZE_RANGE = 1.3  # over which that logarithm varies between strangers
FOUND = 0.6  # the chance that a target inside the other view's frame has a box there
IMPOSSIBLE = -1e3

Matches = tuple[np.ndarray, np.ndarray]  # rows of the first view's boxes, and of the second's


@dataclass(frozen=True)
class FrameTargets:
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
    def clutter(self) -> np.ndarray:
        return clutter_density(self.points, self.sizes, self.errors, self.frame_size[0] * self.frame_size[1])


@dataclass(frozen=True)
class FramePair:
    """Two views of one moment."""

    first: FrameTargets
    second: FrameTargets
    alike: np.ndarray  # (M, N) what appearance says about each two boxes
    seeds: Matches  # from the local match, or from landmarks
    leeway: float = 1.0  # the share of the frame in which the seeds could have been found


@dataclass(frozen=True)
class TwoWayMap:
    """Homographies between two views, each fitted in its own direction."""

    forward: np.ndarray
    backward: np.ndarray


@dataclass(frozen=True)
class Explanation:
    """What a map makes of one frame pair."""

    matches: Matches
    gain: np.ndarray  # (M, N) for matching two boxes rather than leaving both alone
    support: np.ndarray  # (M,) what each of the first view's boxes says about the map


def rule_out_kinds(alike: np.ndarray, first: Boxes, second: Boxes) -> np.ndarray:
    """However alike they are, a person is no vehicle."""
    return np.where(np.outer(kind(first.label), kind(second.label)) < 0, IMPOSSIBLE, alike)


def score_likeness(alike: np.ndarray) -> float:
    """What appearance alone says for two frames showing the same targets.

    Each target of the emptier frame may be any of the other's, or none.
    """
    odds = np.exp(alike.astype(float)).mean(axis=int(len(alike) <= len(alike.T)))
    return float(np.log(1 - FOUND + FOUND * odds).sum())


def score_landings(
    homography: np.ndarray, source: FrameTargets, target: FrameTargets, widening: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Evidence (M, N) from place and size that two boxes are one target, and which sources land in view."""
    points, growth = project(homography, source.points)
    variance = (widening * target.errors) ** 2
    squared = cdist(points, target.points, "sqeuclidean") / variance
    place = student_log_density(squared, (variance * target.clutter) ** 2, TAIL)
    misfit = np.log(np.maximum(growth * source.sizes, 1e-9))[:, None] - np.log(target.sizes)
    size = student_log_density((misfit / SIZE_ERROR) ** 2, (SIZE_ERROR / SIZE_RANGE) ** 2, TAIL, 1)
    inside = (growth > 0) & ((points >= 0) & (points <= target.frame_size)).all(1)
    return place + size + np.log(FOUND / (1 - FOUND)), inside


def explain(maps: TwoWayMap, pair: FramePair, widening: float = 1.0) -> Explanation:
    """Matches the boxes in each direction, and keeps the matches that both directions make."""
    forward, inside = score_landings(maps.forward, pair.first, pair.second, widening)
    backward, _ = score_landings(maps.backward, pair.second, pair.first, widening)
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
