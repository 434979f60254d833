"""The default tracker: short, pure tracklets from motion alone.

It cuts wherever another reading was nearly as likely. Another view heals a cut; nothing heals a swap.
"""

import numpy as np

from mvtrack.assignment import assign
from mvtrack.boxes import NO_ID
from mvtrack.tables import Observation
from mvtrack.track import kalman
from mvtrack.track.box_shape import outline_noise, outline_odds
from mvtrack.track.online import FrameBoxes, track_clip

GATE = 10.0  # the highest cost of a match
WEAK_GATE = 2.0  # the same for a weak box
MARGIN = 4.0  # a match is doubtful when the next reading costs less than this more
PATIENCE = 0.4  # seconds for which an unseen target is still expected
MIN_PIECE = 0.2  # seconds between cuts, so that a long encounter does not shatter its tracklets
JOLT = 0.5  # seconds
QUORUM = 5  # matches from which their common error is taken as the camera's
# Beside its filter state: its tracklet, the seconds at which that began and was last seen, and its kind.
TARGET = np.dtype([("tracklet", int), ("begun", float), ("seen", float), ("kind", int)])


def track(view: Observation) -> np.ndarray:
    return track_clip(MotionTracker(outline_noise(view)), view)


class MotionTracker:
    def __init__(self, noise: float = kalman.SHAPE_NOISE) -> None:
        """`noise` is the boxes' `outline_noise`, and may be changed between frames."""
        self.noise, self.count = noise, 0
        self.state, self.targets = kalman.start(np.zeros((0, 4))), np.zeros(0, TARGET)
        self.examined_at = self.predicted_to = -np.inf  # seconds

    def update(self, frame: FrameBoxes) -> np.ndarray:
        """See `OnlineTracker`."""
        if len(self.state):
            self._follow_camera(frame.camera_motion)
        ids = np.full(len(frame.weak), NO_ID)
        if len(ids):
            self._keep(self.targets["seen"] >= self.examined_at - PATIENCE)
            if len(self.state):
                self._continue(frame, ids)
            self._start(frame, ids)
            self.count, self.predicted_to = self.count + len(ids), frame.seconds
        if frame.examined:
            self.examined_at = frame.seconds
        return ids

    def _follow_camera(self, motion: np.ndarray | None) -> None:
        if motion is not None and np.isnan(motion[0, 0]):
            self._keep(np.zeros(len(self.state), bool))
        elif motion is not None:
            kalman.warp(self.state, motion)

    def _keep(self, alive: np.ndarray) -> None:
        if not alive.all():
            self.state, self.targets = self.state[alive], self.targets[alive]

    def _continue(self, frame: FrameBoxes, ids: np.ndarray) -> None:
        state, measured, seconds = self.state, frame.measured, frame.seconds - self.predicted_to
        tracklet, begun, seen, kinds = (self.targets[name] for name in TARGET.names or ())
        kalman.predict(state, seconds)
        change = kalman.shape_change(state, measured)
        cost = kalman.cost(state, measured, change)
        if self.noise < kalman.SHAPE_NOISE:
            cost -= outline_odds(change, self.noise)
        cost[kinds[:, None] * frame.kinds < 0] = 2 * GATE
        targets, found, doubtful = _match(cost, frame.weak if frame.weak.any() else None)
        if frame.camera_motion is None and len(targets) >= QUORUM:
            errors = np.sort(measured[found, :2] - state[targets, :2], axis=0)
            state[:, kalman.CENTRE] += errors[len(errors) // 2]
            # An error that all share for long is one of velocity, which would otherwise never be corrected.
            state[:, kalman.VELOCITY] += errors[len(errors) // 2] / (JOLT + seconds)
        state[targets] = kalman.update(state[targets], measured[found], seconds)
        if doubtful.any():
            cut = doubtful & (frame.seconds - begun[targets] >= MIN_PIECE)
            tracklet[targets[cut]], begun[targets[cut]] = self.count + found[cut], frame.seconds
        ids[found], seen[targets] = tracklet[targets], frame.seconds
        kinds[targets] = np.sign(kinds[targets] + frame.kinds[found])

    def _start(self, frame: FrameBoxes, ids: np.ndarray) -> None:
        if len(new := ((ids == NO_ID) & ~frame.weak).nonzero()[0]):
            ids[new], born = self.count + new, np.empty(len(new), TARGET)
            born["tracklet"], born["kind"] = ids[new], frame.kinds[new]
            born["begun"] = born["seen"] = frame.seconds
            self.state = np.vstack([self.state, kalman.start(frame.measured[new])])
            self.targets = np.concatenate([self.targets, born], dtype=TARGET)


def _match(cost: np.ndarray, weak: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Targets, their boxes, and which matches are doubtful. Weak boxes go to the targets that are left."""
    strong_cost = cost if weak is None else np.where(weak, 2 * GATE, cost)
    targets, columns = assign(strong_cost, GATE)
    doubtful = _doubtful(strong_cost, targets, columns)
    if weak is not None and len(targets) < len(cost):
        weak_cost = np.where(weak, cost, 2 * GATE)
        weak_cost[targets] = 2 * GATE
        more_targets, more_columns = assign(weak_cost, WEAK_GATE)
        targets, columns = np.append(targets, more_targets), np.append(columns, more_columns)
        doubtful = np.append(doubtful, np.zeros(len(more_targets), bool))
    return targets, columns, doubtful


def _doubtful(cost: np.ndarray, targets: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whether giving a target's box to another target, or giving it another box, costs little."""
    if not len(targets):
        return np.zeros(0, bool)
    chosen = cost[targets, columns]
    extra_box, extra_target = cost[targets] - chosen[:, None], cost[:, columns] - chosen
    # Between two matches the change is a swap, and both of its halves count.
    extra_box[:, columns] += extra_box[:, columns].T
    extra_box[np.arange(len(columns)), columns] = np.inf
    extra_target[targets] = np.inf
    return (extra_box.min(axis=1) < MARGIN) | (extra_target.min(axis=0) < MARGIN)
