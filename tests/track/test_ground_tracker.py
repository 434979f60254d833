"""Tracking on the ground, on made-up walks before the renderer's cameras."""

import numpy as np

from mvtrack.boxes import NO_ID, Boxes
from mvtrack.geometry.solids import Solids
from mvtrack.simulate.scene.recorders import aimed
from mvtrack.track.ground_matches import Measurements
from mvtrack.track.ground_tracker import GroundTracker

CAMERAS = [
    aimed(np.random.default_rng(0), "fixed", (1280, 720), bearing, 12, 5, 14).pinhole(np.zeros(1))
    for bearing in (-2.2, -0.9)
]
STEP = 0.2
TIMES = np.arange(40) * STEP


def measure(camera, places, score):
    """Of people 1.7 m tall at places (N, 2)."""
    foot, head = (camera.project(np.c_[places, np.full(len(places), z)])[0] for z in (0, 1.7))
    middle, half = (foot[:, 0] + head[:, 0]) / 2, (foot[:, 1] - head[:, 1]) / 6
    boxes = Boxes.of(1, np.c_[middle - half, head[:, 1], middle + half, foot[:, 1]], score=score)
    return Measurements.of(
        camera, Solids.of(boxes.frame, boxes.xyxy, np.ones(len(boxes)), camera.size), boxes, 0.5
    )


def track(walks, hidden=None, score=1.0):
    """The target of each of the walks (N, steps, 2), as (views, N, steps). NO_ID where it is out of sight."""
    walks, tracker = np.array(walks, float), GroundTracker(CAMERAS)
    shown = np.array([camera.shows(np.dstack([walks, np.ones(walks.shape[:2])])) for camera in CAMERAS])
    shown &= True if hidden is None else ~hidden
    ids, score = np.full(shown.shape, NO_ID), np.broadcast_to(score, shown.shape[2])
    for step, time in enumerate(TIMES):
        seen = shown[..., step]
        views = [
            measure(camera, walks[own, step], score[step]) for camera, own in zip(CAMERAS, seen, strict=True)
        ]
        ids[..., step][seen] = tracker.advance(
            time, Measurements.concatenate(views), seen.nonzero()[0], np.ones(2, bool)
        )
    return ids


def walk(start, velocity):
    return start + TIMES[:, None] * velocity


def targets(ids):
    return set(ids.ravel().tolist()) - {NO_ID}


def test_people_who_cross_keep_one_target_in_both_views():
    ids = track([walk([-4, 0.2], [1, 0]), walk([4, -0.2], [-1, 0]), walk([0.5, -3], [0, 1])])
    assert [targets(ids[:, person]) for person in range(3)] == [{0}, {1}, {2}]


def test_one_view_holds_a_target_that_the_other_loses():
    hidden = np.zeros((2, 2, 40), bool)
    hidden[0, :, 8:32] = True
    turning = [np.c_[side * (3 - np.abs(TIMES - 4) * 0.6), TIMES / 2 - 2] for side in (1, -1)]
    ids = track(turning, hidden)
    assert [targets(ids[:, person]) for person in range(2)] == [{0}, {1}]


def test_a_short_absence_is_bridged_and_a_long_one_is_not():
    for steps, count in [(5, 1), (20, 2)]:
        hidden = np.broadcast_to((TIMES >= 2) & (2 + steps * STEP > TIMES), (2, 1, 40))
        assert len(targets(track([walk([-2, 0], [0.5, 0])], hidden))) == count


def test_weak_boxes_continue_a_target_and_start_none():
    ids = track([walk([-2, 0], [0.5, 0])], score=np.where((TIMES > 1) & (TIMES < 3), 0.9, 0.2))
    assert not targets(ids[..., TIMES <= 1])
    assert (ids[..., TIMES > 1] == 0).all()
