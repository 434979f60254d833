"""What happens after linking: gaps, recovery, clutter and re-entry."""

from dataclasses import replace

import numpy as np
import pytest

from mvtrack import api, pipeline
from mvtrack.boxes import FILLED_SCORE, NO_ID, RECOVERED_SCORE, Boxes, iou
from mvtrack.calibrate.moving.pair_maps import complete_maps
from mvtrack.finish.hidden import drop_hidden
from mvtrack.finish.interpolate import extend_ends, fill_gaps
from mvtrack.finish.reproject import recover
from mvtrack.geometry.rig import Rig
from mvtrack.simulate.scene import Cast, walkers
from mvtrack.tables import Observation, PairLink
from mvtrack.track.stitching import score_continuations

FRAMES = np.arange(1, 301)


def walker(frames, top=100, **columns):
    x = 2.0 * frames
    return Boxes.of(frames, np.c_[x, 0 * x + top, x + 20, 0 * x + top + 50], **columns)


def test_a_short_gap_is_filled_and_marked_unless_filling_is_off():
    boxes = {"a": walker(np.r_[1:20, 24:40])}
    tracks = api.associate(boxes).tracks["a"]
    assert list(tracks.frame[tracks.score == FILLED_SCORE]) == [20, 21, 22, 23]
    assert tracks.xyxy == pytest.approx(walker(np.arange(1, 40)).xyxy)
    assert len(api.associate(boxes, linking=api.Linking(fill=False)).tracks["a"]) == len(boxes["a"])


def test_a_target_hidden_from_one_view_is_restored_from_another():
    scene = walkers(920, Cast(people=6), kinds=("fixed", "fixed"))
    truth = scene.truth()
    hidden = (truth["view1"].id == 3) & (abs(truth["view1"].frame - 75) < 20)
    boxes = {"view1": truth["view1"][~hidden].with_ids(NO_ID), "view2": truth["view2"].with_ids(NO_ID)}
    tracks = api.associate(boxes, linking=api.Linking(fps=scene.fps)).tracks["view1"]
    restored, lost = tracks[tracks.score == RECOVERED_SCORE], truth["view1"][hidden]
    assert 0.85 * len(lost) < len(restored) <= len(lost)  # it passes behind someone
    assert (iou(restored.xyxy, lost.xyxy[lost.frame.searchsorted(restored.frame)]) > 0.5).mean() > 0.9


def test_a_detectors_repeats_and_strays_go_but_labels_stay():
    body, stray = walker(FRAMES, score=np.linspace(0.9, 0.91, 300)), walker(FRAMES[50:51], 300, score=0.9)
    torso = replace(body, xyxy=body.xyxy - [0, 0, 0, 25])[100:120]
    tracks = api.associate({"a": Boxes.concatenate([body, torso, stray])}).tracks["a"]
    assert tracks.xyxy == pytest.approx(body.xyxy)
    labels = replace(Boxes.concatenate([body, stray]), score=np.ones(301))
    assert len(api.associate({"a": labels}).tracks["a"]) == 301


@pytest.mark.parametrize(("comes_back_as", "identities"), [(0, 4), (4, 5)])
def test_a_target_that_returns_keeps_its_id_and_a_newcomer_gets_its_own(comes_back_as, identities):
    random = np.random.default_rng(0)
    clothes = random.normal(size=(5, 32))

    def dressed(frames, top, outfit):
        return walker(frames, top, descriptor=clothes[outfit] + random.normal(0, 0.3, (len(frames), 32)))

    stayers = [dressed(FRAMES, 100 * k, k) for k in (1, 2, 3)]
    boxes = Boxes.concatenate(
        [*stayers, dressed(FRAMES[:80], 0, 0), dressed(FRAMES[220:], 400, comes_back_as)]
    )
    [view] = pipeline.observe_boxes({"a": boxes})
    assert len(set(pipeline.link([view.with_boxes(boxes)]).tracks["a"].id)) == identities


def test_a_child_in_front_of_an_adult_stays_in_a_lone_views_labels():
    adult = walker(FRAMES[:100])
    child = replace(adult, xyxy=adult.xyxy + np.array([4, 20, -4, 0]))[:90]
    assert len(api.associate({"a": Boxes.concatenate([adult, child])}).tracks["a"]) == 190


def test_a_view_that_has_ended_confirms_nothing():
    gapped = Observation("a", (640, 480), 1, FRAMES / 30, FRAMES > 0, walker(np.r_[1:251, 270:301], id=1), 0)
    ended = Observation(
        "b", (640, 480), 1, FRAMES[:100] / 30, FRAMES[:100] > 0, walker(FRAMES[:100], id=1), 0
    )
    assert len(fill_gaps(gapped, [gapped, ended]).boxes) == 281
    assert (
        len(fill_gaps(gapped, [gapped, replace(gapped, name="b", boxes=walker(FRAMES, id=1))]).boxes) == 300
    )


def test_one_detection_a_second_is_tracked():
    frames = np.arange(1, 500, 25)
    boxes = Boxes.of(frames, np.tile([100, 100, 120, 160], (20, 1)), score=0.9 + frames % 2 / 100)
    tracks = api.associate({"a": boxes}, linking=api.Linking(fps=25)).tracks["a"]
    assert (len(tracks), set(tracks.id)) == (476, {1})


def test_a_target_that_scores_a_little_lower_is_kept_unless_the_user_says_otherwise():
    boxes = {
        "a": Boxes.concatenate([walker(FRAMES[:60], 70 * k, score=0.9 if k else 0.85) for k in range(6)])
    }
    assert len(set(api.associate(boxes).tracks["a"].id)) == 6
    assert len(set(api.associate(boxes, min_score=0.88).tracks["a"].id)) == 5


def test_shattered_tracklets_are_compared_with_their_neighbours_only():
    random = np.random.default_rng(0)
    corner = random.uniform(0, 2000, (3000, 2))
    boxes = Boxes.of(np.arange(3000) // 50 + 1, np.c_[corner, corner + 20], np.arange(3000))
    assert (
        len(score_continuations(Observation("a", (2000, 2000), 1, FRAMES / 30, FRAMES > 0, boxes, 0)).a)
        < 100_000
    )


def test_a_track_reaches_halfway_to_the_keyframes_that_do_not_show_it():
    view = Observation("a", (640, 480), 1, FRAMES / 30, FRAMES % 8 == 1, walker(FRAMES[16:41], id=1), 0)
    assert extend_ends(view).boxes.xyxy == pytest.approx(walker(np.arange(14, 45)).xyxy)
    assert len(extend_ends(replace(view, examined=FRAMES > 0)).boxes) == 25


def passing(behind, missed):
    """A view in which a walker's boxes are filled in for the `missed` frames, `behind` one who stands."""
    score = np.where(np.isin(FRAMES, missed), FILLED_SCORE, 1.0)
    boxes = Boxes.concatenate([walker(FRAMES, id=1, score=score), Boxes.of(FRAMES, [behind] * 300, 2)])
    return Observation("a", (640, 480), 1, FRAMES / 30, FRAMES > 0, boxes, 0)


def test_no_inferred_box_lands_on_another_target():
    boxes = drop_hidden(passing([200, 100, 220, 151], range(90, 111)), labelled=False).boxes
    assert list(boxes.frame[boxes.inferred]) == [*range(90, 97), *range(104, 111)]


@pytest.mark.parametrize(
    ("labelled", "missed", "kept"), [(False, range(90, 110), 20), (True, range(90, 110), 0), (True, [99], 1)]
)
def test_a_target_that_labels_leave_out_while_it_is_hidden_stays_out(labelled, missed, kept):
    assert drop_hidden(passing([170, 50, 250, 250], missed), labelled).boxes.inferred.sum() == kept


def test_a_target_that_two_views_give_different_ids_is_not_doubled():
    corner = np.random.default_rng(0).permutation(100)[:12, None] // [1, 10] % 10 * 60.0
    xyxy, ids = np.c_[corner, corner + 30], np.arange(12)
    views = [
        Observation(name, (640, 640), 1, np.zeros(1), np.ones(1, bool), Boxes.of(1, xyxy, ids), 0)
        for name in "ab"
    ]
    shifted = xyxy + 9 * (ids == 11)[:, None] * [1, 0, 1, 0]
    views[1] = views[1].with_boxes(Boxes.of(1, shifted, ids + (ids == 11)))
    links, spare = [PairLink("a", "b", True, 1.0, "above")], [Boxes.of([], [])] * 2
    assert [len(view.boxes) for view in recover(views, links, complete_maps(views, links, Rig()), spare)] == [
        12,
        12,
    ]
    views[1] = views[1].with_boxes(views[1].boxes[:11])
    assert [len(view.boxes) for view in recover(views, links, complete_maps(views, links, Rig()), spare)] == [
        12,
        12,
    ]


def test_supplied_tracks_with_different_ids_are_not_merged_on_motion_alone():
    boxes = Boxes.concatenate([walker(FRAMES[:100], id=1), walker(FRAMES[103:], id=2)])
    assert len(set(api.associate({"a": boxes}).tracks["a"].id)) == 2
    assert len(set(api.associate({"a": boxes.with_ids(NO_ID)}).tracks["a"].id)) == 1


@pytest.mark.parametrize("wait", [6, 20])
def test_a_car_that_leaves_does_not_hand_its_id_to_one_that_enters_there(wait):
    frames, left = np.arange(1, 41), np.linspace(200, 590, 40)
    leaving = np.c_[left, 0 * left + 200, left + 80, 0 * left + 240].clip(0, 640)
    boxes = Boxes.of(
        np.r_[frames, frames + 40 + wait], np.r_[leaving, leaving[::-1] + np.array([0, 25, 0, 25])]
    )
    tracks = api.associate({"a": boxes}, linking=api.Linking(fps=10, size=(640, 480))).tracks["a"]
    assert list(np.bincount(tracks.id)) == [0, 40, 40]
