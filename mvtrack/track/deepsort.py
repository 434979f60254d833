"""CrossMOT's single-view tracker: DeepSORT on the single-view embedding, with the published thresholds."""

import numpy as np

from mvtrack.assignment import assign
from mvtrack.boxes import NO_ID, iou
from mvtrack.classes import kind
from mvtrack.errors import InputError
from mvtrack.tables import Observation
from mvtrack.track import kalman

MAX_COSINE_DISTANCE = 0.3
MAX_IOU_DISTANCE = 0.7
GATE = 9.4877  # the 95% point of chi-square with four degrees of freedom
CONFIRMING = 3  # frames without a miss: three hits, or two on keyframes
MAX_AGE = 80  # frames
GALLERY = 100  # of a target's latest embeddings
BARRED = 2.0  # a distance that no limit admits


def track(view: Observation) -> np.ndarray:
    """Unlike in DeepSORT, a confirmed track keeps the boxes that confirmed it."""
    strong = (view.boxes.score >= view.strong).nonzero()[0]
    boxes = view.boxes[strong]
    if len(boxes) and not boxes.descriptor.shape[1]:
        raise InputError("--tracker crossmot matches by appearance: give it videos, and --weights")
    measured, kinds = kalman.measure(boxes.xyxy), kind(boxes.label)
    step = view.examined.cumsum()[boxes.frame - view.first]  # a frame that was skipped is no miss
    ids, confirmed = np.zeros(len(boxes), int), np.zeros(len(boxes), bool)
    needed = min(CONFIRMING, len(view.times))
    # A target is its filter state and the rows of its latest boxes, newest first.
    state, gallery, previous = kalman.start(measured[:0]), np.zeros((0, GALLERY), int), view.first
    for frame, rows in boxes.by_frame():
        last, now = gallery[:, 0], rows.start
        remembered = confirmed[ids[last]] & (frame - boxes.frame[last] <= MAX_AGE)
        alive = remembered | (step[last] == step[now] - 1)
        moves = (
            ()
            if view.camera_motion is None
            else view.camera_motion[previous + 1 - view.first : frame + 1 - view.first]
        )
        alive &= not np.isnan(moves).any()  # a cut ends every track
        state, gallery, last = state[alive], gallery[alive], last[alive]
        seconds, previous = view.times[frame - view.first] - view.times[previous - view.first], frame
        for affine in moves if len(state) else ():
            kalman.warp(state, affine)
        kalman.predict(state, seconds)

        age, unlike = step[now] - step[last], kinds[last, None] * kinds[rows] < 0
        appearance = 1 - (boxes.descriptor[gallery].astype("f4") @ boxes.descriptor[rows].astype("f4").T).max(
            axis=1
        )
        appearance[unlike | (kalman.distance(state, measured[rows]) > GATE)] = BARRED
        appearance[~confirmed[ids[last]]] = BARRED
        overlap = np.where(unlike, BARRED, 1 - iou(kalman.boxes(state)[:, None], boxes.xyxy[rows]))
        targets, columns = cascade(appearance, overlap, age)

        found = columns + now
        state[targets] = kalman.update(state[targets], measured[found], seconds)
        ids[rows] = np.arange(rows.start, rows.stop)  # a tracklet is numbered by its first row
        ids[found] = ids[last[targets]]
        confirmed[ids[rows]] = frame - boxes.frame[ids[rows]] + 1 >= needed
        gallery[targets] = np.column_stack([found, gallery[targets, :-1]])
        new = ids[rows][ids[rows] >= now]
        state = np.vstack([state, kalman.start(measured[new])])
        gallery = np.vstack([gallery, np.repeat(new[:, None], GALLERY, axis=1)])
    tracklets = np.full(len(view.boxes), NO_ID)
    tracklets[strong] = np.where(confirmed[ids], ids, NO_ID)
    return tracklets


def cascade(appearance: np.ndarray, overlap: np.ndarray, age: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Targets and their boxes: by appearance, the latest seen first; then by overlap, if just seen."""
    box, free = np.full(len(age), -1), np.ones(overlap.shape[1], bool)
    ages = np.unique(age[(appearance <= MAX_COSINE_DISTANCE).any(axis=1)])
    rounds = [(appearance, MAX_COSINE_DISTANCE, level) for level in ages] + [(overlap, MAX_IOU_DISTANCE, 1)]
    for distance, limit, level in rounds:
        waiting, offered = ((age == level) & (box < 0)).nonzero()[0], free.nonzero()[0]
        targets, columns = assign(distance[waiting][:, offered].astype(float), limit)
        box[waiting[targets]], free[offered[columns]] = offered[columns], False
    return (box >= 0).nonzero()[0], box[box >= 0]
