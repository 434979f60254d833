"""Which of one step's boxes show which targets on the ground.

Each view's boxes are assigned against the prediction together with all the other views' matches, so a
target that one view loses in a crowd is held by the rest.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mvtrack.assignment import assign
from mvtrack.boxes import NO_ID, Boxes
from mvtrack.classes import kind
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.likelihood import student_log_density
from mvtrack.geometry.places import FLOOR, UNIT, Places, invert, locate
from mvtrack.geometry.solids import Solids
from mvtrack.rows import Table

TAIL = 5.0  # degrees of freedom of the errors
NEWCOMERS = 0.01  # boxes for each square unit that belong to no target yet
ENTERING = 2.5  # the log of how many more there are at the edge of a frame
STAY = 2.0  # the log-odds that a tracklet goes on with its target
SUPPORT = 1.5  # that a target which another view sees now is seen in this one too
WEAK = -2.0  # that a weak box shows a target
TENTATIVE = -1.5  # that a target which is not confirmed yet exists
GATE = 6.0  # deviations along the ground past which a box is not compared
ROUNDS = 3
BIAS = np.array([np.diag([FLOOR * unit, FLOOR * unit, FLOOR / 3 * unit**2]) ** 2 for unit in UNIT])


@dataclass(frozen=True)
class Measurements(Table):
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
        return cls.at(locate(camera, solids), solids, boxes.label, boxes.id, boxes.score >= strong)

    @classmethod
    def at(
        cls, places: Places, solids: Solids, label: np.ndarray, tracklet: np.ndarray, strong: np.ndarray
    ) -> Self:
        person, spread = solids.person, places.spread(solids.person)
        chance = log_chance(places.mean[:, 2], places.covariance[:, 2, 2] + spread**2, person)
        chance += ENTERING * solids.cut.any(axis=1)
        return cls(places.mean, places.covariance, spread, chance, person, kind(label), tracklet, strong)

    @classmethod
    def empty(cls) -> Self:
        real, whole = np.zeros(0), np.zeros(0, int)
        return cls(np.zeros((0, 3)), np.zeros((0, 3, 3)), real, real, whole, whole, whole, whole > 0)

    def __len__(self) -> int:
        return len(self.mean)


@dataclass
class TargetStates:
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

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def join(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class GatedPairs(NamedTuple):
    """Pairs of a box and a target, with what no round of matching changes."""

    box: np.ndarray
    target: np.ndarray
    slot: np.ndarray  # the target in the box's view, as a row of a flattened (V, T)
    stays: np.ndarray  # whether the box's tracklet had the target
    log_odds: np.ndarray  # before their places are compared
    mean: np.ndarray  # of the box
    noise: np.ndarray


class Matches:
    """A belief about x, y and stature is kept as (3, 4): its information, and that times its mean."""

    def __init__(
        self, targets: TargetStates, boxes: Measurements, view: np.ndarray, roughness: float
    ) -> None:
        self.targets, self.boxes, self.view = targets, boxes, view
        self.noise = boxes.covariance * roughness + BIAS[boxes.person]
        self._beliefs, self.priors = _as_beliefs(boxes.mean, self.noise), _predictions(targets)
        self.target, self._misfit = np.full(len(boxes), -1), np.zeros(len(boxes))  # of each box
        self.told = np.zeros((targets.tracklet.shape[1], len(targets), 3, 4))  # of each target by each view

    def assign_all(self) -> None:
        """A tracklet starts with the target that it had. Rounds follow, until one changes nothing."""
        rows = np.arange(len(self.boxes))
        found = self._find_candidates(rows, 0)
        box, target = found.box[found.stays], found.target[found.stays]
        noise = self.targets.covariance[target, :3, :3] + self.noise[box]
        self._take(box, target, _misfits(self.boxes.mean[box] - self.targets.mean[target, :3], noise)[0])
        for _ in range(ROUNDS):
            before = self.target.copy()
            chosen = self._choose(found)
            self.told[:], self.target[:] = 0, -1
            self._take(*chosen)
            if not np.count_nonzero(self.target != before):
                break

    def add(self, started: TargetStates, rows: np.ndarray) -> None:
        """New targets, one for each of these boxes."""
        first, self.targets = len(self.targets), self.targets.join(started)
        self.told = np.concatenate([self.told, np.zeros((len(self.told), len(rows), 3, 4))], axis=1)
        self.priors = np.concatenate([self.priors, _predictions(started)])
        self._take(rows, first + np.arange(len(rows)), np.zeros(len(rows)))

    def assign_rest(self, rows: np.ndarray, first: int) -> None:
        """Matches some boxes that have no target to the targets from `first` on."""
        if len(rows):
            self._take(*self._choose(self._find_candidates(rows, first)))

    def shared_misfits(self) -> np.ndarray:
        """The squared misfits, in deviations, of the boxes whose targets other views have too."""
        return self._misfit[(self.target >= 0) & (np.bincount(self.target + 1)[self.target + 1] > 1)]

    def _find_candidates(self, rows: np.ndarray, first: int) -> GatedPairs:
        boxes, targets = self.boxes, self.targets
        ours, theirs = _discs(boxes.mean, self.noise)[rows], _discs(targets.mean, targets.covariance)[first:]
        apart = (ours[:, :1] - theirs[:, 0]) ** 2 + (ours[:, 1:2] - theirs[:, 1]) ** 2
        tracklet, alike = boxes.tracklet[rows, None], boxes.kind[rows, None] * targets.kind[first:] >= 0
        stays = (targets.tracklet[first:].T[self.view[rows]] == tracklet) & (tracklet != NO_ID)
        box, target = (((apart < ours[:, 2:] + theirs[:, 2]) | stays) & alike).nonzero()
        stays, box, target = stays[box, target], rows[box], first + target
        log_odds = (WEAK * ~boxes.strong - boxes.chance)[box] + (TENTATIVE * ~targets.confirmed)[target]
        slot, place = (
            self.view[box] * len(targets) + target,
            (boxes.mean.take(box, 0), self.noise.take(box, 0)),
        )
        return GatedPairs(box, target, slot, stays, log_odds + STAY * stays, *place)

    def _choose(self, found: GatedPairs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The best boxes, their targets and their misfits, given the other views' matches."""
        others = self.told.sum(axis=0) - self.told
        beliefs = (others + self.priors).reshape(-1, 3, 4)
        covariance = invert(beliefs[..., :3])[0]
        mean = np.einsum("nij,nj->ni", covariance, beliefs[..., 3])
        error, noise = found.mean - mean.take(found.slot, 0), covariance.take(found.slot, 0) + found.noise
        gain, misfit = log_density(error, noise)
        gain[error[:, 0] ** 2 + error[:, 1] ** 2 > GATE**2 * (noise[:, 0, 0] + noise[:, 1, 1])] = -np.inf
        gain += found.log_odds + SUPPORT * (others[..., 0, 0] > 1e-6).take(found.slot)
        chosen = _best_matches(found.box, found.slot, gain)
        return found.box[chosen], found.target[chosen], misfit[chosen]

    def _take(self, rows: np.ndarray, targets: np.ndarray, misfit: np.ndarray) -> None:
        self.target[rows], self._misfit[rows] = targets, misfit
        weight = np.minimum((TAIL + 3) / (TAIL + misfit), 1)
        # A tracklet that two targets have had comes twice, and only the last one takes it.
        self.told[self.view[rows], self.target[rows]] = self._beliefs.take(rows, 0) * weight[:, None, None]


def log_density(error: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of errors (N, 3), and their squared Mahalanobis distances."""
    misfit, determinant = _misfits(error, covariance)
    return student_log_density(misfit, determinant, TAIL, 3), misfit


def log_chance(stature: np.ndarray | float, variance: np.ndarray | float, person: np.ndarray) -> np.ndarray:
    """The log density of newcomers of these statures."""
    usual = student_log_density(np.square(stature - 1) / variance, variance, TAIL, 1)
    return np.log(NEWCOMERS / UNIT[person] ** 2) + usual


def _misfits(error: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Squared Mahalanobis distances, and the determinants."""
    inverse, determinant = invert(covariance)
    return np.einsum("ni,ni->n", np.einsum("nij,nj->ni", inverse, error), error), determinant


def _discs(mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """(N, 3) x, y and the squared radius of the gate."""
    discs = mean[:, :3].copy()
    discs[:, 2] = GATE**2 * (covariance[:, 0, 0] + covariance[:, 1, 1])
    return discs


def _as_beliefs(mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    information = invert(covariance)[0]
    return np.concatenate([information, information @ mean[..., None]], axis=2)


def _predictions(targets: TargetStates) -> np.ndarray:
    return _as_beliefs(targets.mean[:, :3], targets.covariance[:, :3, :3])


def _best_matches(box: np.ndarray, slot: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The candidates with the most gain in all, of which no two share a box or a slot."""
    likely = (gain > 0).nonzero()[0]
    box, slot = box[likely], slot[likely]
    contested = np.bincount(box)[box] + np.bincount(slot)[slot] > 2
    if not np.count_nonzero(contested):
        return likely
    torn = likely[contested]
    row, column = ((np.bincount(own) > 0).cumsum() - 1 for own in (box[contested], slot[contested]))
    cells, shape = (row[box[contested]], column[slot[contested]]), (row[-1] + 1, column[-1] + 1)
    candidate, cost = np.zeros(shape, int), np.ones(shape)
    candidate[cells], cost[cells] = torn, -gain[torn]
    return np.concatenate([likely[~contested], candidate[assign(cost, 0.0)]])
