"""Tracks targets on the ground, from all views' boxes at once, one step at a time.

Each view's boxes are assigned against the prediction together with all the other views' matches, so a
target that one view loses in a crowd is held by the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from mvtrack.assignment import assign
from mvtrack.boxes import NO_ID, Boxes
from mvtrack.classes import kind
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.likelihood import student_log_density
from mvtrack.geometry.places import FLOOR, UNIT, invert, locate
from mvtrack.geometry.solids import HEIGHT, Solids

# Lengths are in units (see `UNIT`), and seconds are those of a scene whose targets go at a walker's pace.
TAIL = 5.0  # degrees of freedom of the errors
START_SPEED, ACCELERATION, GROWTH = (
    1.0,
    0.7,
    0.02,
)  # a second; the last is of a stature, as when one sits down
NEWCOMERS = 0.01  # boxes for each square unit that belong to no target yet
ENTERING = 2.5  # the log of how many more there are at the edge of a frame
STAY = 2.0  # the log-odds that a tracklet goes on with its target
SUPPORT = 1.5  # that a target which another view sees now is seen in this one too
WEAK = -2.0  # that a weak box shows a target
TENTATIVE = -1.5  # that a target which is not confirmed yet exists
HIT, WEAK_HIT, MISS = 1.0, 0.3, -0.4  # what each view adds to a target's score in a step
CONFIRMED, DOOMED, SUREST = 3.0, -2.0, 8.0  # scores
PATIENCE, BRIEF_PATIENCE = (
    2.0,
    0.5,
)  # seconds unseen: of a confirmed target, and of any other
SAME = 6.0  # the log-odds from which two targets that no view shows at once are one
BIAS = np.array([np.diag([FLOOR * unit, FLOOR * unit, FLOOR / 3 * unit**2]) ** 2 for unit in UNIT])
MEMORY = 200  # matches over which the boxes' noise is judged


@dataclass(frozen=True)
class Measurements:
    """One view's boxes as places on the ground."""

    mean: np.ndarray  # (N, 3) x, y and stature
    covariance: np.ndarray  # (N, 3, 3)
    spread: np.ndarray  # of the statures of such targets
    person: np.ndarray
    kind: np.ndarray
    tracklet: np.ndarray  # or NO_ID
    strong: np.ndarray
    cut: np.ndarray  # by the edge of the frame

    @classmethod
    def of(cls, camera: Camera, solids: Solids, boxes: Boxes, strong: float) -> Self:
        """`solids` and `boxes` have the same rows, and the boxes' ids are tracklets."""
        places, person = locate(camera, solids), solids.person
        return cls(
            places.mean,
            places.covariance,
            places.spread(person),
            person,
            kind(boxes.label),
            boxes.id,
            boxes.score >= strong,
            solids.cut.any(axis=1),
        )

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
        return type(self)(
            *(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self))
        )


class GroundTracker:
    """`tempo` is how many times quicker than walkers the targets cover their own size."""

    def __init__(self, cameras: Sequence[Camera], tempo: float = 1.0) -> None:
        self.cameras, self.tempo, self.count = cameras, tempo, 0
        self.targets = self._born(_NONE)
        self.merged: list[
            tuple[int, int]
        ] = []  # at the last step: a target that ended, and the one that it was
        self.roughness = 1.0  # the factor on the boxes' covariances that this scene needs
        self._time: float | None = None
        self._likeness = np.zeros((0, 0))

    def update(self, time: float, views: Sequence[Measurements | None]) -> list[np.ndarray]:
        """The target of each box, or NO_ID. A view is None if it was not examined at this time."""
        seconds, self._time = self.tempo * (time - (time if self._time is None else self._time)), time
        self._predict(seconds)
        step = _Step(self.targets, [view or _NONE for view in views], self.roughness)
        for _ in range(2):
            if not sum(step.assign(view) for view in step.showing):
                break
        self.roughness = float(np.clip(self.roughness * step.roughening(), 0.3, 6))
        known = len(self.targets)
        for view in step.showing:
            if len(step.targets) > known:
                step.assign(view, known)
            if len(left := step.leftovers(view)):
                step.add(self._born(step.views[view][left]), view, left)
        self.targets = step.targets
        self._correct(step)
        ids = step.ids()
        self._weed(step, [view is not None for view in views], seconds)
        return ids

    def _born(self, boxes: Measurements) -> Targets:
        """Targets that are somewhere near, and that their boxes have yet to place."""
        count, unit = len(boxes), UNIT[boxes.person]
        mean = np.column_stack([boxes.mean[:, :2], np.ones(count), np.zeros((count, 2))])
        deviations = np.column_stack(
            [30 * unit, 30 * unit, boxes.spread, START_SPEED * unit, START_SPEED * unit]
        )
        ids, self.count = self.count + np.arange(count), self.count + count
        zeros, tracklets = np.zeros(count), np.full((count, len(self.cameras)), NO_ID)
        return Targets(
            ids,
            mean,
            deviations[:, None] ** 2 * np.eye(5),
            boxes.person,
            boxes.kind,
            zeros,
            zeros > 0,
            zeros,
            tracklets,
        )

    def _predict(self, seconds: float) -> None:
        targets, motion, noise = self.targets, np.eye(5), np.zeros((5, 5))
        motion[[0, 1], [3, 4]] = seconds
        noise[[0, 1], [0, 1]], noise[[3, 4], [3, 4]] = seconds**3 / 3, seconds
        noise[[0, 1, 3, 4], [3, 4, 0, 1]] = seconds**2 / 2
        noise *= ACCELERATION**2
        noise[2, 2] = GROWTH**2 * seconds
        targets.mean = targets.mean @ motion.T
        targets.covariance = motion @ targets.covariance @ motion.T + UNIT[targets.person, None, None] * noise
        targets.unseen = targets.unseen + seconds

    def _correct(self, step: "_Step") -> None:
        targets, information, pull = self.targets, step.information.sum(axis=0), step.pull.sum(axis=0)
        across = targets.covariance[:, :, :3]
        gain = across @ np.linalg.inv(np.eye(3) + information @ across[:, :3])
        targets.mean += (gain @ (pull[..., None] - information @ targets.mean[:, :3, None]))[..., 0]
        covariance = targets.covariance - gain @ information @ across.mT
        targets.covariance = (covariance + covariance.mT) / 2
        for view in step.showing:
            seen, boxes = step.match[view] >= 0, step.views[view]
            rows = step.match[view, seen]
            targets.unseen[seen], targets.tracklet[seen, view] = 0, boxes.tracklet[rows]
            targets.score[seen] += np.where(boxes.strong[rows], HIT, WEAK_HIT)
            targets.kind[seen] = np.sign(targets.kind[seen] + boxes.kind[rows])

    def _weed(self, step: "_Step", examined: list[bool], seconds: float) -> None:
        """Scores the misses, and ends the targets that are gone or that repeat an older one."""
        targets, seen = self.targets, step.match >= 0
        middle = targets.mean[:, :3] * np.column_stack(
            [np.ones((len(targets), 2)), HEIGHT[targets.person] / 2]
        )
        within = seen.copy()
        for view, camera in enumerate(self.cameras):
            if not seen[view].all():
                within[view] |= camera.shows(middle)
        missed = (within & ~seen)[examined].sum(axis=0)
        targets.score = np.minimum(targets.score + MISS * missed, SUREST)
        targets.confirmed |= targets.score >= CONFIRMED
        # Whoever has left every view is gone, and does not pass for the next to enter there.
        patience = np.where(targets.confirmed, PATIENCE, BRIEF_PATIENCE) * within.any(axis=0)
        alive = (targets.unseen <= patience) & (targets.confirmed | (targets.score > DOOMED))

        likeness, self.merged = np.zeros((len(targets), len(targets))), []
        likeness[: len(self._likeness), : len(self._likeness)] = self._likeness
        together, present = seen.T @ seen, seen.any(axis=0)
        a, b = np.nonzero(
            np.triu(present[:, None] & present & ~together & (np.outer(targets.kind, targets.kind) >= 0))
        )
        if len(a):
            covariance = (
                targets.covariance[a, :3, :3] + targets.covariance[b, :3, :3] + 4 * BIAS[targets.person[a]]
            )
            gain = _log_ratio(targets.mean[a, :3] - targets.mean[b, :3], covariance)[0] - step.chance_of(b)
            likeness[a, b] = np.maximum(likeness[a, b] + np.minimum(gain, 3) * min(3 * seconds, 1), -SAME)
        likeness[together] = np.maximum(likeness[together] - 2, -SAME)
        for older, younger in zip(*np.nonzero(likeness > SAME), strict=True):
            if alive[older] and alive[younger] and not (seen[:, older] & seen[:, younger]).any():
                alive[younger], targets.confirmed[older] = False, targets.confirmed[[older, younger]].any()
                targets.tracklet[older, seen[:, younger]] = targets.tracklet[younger, seen[:, younger]]
                seen[:, older] |= seen[:, younger]
                self.merged.append((int(targets.id[younger]), int(targets.id[older])))
        self.targets, self._likeness = targets[alive], likeness[np.ix_(alive, alive)]


class _Step:
    """One step's matches, and what each tells of its target."""

    def __init__(self, targets: Targets, views: Sequence[Measurements], roughness: float) -> None:
        self.targets, self.views = targets, views
        self.showing = [view for view, boxes in enumerate(views) if len(boxes)]
        self.noise = [boxes.covariance * roughness + BIAS[boxes.person] for boxes in views]
        self.precision = [np.linalg.inv(noise) for noise in self.noise]
        self.chance = [
            _chance(b.mean[:, 2], b.covariance[:, 2, 2] + b.spread**2, b.person) + ENTERING * b.cut
            for b in views
        ]
        self.match = np.full((len(views), len(targets)), -1)
        self.information, self.pull = np.zeros((*self.match.shape, 3, 3)), np.zeros((*self.match.shape, 3))
        self.misfit = np.full(self.match.shape, np.nan)
        self._prior()
        for view in self.showing:  # a tracklet starts with the target that it had
            own, rows = np.nonzero(self._stays(view))
            noise = targets.covariance[own, :3, :3] + self.noise[view][rows]
            self._take(view, own, rows, _log_ratio(views[view].mean[rows] - targets.mean[own, :3], noise)[1])

    def assign(self, view: int, first: int = 0) -> bool:
        """Matches the view's boxes to the targets from `first` on, and says whether that changed anything."""
        boxes, own, before = self.views[view], slice(first, None), self.match[view].copy()
        self.match[view, own], self.information[view, own], self.pull[view, own] = -1, 0, 0
        covariance = np.linalg.inv(self.prior_information[own] + self.information[:, own].sum(axis=0))
        mean = (covariance @ (self.prior_pull[own] + self.pull[:, own].sum(axis=0))[..., None])[..., 0]
        gain, misfit = _log_ratio(boxes.mean - mean[:, None], covariance[:, None] + self.noise[view])
        supported = (self.match[:, own] >= 0).any(axis=0)
        gain += STAY * self._stays(view)[own] + WEAK * ~boxes.strong - self.chance[view]
        gain += (SUPPORT * supported + TENTATIVE * ~self.targets.confirmed[own])[:, None]
        gain[self.targets.kind[own, None] * boxes.kind < 0] = -1
        gain[:, before[:first][before[:first] >= 0]] = -1
        targets, rows = assign(-gain, 0.0)
        self._take(view, targets + first, rows, misfit[targets, rows])
        self.misfit[view, own] = np.nan
        self.misfit[view, targets + first] = np.where(supported[targets], misfit[targets, rows], np.nan)
        return bool((self.match[view] != before).any())

    def leftovers(self, view: int) -> np.ndarray:
        free = np.append(self.views[view].strong, False)
        free[self.match[view]] = False
        return np.flatnonzero(free)

    def add(self, born: Targets, view: int, rows: np.ndarray) -> None:
        first, self.targets = len(self.targets), self.targets.join(born)
        self.match, self.information, self.pull, self.misfit = (
            np.concatenate([table, np.full((len(table), len(born), *table.shape[2:]), empty)], axis=1)
            for table, empty in (
                (self.match, -1),
                (self.information, 0),
                (self.pull, 0),
                (self.misfit, np.nan),
            )
        )
        self._prior()
        self._take(view, first + np.arange(len(born)), rows, np.zeros(len(born)))

    def ids(self) -> list[np.ndarray]:
        found = [np.full(len(boxes) + 1, NO_ID) for boxes in self.views]
        for ids, rows in zip(found, self.match, strict=True):
            ids[rows] = self.targets.id
        return [ids[:-1] for ids in found]

    def roughening(self) -> float:
        """The factor that takes the boxes' noise a little towards what their misfits show."""
        misfit = self.misfit[np.isfinite(self.misfit)]
        return float(np.exp(np.sign(misfit - 1.5).sum() / max(MEMORY, 4 * len(misfit))))

    def chance_of(self, rows: np.ndarray) -> np.ndarray:
        return _chance(np.ones(len(rows)), np.full(len(rows), 0.01), self.targets.person[rows])

    def _prior(self) -> None:
        self.prior_information = np.linalg.inv(self.targets.covariance[:, :3, :3])
        self.prior_pull = (self.prior_information @ self.targets.mean[:, :3, None])[..., 0]

    def _stays(self, view: int) -> np.ndarray:
        tracklet = self.views[view].tracklet
        return (self.targets.tracklet[:, view, None] == tracklet) & (tracklet != NO_ID)

    def _take(self, view: int, targets: np.ndarray, rows: np.ndarray, misfit: np.ndarray) -> None:
        information = self.precision[view][rows] * np.minimum((TAIL + 3) / (TAIL + misfit), 1)[:, None, None]
        self.match[view, targets], self.information[view, targets] = rows, information
        self.pull[view, targets] = (information @ self.views[view].mean[rows, :, None])[..., 0]


def _log_ratio(error: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log density of errors (..., 3), and their squared Mahalanobis distances."""
    inverse, determinant = invert(covariance)
    misfit = np.einsum("...i,...ij,...j->...", error, inverse, error)
    return student_log_density(misfit, determinant, TAIL, 3), misfit


def _chance(stature: np.ndarray, variance: np.ndarray, person: np.ndarray) -> np.ndarray:
    """The log density of newcomers of these statures."""
    return np.log(NEWCOMERS / UNIT[person] ** 2) + student_log_density(
        (stature - 1) ** 2 / variance, variance, TAIL, 1
    )


_NONE = Measurements(
    np.zeros((0, 3)), np.zeros((0, 3, 3)), np.zeros(0), *np.zeros((3, 0), int), *np.zeros((2, 0), bool)
)
