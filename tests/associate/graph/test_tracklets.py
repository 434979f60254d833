"""Choosing moments and promoting weak boxes, on made-up tracklets."""

import numpy as np
import pytest

from mvtrack.associate.frame_pairs.moments import LONGEST_WAIT, VOTES, choose_moments
from mvtrack.associate.graph.complement import promote
from mvtrack.boxes import NO_ID, Boxes
from mvtrack.classes import CLASSES
from mvtrack.tables import Edges, Observation

FPS = 20
CAR = np.array([-20, -8, 20, 8])


def view(boxes, frames, start=0.0):
    return Observation(
        "v", (1000, 1000), 1, start + np.arange(frames) / FPS, np.ones(frames, bool), boxes, 0.5
    )


def standing(spans, frames, start=0.0):
    tables = [Boxes.of(span, np.tile(CAR + 50, (len(span), 1)), tracklet) for tracklet, span in spans.items()]
    return view(Boxes.concatenate(tables), frames, start)


def test_long_tracklets_are_sampled_sparingly_and_a_short_one_is_not_missed():
    whole = range(1, 60 * FPS + 1)
    moments = choose_moments(
        [standing({0: whole, 1: range(605, 640)}, len(whole)), standing({2: whole}, len(whole))]
    )
    assert len(moments) <= 60 / LONGEST_WAIT + 2 * VOTES
    assert np.isin(moments[:, 0], range(605, 640)).sum() >= VOTES
    assert (moments[:, 0] == moments[:, 1]).all()


def test_moments_fall_on_shared_keyframes_of_the_shared_clock():
    moments = choose_moments(
        [standing({0: range(1, 99, 2)}, 99), standing({1: range(1, 99, 3)}, 99, start=1.0)]
    )
    together = moments[moments[:, 0] > FPS]
    assert len(together) >= VOTES
    assert (together[:, 0] - together[:, 1] == FPS).all()


def test_views_that_never_show_targets_together_have_no_moment():
    assert not len(choose_moments([standing({0: range(1, 9)}, 99), standing({1: range(50, 99)}, 99)]))
    assert not len(choose_moments([standing({}, 9), standing({}, 9)]))


def promoted(extra_ids, extra_shifts, label="car", partner=()):
    """Seven cars in one view; in another, a quarter turn of six, and more boxes near the seventh."""
    points = np.random.default_rng(0).uniform(100, 900, (7, 2))
    turned = np.c_[1000 - points[:, 1], points[:, 0]]
    turned = np.r_[turned[:6], turned[6] + np.array(extra_shifts)[:, None]]
    labels = [CLASSES["car"]] * 6 + [CLASSES[label]] * len(extra_ids)
    own = Boxes.of(1, np.tile(turned, 2) + CAR[[1, 0, 3, 2]], [*range(10, 16), *extra_ids], label=labels)
    other = Boxes.of(1, np.tile(points, 2) + CAR, np.arange(7), label=CLASSES["car"])
    edges = Edges(
        np.arange(6 + len(partner)), np.array([*range(10, 16), *partner]), np.ones(6 + len(partner))
    )
    found, started = promote(view(own, 1), view(other, 1), edges, 50)
    return found.boxes.id[6:].tolist(), list(zip(started.a, started.b, strict=True))


def test_the_weak_box_that_a_target_lands_on_is_promoted_and_linked():
    assert promoted([NO_ID] * 3, [4, 1, 60]) == ([NO_ID, 50, NO_ID], [(6, 50)])


def test_a_promoted_box_joins_the_tracklet_that_its_source_is_linked_to():
    assert promoted([NO_ID], [1], partner=[30]) == ([30], [])


@pytest.mark.parametrize(("ids", "shifts", "label"), [([NO_ID], [1], "person"), ([NO_ID, 20], [1, 3], "car")])
def test_a_box_of_another_kind_or_a_double_of_a_tracked_one_stays_weak(ids, shifts, label):
    assert promoted(ids, shifts, label) == (ids, [])
