"""Tracks targets on the ground, from all views' boxes at once, one step at a time.

Lengths are in `UNIT`s, and seconds are those of a scene whose targets go at a walker's pace.
"""

from collections.abc import Sequence

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.places import UNIT
from mvtrack.geometry.solids import HEIGHT
from mvtrack.track.ground_matches import BIAS, Matches, Measurements, Targets, log_chance, log_density

START_SPEED, ACCELERATION = 1.0, 0.7  # a second
GROWTH = 0.02  # of a stature in a second, as when one sits down
HIT, WEAK_HIT, MISS = 1.0, 0.3, -0.4  # what each view adds to a target's score in a step
CONFIRMED, DOOMED, SUREST = 3.0, -2.0, 8.0  # scores
PATIENCE, BRIEF_PATIENCE = 2.0, 0.5  # seconds unseen: of a confirmed target, and of any other
SAME = 6.0  # the log-odds from which two targets that no view shows at once are one
MEMORY = 200  # matches over which the boxes' noise is judged
TYPICAL = 1.5  # the median squared misfit, in deviations, that leaves the noise as it is
ROUGHNESS = (0.3, 6.0)
ROUNDS = 3


class GroundTracker:
    """`tempo` is how many times quicker than walkers the targets cover their own size."""

    def __init__(self, cameras: Sequence[Camera], tempo: float = 1.0) -> None:
        self.cameras, self.tempo, self.count = cameras, tempo, 0
        self.targets = self._start(Measurements.concatenate([]))
        self.merged: list[tuple[int, int]] = []  # at the last step: a target that ended, and which it was
        self.roughness = 1.0  # the factor on the boxes' covariances that this scene needs
        self._time: float | None = None
        self._likeness = np.zeros((0, 0))  # the log-odds that two targets are one

    def update(self, time: float, views: Sequence[Measurements | None]) -> list[np.ndarray]:
        """The target of each box, or NO_ID. A view is None if it was not examined at this time."""
        counts = [len(boxes or ()) for boxes in views]
        boxes, view = Measurements.concatenate([*filter(None, views)]), np.arange(len(views)).repeat(counts)
        ids = self.advance(time, boxes, view, np.array([boxes is not None for boxes in views]))
        return np.split(ids, np.cumsum(counts)[:-1])

    def advance(self, time: float, boxes: Measurements, view: np.ndarray, examined: np.ndarray) -> np.ndarray:
        """As `update`, for one table of all views' boxes, sorted by their `view`."""
        seconds, self._time = self.tempo * (time - (time if self._time is None else self._time)), time
        self._predict(seconds)
        matches = Matches(self.targets, boxes, view, self.roughness)
        for _ in range(ROUNDS):
            if not matches.assign():
                break
        misfit = matches.shared_misfits()
        change = np.exp(np.sign(misfit - TYPICAL).sum() / max(MEMORY, 4 * len(misfit)))
        self.roughness = min(max(self.roughness * float(change), ROUGHNESS[0]), ROUGHNESS[1])
        known = len(self.targets)
        # What is left starts targets, view by view, and the later views' boxes may join those.
        while len(left := np.flatnonzero((matches.target < 0) & boxes.strong)):
            left = left[view[left] == view[left[0]]]
            matches.add(self._start(boxes[left]), left)
            matches.assign(known, np.flatnonzero((matches.target < 0) & (view > view[left[0]])))
        self.targets = matches.targets
        ids, seen = np.append(self.targets.id, NO_ID)[matches.target], self._correct(matches)
        alive = self._score(seen, examined)
        self._merge(seen, alive, seconds)
        if not alive.all():
            self.targets, self._likeness = self.targets[alive], self._likeness[np.ix_(alive, alive)]
        return ids

    def _start(self, boxes: Measurements) -> Targets:
        """Targets that are somewhere near, and that their boxes have yet to place."""
        count, unit = len(boxes), UNIT[boxes.person]
        mean = np.column_stack([boxes.mean[:, :2], np.ones(count), np.zeros((count, 2))])
        spreads = np.column_stack([30 * unit, 30 * unit, boxes.spread, *[START_SPEED * unit] * 2])
        ids, self.count = self.count + np.arange(count), self.count + count
        covariance, tracklet = spreads[:, None] ** 2 * np.eye(5), np.full((count, len(self.cameras)), NO_ID)
        score, unseen = np.zeros((2, count))
        return Targets(ids, mean, covariance, boxes.person, boxes.kind, score, score > 0, unseen, tracklet)

    def _predict(self, seconds: float) -> None:
        targets, motion, noise = self.targets, np.eye(5), np.zeros((5, 5))
        motion[0, 3] = motion[1, 4] = seconds
        for place, speed in ((0, 3), (1, 4)):
            noise[place, place], noise[speed, speed] = seconds**3 / 3, seconds
            noise[place, speed] = noise[speed, place] = seconds**2 / 2
        noise *= ACCELERATION**2
        noise[2, 2] = GROWTH**2 * seconds
        targets.mean = targets.mean @ motion.T
        targets.covariance = motion @ targets.covariance @ motion.T + UNIT[targets.person, None, None] * noise
        targets.unseen = targets.unseen + seconds

    def _correct(self, matches: Matches) -> np.ndarray:
        """Returns which views (V, T) have each target."""
        targets, boxes, told = self.targets, matches.boxes, matches.told.sum(axis=0)
        information, across = told[..., :3], targets.covariance[:, :, :3]
        gain = across @ np.linalg.inv(np.eye(3) + information @ across[:, :3])
        targets.mean += (gain @ (told[..., 3:] - information @ targets.mean[:, :3, None]))[..., 0]
        covariance = targets.covariance - gain @ information @ across.mT
        targets.covariance = (covariance + covariance.mT) / 2
        rows = np.flatnonzero(matches.target >= 0)
        own, count = matches.target[rows], len(targets)
        targets.unseen[own], targets.tracklet[own, matches.view[rows]] = 0, boxes.tracklet[rows]
        targets.score = targets.score + np.bincount(own, np.where(boxes.strong[rows], HIT, WEAK_HIT), count)
        targets.kind = np.sign(targets.kind + np.bincount(own, boxes.kind[rows], count)).astype(int)
        return matches.told[..., 0, 0] > 0

    def _score(self, seen: np.ndarray, examined: np.ndarray) -> np.ndarray:
        """Counts the misses, and returns which targets live on."""
        targets, within = self.targets, seen.copy()
        middle = targets.mean[:, :3].copy()
        middle[:, 2] *= HEIGHT[targets.person] / 2
        # A target that two views have is in no doubt, whatever the others miss.
        if len(rows := np.flatnonzero((seen.sum(axis=0) < 2) & (targets.score < SUREST + HIT / 2))):
            within[:, rows] |= [camera.shows(middle[rows]) for camera in self.cameras]
        targets.score = np.minimum(targets.score + MISS * (within & ~seen)[examined].sum(axis=0), SUREST)
        targets.confirmed |= targets.score >= CONFIRMED
        # Whoever has left every view is gone, and does not pass for the next to enter there.
        patience = np.where(targets.confirmed, PATIENCE, BRIEF_PATIENCE) * within.any(axis=0)
        return (targets.unseen <= patience) & (targets.confirmed | (targets.score > DOOMED))

    def _merge(self, seen: np.ndarray, alive: np.ndarray, seconds: float) -> None:
        """Ends the younger of two targets that keep together while different views have them."""
        targets, self.merged = self.targets, []
        likeness = np.zeros((len(targets), len(targets)))
        likeness[: len(self._likeness), : len(self._likeness)], self._likeness = self._likeness, likeness
        together, present = seen.T @ seen, seen.sum(axis=0) > 0
        likeness[together] = np.maximum(likeness[together] - 2, -SAME)
        a, b = np.nonzero(
            present[:, None] & present & ~together & (targets.kind[:, None] * targets.kind >= 0)
        )
        a, b = a[a < b], b[a < b]
        if not len(a):
            return
        noise = targets.covariance[a, :3, :3] + targets.covariance[b, :3, :3] + 4 * BIAS[targets.person[a]]
        gain = log_density(targets.mean[a, :3] - targets.mean[b, :3], noise)[0]
        gain -= log_chance(1.0, 0.01, targets.person[b])
        likeness[a, b] = np.maximum(likeness[a, b] + np.minimum(gain, 3) * min(3 * seconds, 1), -SAME)
        sure = likeness[a, b] > SAME
        for older, younger in zip(a[sure], b[sure], strict=True):
            if alive[older] and alive[younger] and not (seen[:, older] & seen[:, younger]).any():
                alive[younger], targets.confirmed[older] = False, targets.confirmed[[older, younger]].any()
                targets.tracklet[older, seen[:, younger]] = targets.tracklet[younger, seen[:, younger]]
                seen[:, older] |= seen[:, younger]
                self.merged.append((int(targets.id[younger]), int(targets.id[older])))
