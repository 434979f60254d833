"""The default associator, on the boxes of rendered scenes."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from mvtrack import api
from mvtrack.simulate.scene import Cast, Recording, drones, plaza, walkers


def linked(scene, boxes=None, **settings):
    return api.associate(boxes or scene.detections(), linking=api.Linking(fps=scene.fps, **settings))


def cvidf1(scene, result):
    return api.evaluate(scene.truth(), result).overall["cvidf1"]


def shared_ids(result, first, second):
    return set(result.tracks[first].id) & set(result.tracks[second].id)


@pytest.mark.parametrize(
    ("make", "model", "floor"),
    [
        (lambda: walkers(900), "upright", 0.88),
        (lambda: drones(900), "above", 0.88),
        (lambda: plaza(900), None, 0.84),
        (lambda: walkers(901, recording=Recording(distortion=0.25)), "upright", 0.85),
        (lambda: walkers(902, kinds=("drone", "fixed")), None, 0.88),
        (lambda: walkers(903, Cast(people=1), Recording(seconds=30), ("fixed", "fixed")), "upright", 0.95),
        (lambda: walkers(904, kinds=("fixed",) * 8), "upright", 0.88),
        (lambda: drones(900, recording=Recording(seconds=1 / 15)), "above", 0.88),
    ],
    ids=["walkers", "drones", "plaza", "distorted", "drone and ground", "one target", "8 views", "one frame"],
)
def test_accuracy_holds_and_views_in_step_get_no_offset(make, model, floor):
    scene = make()
    result = linked(scene)
    assert cvidf1(scene, result) >= floor
    assert model is None or {link.model for link in result.links} == {model}
    assert max(abs(link.offset) for link in result.links) <= 1 / scene.fps


@pytest.mark.parametrize(("make", "delay"), [(walkers, 2.4), (drones, 1.05), (drones, 3.3)])
def test_a_late_start_is_found_and_each_view_keeps_its_frame_numbers(make, delay):
    scene = make(906, recording=Recording(seconds=15, delays={"view2": delay}))
    result = linked(scene)
    assert result.links[0].offset == pytest.approx(delay, abs=0.12)
    assert cvidf1(scene, result) >= 0.8


def test_a_late_start_is_found_although_slow_targets_link_without_it():
    scene = walkers(908, Cast(people=4), Recording(seconds=30, delays={"view2": 2.4}), ("fixed", "fixed"))
    # At a third of the rate, they stroll.
    slow = api.Linking(fps=scene.fps / 3, offsets={"view2": 6})
    assert api.associate(scene.truth(), linking=slow).links[0].offset == pytest.approx(7.2, abs=0.15)


def test_a_rough_offset_reaches_past_the_search_and_is_part_of_the_answer():
    scene = drones(907, recording=Recording(seconds=20, delays={"view2": 8}))
    assert linked(scene, offsets={"view2": 7}, max_offset=2).links[0].offset == pytest.approx(8, abs=0.12)
    assert linked(scene, max_offset=0).links[0].offset == 0


def test_parked_vehicles_tell_no_offset():
    assert linked(drones(2, Cast(parked=24))).links[0].offset == 0


@pytest.mark.parametrize("make", [walkers, drones, lambda seed: walkers(seed, Cast(people=seed % 2 * 7 + 1))])
def test_views_of_different_scenes_share_no_id(make):
    one, other = make(910), make(911)
    result = linked(one, {"a": one.detections()["view1"], "b": other.detections()["view2"]})
    assert not shared_ids(result, "a", "b")
    assert result.links[0].confidence < 0.5
    assert "better than chance" in result.links[0].reason


def test_a_stranger_and_an_empty_view_do_not_disturb_the_rest():
    scene = walkers(912, kinds=("fixed", "fixed"))
    boxes = scene.detections() | {"far": walkers(913).detections()["view1"], "dark": api.Boxes.of([], [])}
    result = linked(scene, boxes)
    assert [(link.first, link.second) for link in result.links if link.linked] == [("view1", "view2")]
    assert not shared_ids(result, "far", "view1") | shared_ids(result, "far", "view2")
    assert "no target was found in dark" in result.links[-1].reason


def test_views_that_never_run_together_are_told_so():
    assert "do not overlap in time" in linked(drones(900), offsets={"view2": 1000}).links[0].reason


def test_the_order_of_rows_and_the_scale_of_scores_change_nothing():
    scene = walkers(914, kinds=("fixed", "fixed"))
    other = {
        name: replace(boxes, score=0.6 * boxes.score)[np.lexsort([boxes.score, boxes.frame])]
        for name, boxes in scene.detections().items()
    }
    assert cvidf1(scene, linked(scene, other)) == pytest.approx(cvidf1(scene, linked(scene)), abs=0.002)


def test_another_trackers_swap_is_undone():
    scene = walkers(915, Cast(people=6))
    boxes = scene.truth()
    view = boxes["view1"]
    boxes["view1"] = view.with_ids(np.where((view.frame > 75) & (view.id <= 2), 3 - view.id, view.id))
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
