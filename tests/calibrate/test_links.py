"""Which fixed cameras link, on what clock, and what the others are told."""

from dataclasses import replace

import numpy as np
import pytest

from mvtrack import api
from mvtrack.simulate.scene import CASES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def scores(scene, result, **options):
    return api.evaluate(scene.truth(), result, **options).overall


def count(views):
    return len(np.unique(np.concatenate([boxes.id for boxes in views.values()])))


def test_a_walkway_filmed_on_two_days_is_refused(link):
    result = link(CASES["other-day"](930))
    assert not set(result.tracks["a"].id) & set(result.tracks["b"].id)
    assert "--points" in result.links[0].reason
    assert not any(api.RECOVERED_SCORE in boxes.score for boxes in result.tracks.values())
    assert result.rig.groups["a"] != result.rig.groups["b"]


@pytest.mark.parametrize(("kind", "seed", "seconds"), [("queue", 2008, 40), ("car-park", 931, 6)])
def test_targets_that_match_in_several_ways_are_refused_as_ambiguous(link, kind, seed, seconds):
    (pair,) = link(CASES[kind](seed, seconds=seconds)).links
    assert not pair.linked
    assert "more than one way" in pair.reason
    assert "--points" in pair.reason


@pytest.mark.parametrize(("kind", "seconds"), [("two-way", 40), ("spectators", 12)])
def test_ordinary_installations_link_with_no_offset_and_a_true_head_count(link, kind, seconds):
    scene = CASES[kind](932, seconds=seconds)
    result = link(scene)
    assert result.links[0].linked
    assert result.links[0].offset == 0
    assert scores(scene, result)["cvidf1"] > 0.9
    assert count(result.tracks) == pytest.approx(count(scene.truth()), rel=0.2)


def test_a_recorder_that_loses_seconds_is_followed_across_the_gap(link):
    scene = CASES["lost-seconds"](933, seconds=24)
    result = link(scene)
    assert result.links[0].offset == pytest.approx(0, abs=0.1)
    assert np.quantile(np.abs(result.views[1].times - scene.times("b")), 0.95) < 0.15
    assert scores(scene, result)["cvidf1"] > 0.9


def test_a_low_rate_that_is_not_stated_is_noticed(link, caplog):
    scene = replace(CASES["five-minutes"](934, seconds=40), fps=2, frames=80)
    result = link(scene, fps=None)
    assert "fps is assumed" in caplog.text
    assert 1 / result.views[0].seconds_per_frame == pytest.approx(2, abs=1.01)
    assert scores(scene, result)["mda"] > 0.8


def test_a_rate_that_the_movement_allows_is_left_alone(square, link, caplog):
    scene = replace(square, fps=25)
    result = link(scene, {"view1": scene.detections()["view1"]}, fps=None)
    assert "fps is assumed" not in caplog.text
    assert result.views[0].seconds_per_frame == pytest.approx(1 / 30)


def test_views_at_different_rates_link(square, link):
    slow = replace(square, fps=4, frames=40)
    boxes = {"view1": slow.detections()["view1"], "view2": square.detections()["view2"]}
    result = link(square, boxes, fps={"view1": 4, "view2": 10})
    assert result.links[0].offset == 0
    assert count(result.tracks) == 6
    assert np.median(result.ground.views) == 2


def test_the_order_and_names_of_views_and_the_order_of_rows_change_nothing(square, link):
    rng, scene = np.random.default_rng(1), replace(square, frames=60)
    boxes, names = scene.detections(), dict(zip(rng.permutation([*scene.cameras]), "zay", strict=True))
    shuffled = {
        new: boxes[old][np.lexsort([rng.random(len(boxes[old])), boxes[old].frame])]
        for old, new in names.items()
    }
    one = link(scene)
    other = link(replace(scene, cameras={new: scene.cameras[old] for old, new in names.items()}), shuffled)
    renamed = {str(old): other.tracks[new] for old, new in names.items()}
    assert all(pair.linked for pair in one.links)
    assert api.evaluate(one.tracks, renamed).overall["cvidf1"] > 0.999
    assert np.sort(other.ground.speed) == pytest.approx(np.sort(one.ground.speed), abs=0.02)
