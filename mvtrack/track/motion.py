"""The default tracker: short, pure tracklets from motion alone.

It cuts wherever another reading was nearly as likely. Another view heals a cut; nothing heals a swap.
"""

import numpy as np
from scipy.spatial.distance import cdist

from mvtrack.assignment import assign
from mvtrack.boxes import NO_ID
from mvtrack.classes import kind
from mvtrack.tables import Observation
from mvtrack.track import kalman
from mvtrack.track.box_shape import outline_noise, outline_odds

GATE = 10.0  # the highest cost of a match
WEAK_GATE = 2.0  # the same for a weak box
MARGIN = 4.0  # a match is doubtful when the next reading costs less than this more
PATIENCE = 0.4  # seconds for which an unseen target is still expected
MIN_PIECE = 0.2  # seconds between cuts, so that a long encounter does not shatter its tracklets
JOLT = 0.5  # seconds
QUORUM = 5  # matches from which their common error is taken as the camera's


def track(view: Observation) -> np.ndarray:
    boxes = view.boxes
    measured, kinds, weak = kalman.measure(boxes.xyxy), kind(boxes.label), boxes.score < view.strong
    mixed, any_weak = kinds.min(initial=0) < 0 < kinds.max(initial=0), weak.any()
    time, ids = view.time_of(boxes.frame), np.full(len(boxes), NO_ID)
    earliest, noise = _expected_since(view), outline_noise(view)
    # A target is its filter state and the row of its last box. A tracklet is numbered by its first row.
    state, last, previous = kalman.start(measured[:0]), np.zeros(0, int), view.first
    for frame, rows in boxes.by_frame():
        index = frame - view.first
        alive = time[last] >= earliest[index]
        if not alive.all():
            state, last = state[alive], last[alive]
        seconds = view.times[index] - view.times[previous - view.first]
        if view.camera_motion is not None and len(state):
            for affine in view.camera_motion[previous - view.first + 1 : index + 1]:
                kalman.warp(state, affine)
        kalman.predict(state, seconds)
        previous = frame

        cost = kalman.cost(state, measured[rows])
        if noise < kalman.SHAPE_NOISE:
            cost -= outline_odds(
                cdist(state[:, kalman.SHAPE], measured[rows, kalman.SHAPE], "sqeuclidean"), noise
            )
        if mixed:
            cost[kinds[last, None] * kinds[rows] < 0] = 2 * GATE
        targets, columns, doubtful = _match(cost, weak[rows] if any_weak else None)
        found = columns + rows.start
        if view.camera_motion is None and len(targets) >= QUORUM:
            errors = np.sort(measured[found, :2] - state[targets, :2], axis=0)
            state[:, kalman.CENTRE] += errors[len(errors) // 2]
            # An error that all share for long is one of velocity, which would otherwise never be corrected.
            state[:, kalman.VELOCITY] += errors[len(errors) // 2] / (JOLT + seconds)
        state[targets] = kalman.update(state[targets], measured[found], seconds)
        tracklets = ids[last[targets]]
        ids[found] = np.where(doubtful & (view.times[index] - time[tracklets] >= MIN_PIECE), found, tracklets)
        kinds[found] = np.sign(kinds[found] + kinds[last[targets]])
        last[targets] = found

        new = ((ids[rows] == NO_ID) & ~weak[rows]).nonzero()[0] + rows.start
        if len(new):
            ids[new] = new
            state, last = np.vstack([state, kalman.start(measured[new])]), np.append(last, new)
    return ids


def _expected_since(view: Observation) -> np.ndarray:
    """For each frame, the time since which a target must have been seen to be expected in it."""
    looked = np.maximum.accumulate(np.where(view.examined, view.times, view.times[0]))
    since = np.append(looked[0], looked[:-1]) - PATIENCE
    if view.camera_motion is None:
        return since
    cuts = np.where(np.isnan(view.camera_motion[:, 0, 0]), view.times, -np.inf)
    return np.maximum(since, np.maximum.accumulate(cuts))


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
