"""Which of one step's boxes show which targets on the ground.

Each view's boxes are assigned against the prediction together with all the other views' matches, so a
target that one view loses in a crowd is held by the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mvtrack.assignment import assign
from mvtrack.boxes import NO_ID, Boxes
from mvtrack.classes import kind
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.likelihood import student_log_density
from mvtrack.geometry.places import FLOOR, UNIT, invert, locate
from mvtrack.geometry.solids import Solids

TAIL = 5.0  # degrees of freedom of the errors
NEWCOMERS = 0.01  # boxes for each square unit that belong to no target yet
ENTERING = 2.5  # the log of how many more there are at the edge of a frame
STAY = 2.0  # the log-odds that a tracklet goes on with its target
SUPPORT = 1.5  # that a target which another view sees now is seen in this one too
WEAK = -2.0  # that a weak box shows a target
TENTATIVE = -1.5  # that a target which is not confirmed yet exists
GATE = 6.0  # deviations along the ground past which a box is not compared
BIAS = np.array([np.diag([FLOOR * unit, FLOOR * unit, FLOOR / 3 * unit**2]) ** 2 for unit in UNIT])


@dataclass(frozen=True)
class Measurements:
    """Boxes as places on the ground."""

    mean: np.ndarray  # (N, 3) x, y and stature
    covariance: np.ndarray  # (N, 3, 3)
    spread: np.ndarray  # of the statures of such targets
    chance: np.ndarray  # the log density of newcomers like it
    person: np.ndarray
    kind: np.ndarray
    tracklet: np.ndarray  # or NO_ID
    strong: np.ndarray

    @classmethod
    def of(cls, camera: Camera, solids: Solids, boxes: Boxes, strong: float) -> Self:
        """`solids` and `boxes` have the same rows, and the boxes' ids are tracklets."""
        places, person = locate(camera, solids), solids.person
        spread = places.spread(person)
        chance = log_chance(places.mean[:, 2], places.covariance[:, 2, 2] + spread**2, person)
        chance += ENTERING * solids.cut.any(axis=1)
        kinds, sure = kind(boxes.label), boxes.score >= strong
        return cls(places.mean, places.covariance, spread, chance, person, kinds, boxes.id, sure)

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        if not tables:
            real, whole = np.zeros(0), np.zeros(0, int)
            return cls(np.zeros((0, 3)), np.zeros((0, 3, 3)), real, real, whole, whole, whole, whole > 0)
        return cls(*map(np.concatenate, zip(*(vars(table).values() for table in tables), strict=True)))

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


@dataclass
class Targets:
    id: np.ndarray
    mean: np.ndarray  # (T, 5) x, y, stature, and the velocity
    covariance: np.ndarray  # (T, 5, 5)
    person: np.ndarray
    kind: np.ndarray
    score: np.ndarray
    confirmed: np.ndarray
    unseen: np.ndarray  # seconds
    tracklet: np.ndarray  # (T, V) the last that each view matched, or NO_ID

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def join(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Matches:
    """A belief about x, y and stature is kept as (3, 4): its information, and that times its mean."""

    def __init__(self, targets: Targets, boxes: Measurements, view: np.ndarray, roughness: float) -> None:
        self.targets, self.boxes, self.view = targets, boxes, view
        self.noise = boxes.covariance * roughness + BIAS[boxes.person]
        self._beliefs, self._priors = _as_beliefs(boxes.mean, self.noise), _predictions(targets)
        self.target, self._misfit = np.full(len(boxes), -1), np.zeros(len(boxes))  # of each box
        self.told = np.zeros((targets.tracklet.shape[1], len(targets), 3, 4))  # of each target by each view
        # A tracklet starts with the target that it had.
        rows, own = np.nonzero(self._stays(slice(None), slice(None)))
        noise = targets.covariance[own, :3, :3] + self.noise[rows]
        self._take(rows, own, log_density(boxes.mean[rows] - targets.mean[own, :3], noise)[1])

    def assign(self, first: int = 0, rows: np.ndarray | None = None) -> bool:
        """Matches boxes, by default all, to the targets from `first` on; says if anything changed."""
        rows, own = np.arange(len(self.boxes)) if rows is None else rows, slice(first, None)
        if not (len(rows) and len(self.targets) > first):
            return False
        boxes, view, told = self.boxes, self.view[rows], self.told[:, own]
        others = told.sum(axis=0) - told
        beliefs = others + self._priors[own]
        covariance = invert(beliefs[..., :3])[0]
        mean = (covariance @ beliefs[..., 3:])[..., 0]
        error, noise = boxes.mean[rows, None] - mean[view], self.noise[rows]
        reach = (covariance[..., 0, 0] + covariance[..., 1, 1])[view] + (noise[:, 0, 0] + noise[:, 1, 1])[
            :, None
        ]
        near = error[..., 0] ** 2 + error[..., 1] ** 2 < GATE**2 * reach
        box, target = np.nonzero(near & (boxes.kind[rows, None] * self.targets.kind[own] >= 0))
        gain, misfit = log_density(error[box, target], covariance[view[box], target] + noise[box])
        gain += (WEAK * ~boxes.strong - boxes.chance)[rows[box]] + STAY * self._stays(rows, own)[box, target]
        gain += (
            SUPPORT * (others[view[box], target, 0, 0] > 1e-6)
            + TENTATIVE * ~self.targets.confirmed[own][target]
        )

        chosen = _best_matches(box, view[box] * len(self.targets) + target, gain)
        before = self.target[rows]
        matched = rows[before >= 0]
        self.told[self.view[matched], self.target[matched]], self.target[rows] = 0, -1
        self._take(rows[box[chosen]], first + target[chosen], misfit[chosen])
        return bool((self.target[rows] != before).any())

    def add(self, started: Targets, rows: np.ndarray) -> None:
        """New targets, one for each of these boxes."""
        first, self.targets = len(self.targets), self.targets.join(started)
        self.told = np.concatenate([self.told, np.zeros((len(self.told), len(rows), 3, 4))], axis=1)
        self._priors = np.concatenate([self._priors, _predictions(started)])
        self._take(rows, first + np.arange(len(rows)), np.zeros(len(rows)))

    def shared_misfits(self) -> np.ndarray:
        """The squared misfits, in deviations, of the boxes whose targets other views have too."""
        return self._misfit[(self.target >= 0) & (np.bincount(self.target + 1)[self.target + 1] > 1)]

    def _stays(self, rows: np.ndarray | slice, targets: slice) -> np.ndarray:
        tracklet = self.boxes.tracklet[rows, None]
        return (self.targets.tracklet[targets].T[self.view[rows]] == tracklet) & (tracklet != NO_ID)

    def _take(self, rows: np.ndarray, targets: np.ndarray, misfit: np.ndarray) -> None:
        self.target[rows], self._misfit[rows] = targets, misfit
        weight = np.minimum((TAIL + 3) / (TAIL + misfit), 1)
        self.told[self.view[rows], self.target[rows]] = self._beliefs[rows] * weight[:, None, None]


def log_density(error: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of errors (N, 3), and their squared Mahalanobis distances."""
    inverse, determinant = invert(covariance)
    misfit = (error[:, None] @ inverse @ error[..., None])[:, 0, 0]
    return student_log_density(misfit, determinant, TAIL, 3), misfit


def log_chance(stature: np.ndarray | float, variance: np.ndarray | float, person: np.ndarray) -> np.ndarray:
    """The log density of newcomers of these statures."""
    usual = student_log_density(np.square(stature - 1) / variance, variance, TAIL, 1)
    return np.log(NEWCOMERS / UNIT[person] ** 2) + usual


def _as_beliefs(mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    information = np.linalg.inv(covariance)
    return np.concatenate([information, information @ mean[..., None]], axis=2)


def _predictions(targets: Targets) -> np.ndarray:
    return _as_beliefs(targets.mean[:, :3], targets.covariance[:, :3, :3])


def _best_matches(box: np.ndarray, slot: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The candidates with the most gain in all, of which no two share a box or a slot."""
    likely = np.flatnonzero(gain > 0)
    alone = (np.bincount(box[likely])[box[likely]] == 1) & (np.bincount(slot[likely])[slot[likely]] == 1)
    if alone.all():
        return likely
    torn = likely[~alone]
    row, column = ((np.bincount(own[torn]) > 0).cumsum()[own[torn]] - 1 for own in (box, slot))
    candidate = np.full((row.max() + 1, column.max() + 1), -1)
    candidate[row, column] = torn
    return np.append(likely[alone], candidate[assign(np.append(-gain, 1)[candidate], 0.0)])
