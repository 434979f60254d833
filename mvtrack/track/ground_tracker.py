"""Tracks targets on the ground, from all views' boxes at once, one step at a time.

Lengths are in `UNIT`s, and seconds are those of a scene whose targets go at a walker's pace.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.geometry.camera import Camera, Cameras
from mvtrack.geometry.places import UNIT, invert
from mvtrack.geometry.solids import HEIGHT
from mvtrack.track.ground_matches import BIAS, Matches, Measurements, TargetStates, log_chance, log_density

START_SPEED, ACCELERATION = 1.0, 0.7  # a second
GROWTH = 0.02  # of a stature in a second, as when one sits down
HIT, WEAK_HIT, MISS = 1.0, 0.3, -0.4  # what each view adds to a target's score in a step
CONFIRMED, DOOMED, SUREST = 3.0, -2.0, 8.0  # scores
PATIENCE, BRIEF_PATIENCE = 2.0, 0.5  # seconds unseen: of a confirmed target, and of any other
SAME = 6.0  # the log-odds from which two targets that no view shows at once are one
MEMORY = 200  # matches over which the boxes' noise is judged
TYPICAL = 1.5  # the median squared misfit, in deviations, that leaves the noise as it is
ROUGHNESS = (0.3, 6.0)


class GroundTracker:
    """`tempo` is how many times quicker than walkers the targets cover their own size."""

    def __init__(self, cameras: Sequence[Camera], tempo: float = 1.0) -> None:
        self.cameras, self.tempo, self.count = Cameras(cameras), tempo, 0
        self.targets = self._start(Measurements.empty())
        self.merged: list[tuple[int, int]] = []  # at the last step: a target that ended, and which it was
        self.roughness = 1.0  # the factor on the boxes' covariances that this scene needs
        self._time: float | None = None
        self._likeness = np.zeros((0, 0))  # the log-odds that two targets are one

    def advance(self, time: float, boxes: Measurements, view: np.ndarray, examined: np.ndarray) -> np.ndarray:
        """The target of each box, or NO_ID. Boxes are sorted by their `view`, and some were `examined`."""
        seconds, self._time = self.tempo * (time - (time if self._time is None else self._time)), time
        self._predict(seconds)
        matches = Matches(self.targets, boxes, view, self.roughness)
        matches.assign_all()
        misfit = matches.shared_misfits()
        change = np.exp(np.sign(misfit - TYPICAL).sum() / max(MEMORY, 4 * len(misfit)))
        self.roughness = min(max(self.roughness * float(change), ROUGHNESS[0]), ROUGHNESS[1])
        known = len(self.targets)
        # What is left starts targets, view by view, and the later views' boxes may join those.
        while len(left := ((matches.target < 0) & boxes.strong).nonzero()[0]):
            left = left[view[left] == view[left[0]]]
            matches.add(self._start(boxes[left]), left)
            matches.assign_rest(((matches.target < 0) & (view > view[left[0]])).nonzero()[0], known)
        self.targets = matches.targets
        ids, seen = np.concatenate([self.targets.id, [NO_ID]])[matches.target], self._correct(matches)
        alive = self._score(seen, examined)
        self._merge(seen, alive, seconds)
        if not alive.all():
            self.targets, self._likeness = self.targets[alive], self._likeness[alive][:, alive]
        return ids

    def _start(self, boxes: Measurements) -> TargetStates:
        """Targets that are somewhere near, and that their boxes have yet to place."""
        count, unit = len(boxes), UNIT[boxes.person]
        mean, spreads = np.zeros((count, 5)), unit[:, None] * [30, 30, 0, START_SPEED, START_SPEED]
        mean[:, :2], mean[:, 2], spreads[:, 2] = boxes.mean[:, :2], 1, boxes.spread
        ids, self.count = self.count + np.arange(count), self.count + count
        covariance, tracklet = spreads[:, None] ** 2 * np.eye(5), np.full((count, len(self.cameras)), NO_ID)
        score, unseen = np.zeros((2, count))
        return TargetStates(
            ids, mean, covariance, boxes.person, boxes.kind, score, score > 0, unseen, tracklet
        )

    def _predict(self, seconds: float) -> None:
        targets, (motion, noise) = self.targets, _dynamics(round(seconds, 9))
        targets.mean = targets.mean @ motion.T
        targets.covariance = motion @ targets.covariance @ motion.T + UNIT[targets.person, None, None] * noise
        targets.unseen = targets.unseen + seconds

    def _correct(self, matches: Matches) -> np.ndarray:
        """Returns which views (V, T) have each target."""
        targets, boxes = self.targets, matches.boxes
        beliefs, covariance = matches.told.sum(axis=0) + matches.priors, targets.covariance
        # The velocity follows the place as it did in the prediction, so only the place needs an inverse.
        gain, placed = covariance[:, :, :3] @ matches.priors[..., :3], invert(beliefs[..., :3])[0]
        targets.mean += (gain @ (placed @ beliefs[..., 3:] - targets.mean[:, :3, None]))[..., 0]
        covariance = covariance + gain @ (placed - covariance[:, :3, :3]) @ gain.mT
        targets.covariance = (covariance + covariance.mT) / 2
        rows = (matches.target >= 0).nonzero()[0]
        own, count = matches.target[rows], len(targets)
        targets.unseen[own], targets.tracklet[own, matches.view[rows]] = 0, boxes.tracklet[rows]
        targets.score = targets.score + np.bincount(own, np.where(boxes.strong[rows], HIT, WEAK_HIT), count)
        targets.kind = np.sign(targets.kind + np.bincount(own, boxes.kind[rows], count)).astype(int)
        return matches.told[..., 0, 0] > 0

    def _score(self, seen: np.ndarray, examined: np.ndarray) -> np.ndarray:
        """Counts the misses, and returns which targets live on."""
        targets, within = self.targets, seen.copy()
        # A target that two views have is in no doubt, whatever the others miss.
        if len(rows := ((seen.sum(axis=0) < 2) & (targets.score < SUREST + HIT / 2)).nonzero()[0]):
            middle = targets.mean[rows, :3]
            middle[:, 2] *= HEIGHT[targets.person[rows]] / 2
            within[:, rows] |= self.cameras.shows(middle)
        targets.score = np.minimum(targets.score + MISS * (within & ~seen)[examined].sum(axis=0), SUREST)
        targets.confirmed |= targets.score >= CONFIRMED
        # Whoever has left every view is gone, and does not pass for the next to enter there.
        patience = np.where(targets.confirmed, PATIENCE, BRIEF_PATIENCE) * within.any(axis=0)
        return (targets.unseen <= patience) & (targets.confirmed | (targets.score > DOOMED))

    def _merge(self, seen: np.ndarray, alive: np.ndarray, seconds: float) -> None:
        """Ends the younger of two targets that keep together while different views have them."""
        targets, self.merged = self.targets, []
        if (known := len(self._likeness)) < len(targets):
            self._likeness, before = np.zeros((len(targets), len(targets))), self._likeness
            self._likeness[:known, :known] = before
        likeness, together = self._likeness, seen.T @ seen
        present = together.diagonal()
        np.maximum(likeness - 2 * together, -SAME, out=likeness)
        a, b = (
            present[:, None] & present & ~together & (targets.kind[:, None] * targets.kind >= 0)
        ).nonzero()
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


@lru_cache(maxsize=16)
def _dynamics(seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """The transition and the noise (5, 5) of a step."""
    motion, noise = np.eye(5), np.zeros((5, 5))
    for place, speed in ((0, 3), (1, 4)):
        motion[place, speed] = seconds
        noise[place, place], noise[speed, speed] = seconds**3 / 3, seconds
        noise[place, speed] = noise[speed, place] = seconds**2 / 2
    noise *= ACCELERATION**2
    noise[2, 2] = GROWTH**2 * seconds
    return motion, noise
