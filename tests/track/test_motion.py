from dataclasses import replace

import numpy as np
import pytest

from mvtrack.boxes import NO_ID, Boxes
from mvtrack.classes import CLASSES
from mvtrack.observe.strong_score import strong_score
from mvtrack.tables import Observation
from mvtrack.track.box_shape import outline_noise
from mvtrack.track.motion import track

FRAMES = np.arange(1, 31)


def walker(left, speed=2.0, frames=FRAMES, **columns):
    x = left + speed * frames
    return Boxes.of(frames, np.c_[x, 0 * x + 100, x + 20, 0 * x + 150], **columns)


def view_of(*targets, camera=None):
    boxes = Boxes.concatenate(targets)
    return Observation("a", (640, 480), 1, (FRAMES - 1) / 30, FRAMES > 0, boxes, 0.5, camera)


def test_a_track_starts_at_its_first_box_and_survives_a_miss():
    ids = track(view_of(walker(0, frames=np.r_[1:10, 14:31])))
    assert set(ids) == {0}


def test_weak_boxes_continue_a_track_but_start_none():
    fading = walker(0, score=np.where(FRAMES < 10, 0.9, 0.2))
    view = view_of(fading, walker(300, score=0.2))
    ids = track(view)
    assert set(ids[view.boxes.xyxy[:, 0] < 200]) == {0}
    assert set(ids[view.boxes.xyxy[:, 0] > 200]) == {NO_ID}


def test_a_person_never_continues_as_a_vehicle():
    ids = track(view_of(walker(0, label=np.where(FRAMES <= 15, CLASSES["person"], CLASSES["car"]))))
    assert len(set(ids[:15])) == len(set(ids[15:])) == 1
    assert ids[0] != ids[-1]


def test_a_jolt_of_the_camera_is_followed_and_a_cut_is_not():
    camera = np.tile(np.eye(2, 3), (30, 1, 1))
    camera[15, 0, 2] = 200
    jolted = walker(np.where(FRAMES > 15, 200, 0))
    assert len(set(track(view_of(jolted)))) == 2
    assert len(set(track(view_of(jolted, camera=camera)))) == 1
    camera[15] = np.nan
    assert len(set(track(view_of(walker(0), camera=camera)))) == 2


def test_targets_that_cross_are_never_swapped():
    view = view_of(walker(0, 4, id=1), walker(123, -4, id=2))
    ids = track(view)
    assert all(len(set(view.boxes.id[ids == tracklet])) == 1 for tracklet in ids)


@pytest.mark.parametrize("seed", range(5))
def test_no_tracklet_has_two_boxes_in_a_frame_and_every_strong_box_has_one(seed):
    random = np.random.default_rng(seed)
    corner = random.uniform(0, 60, (200, 2))
    boxes = Boxes.of(random.integers(1, 31, 200), np.c_[corner, corner + 30], score=random.random(200))
    ids = track(view_of(boxes))
    tracked = list(zip(boxes.frame[ids != NO_ID], ids[ids != NO_ID], strict=True))
    assert len(tracked) == len(set(tracked))
    assert (ids[boxes.score >= 0.5] != NO_ID).all()


def test_outlines_are_trusted_as_far_as_they_are_steady():
    exact = walker(0)
    rough = replace(exact, xyxy=exact.xyxy + np.random.default_rng(0).normal(0, 2, (30, 4)))
    assert outline_noise(view_of(exact)) < 0.02
    assert outline_noise(view_of(rough)) > 0.1


@pytest.mark.parametrize("factor", [0.6, 100])
def test_the_strong_boxes_do_not_depend_on_the_scale_of_scores(factor):
    random = np.random.default_rng(0)
    score = np.r_[random.uniform(0.98, 1, 600), random.uniform(0.3, 0.9, 300)] * factor
    boxes = Boxes.of(1, np.tile([0, 0, 1, 1], (900, 1)), score=score)
    assert np.count_nonzero(score >= strong_score(boxes)) == 600


@pytest.mark.parametrize("spread", [0, 0.04])
def test_a_few_boxes_of_like_scores_are_all_strong(spread):
    for seed in range(20):
        score = np.random.default_rng(seed).normal(0.9, spread, 20)
        assert score.min() >= strong_score(Boxes.of(1, np.tile([0, 0, 1, 1], (20, 1)), score=score))
