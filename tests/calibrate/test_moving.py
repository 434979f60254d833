"""The maps between moving cameras: what draws targets in, and what keeps strangers apart."""

from dataclasses import replace

import numpy as np
import pytest

from mvtrack.calibrate.moving.candidates import Candidates, rows_of
from mvtrack.calibrate.moving.link_decision import LinkScore
from mvtrack.calibrate.moving.pairing import Pairing
from mvtrack.calibrate.moving.samples import Pair, Trajectories
from mvtrack.geometry.ground_plane import is_eye_level
from mvtrack.pipeline import observe_boxes
from mvtrack.settings import Linking
from mvtrack.simulate.scene import Cast, Recording, drones, walkers


def trajectories(first, second):
    """Of true boxes, whose ids serve as tracklets."""
    views = observe_boxes({"a": first, "b": second}, linking=Linking(fps=10))
    return [Trajectories.of(view, is_eye_level(view)) for view in views]


def strangers(seed, people, seconds=8):
    scenes = (walkers(seed + k, Cast(people=people), Recording(seconds, 10), ("handheld",)) for k in (0, 100))
    return trajectories(*(scene.truth()["view1"] for scene in scenes))


@pytest.fixture(scope="module")
def traffic():
    return drones(5, Cast(driving=10, parked=20), Recording(3, 10)).truth()


def from_true_ids(first, second):
    pair = Pair.of(*trajectories(first, second), 0.0, 0.2)
    return Pairing.from_matches(pair, *rows_of(pair, pair.a.tracklet, pair.b.tracklet), None)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_drifting_map_that_follows_two_strangers_is_no_link(seed):
    assert not Pairing.search(*strangers(seed, 2), 0.0).score.linked


def test_an_offset_is_charged_for_the_search_that_found_it(traffic):
    found = from_true_ids(traffic["view1"], traffic["view2"])
    late = LinkScore.of(replace(found.candidates, pair=replace(found.pair, offset=1.0)))
    assert late.log_likelihood_ratio < found.score.log_likelihood_ratio


def test_a_map_that_fits_a_part_of_the_ground_draws_in_the_rest(traffic):
    right = from_true_ids(traffic["view1"], traffic["view2"]).candidates
    stretched = replace(right.fit, maps=right.fit.maps * [1.25, 1.25, 1, 1.25, 1.25, 1, 1, 1])
    partial = Candidates.of(right.pair, stretched)
    found = Pairing(partial, LinkScore.of(partial))
    assert found.score.share < 0.6
    assert found.widen().score.share > 0.95


def test_two_leftovers_near_each_other_are_one_where_all_others_match(traffic):
    first, second = traffic["view1"], traffic["view2"]
    car = np.intersect1d(first.id, second.id)[0]
    found = from_true_ids(
        first, replace(second, xyxy=second.xyxy + np.outer(second.id == car, [36, 0, 36, 0]))
    )
    before, after = (
        edges.log_odds[(edges.a == car) & (edges.b == car)].item()
        for edges in (found.candidates.edges, found.candidates.calibrate().edges)
    )
    assert before < 2 and after > 10
