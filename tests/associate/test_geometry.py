"""The default associator, mostly under moving cameras. `tests/calibrate` has the fixed ones."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from mvtrack import api
from mvtrack.simulate.scene import Cast, Recording, drones, plaza, walkers

BRIEF = Recording(seconds=6, fps=10)
LIGHT = Cast(driving=10, parked=10)


def linked(scene, boxes=None, **settings):
    return api.associate(boxes or scene.detections(), linking=api.Linking(fps=scene.fps, **settings))


def cvidf1(scene, result):
    return api.evaluate(scene.truth(), result).overall["cvidf1"]


def shared_ids(result, first, second):
    return set(result.tracks[first].id) & set(result.tracks[second].id)


@pytest.mark.parametrize(
    ("make", "model", "floor"),
    [
        (lambda: walkers(902, recording=BRIEF, kinds=("fixed", "handheld")), "upright", 0.88),
        (lambda: walkers(903, Cast(people=1), Recording(seconds=30), ("fixed", "fixed")), "upright", 0.95),
    ],
    ids=["handheld", "one target"],
)
def test_accuracy_holds_and_views_in_step_get_no_offset(make, model, floor):
    scene = make()
    result = linked(scene)
    assert cvidf1(scene, result) >= floor
    assert {link.model for link in result.links} == {model}
    assert max(abs(link.offset) for link in result.links) <= 1 / scene.fps


def test_a_fixed_camera_is_calibrated_together_with_moving_ones():
    scene = plaza(942)
    result = linked(scene)
    assert cvidf1(scene, result) > 0.9
    assert result.rig.cameras["pole"].K[0, 0] == pytest.approx(scene.cameras["pole"].focal, rel=0.1)
    assert api.evaluate(scene.ground_paths(), result).overall["error"] < 0.2


@pytest.mark.parametrize("kind", ["fixed", "handheld"])
def test_a_late_start_is_found_and_each_view_keeps_its_frame_numbers(kind):
    scene = walkers(906, Cast(people=5), Recording(12, 10, delays={"view2": 2.4}), ("fixed", kind))
    result = linked(scene)
    assert result.links[0].offset == pytest.approx(2.4, abs=0.12)
    assert cvidf1(scene, result) >= 0.85


def test_a_rough_offset_reaches_past_the_search_and_is_part_of_the_answer():
    scene = drones(907, LIGHT, Recording(14, 10, delays={"view2": 8}))
    assert linked(scene, offsets={"view2": 7}, max_offset=2).links[0].offset == pytest.approx(8, abs=0.12)


def test_parked_vehicles_link_and_tell_no_offset():
    (link,) = linked(drones(2, Cast(parked=24), Recording(3, 10))).links
    assert link.linked
    assert link.offset == 0


def test_drones_over_different_places_share_no_id():
    one, other = (drones(seed, LIGHT, Recording(3, 10)) for seed in (910, 911))
    result = linked(one, {"a": one.detections()["view1"], "b": other.detections()["view2"]}, max_offset=1)
    assert not shared_ids(result, "a", "b")
    assert result.links[0].confidence < 0.5
    assert "better than chance" in result.links[0].reason


def test_a_stranger_and_an_empty_view_do_not_disturb_the_rest():
    scene, other = (walkers(seed, Cast(people=5), BRIEF, ("fixed", "fixed")) for seed in (912, 913))
    result = linked(
        scene, scene.detections() | {"far": other.detections()["view1"], "dark": api.Boxes.of([], [])}
    )
    assert [(link.first, link.second) for link in result.links if link.linked] == [("view1", "view2")]
    assert not shared_ids(result, "far", "view1") | shared_ids(result, "far", "view2")
    assert "no target was found in dark" in result.links[-1].reason


def test_views_that_never_run_together_are_told_so():
    scene = drones(900, LIGHT, Recording(1, 10))
    assert "do not overlap in time" in linked(scene, offsets={"view2": 1000}).links[0].reason


def test_another_trackers_swap_is_undone_whatever_the_scale_of_its_scores():
    scene = walkers(915, Cast(people=6), BRIEF, ("fixed", "fixed"))
    boxes = {name: replace(view, score=0.3 * view.score) for name, view in scene.truth().items()}
    view = boxes["view1"]
    boxes["view1"] = view.with_ids(np.where((view.frame > 30) & (view.id <= 2), 3 - view.id, view.id))
    assert cvidf1(scene, linked(scene, boxes)) >= 0.98


def test_memory_does_not_grow_with_the_square_of_a_crowd():
    corner = np.random.default_rng(0).uniform(0, 2000, (600, 2))
    boxes = api.Boxes.of(1, np.c_[corner, corner + 20])
    tracemalloc.start()
    try:
        assert api.associate({"a": boxes, "b": boxes}).links[0].linked
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
