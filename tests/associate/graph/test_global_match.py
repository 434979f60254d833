"""The global match and the evidence drawn from it, on made-up boxes without pixels."""

from dataclasses import replace

import numpy as np
import pytest

from mvtrack.associate.frame_pairs.explanation import (
    IMPOSSIBLE,
    Explanation,
    FramePair,
    FrameTargets,
    TwoWayMap,
    explain,
)
from mvtrack.associate.frame_pairs.frame_match import match_frames, measure_margins
from mvtrack.associate.frame_pairs.global_match import HOMOGRAPHY, match_globally
from mvtrack.associate.frame_pairs.tally import WINDOW, Tally
from mvtrack.geometry.homography import project

SIZE = (1000, 1000)
TILTED = np.array([[0.0, -0.9, 950], [1.0, 0.1, 0], [2e-4, 1e-4, 1]])


def boxes(points, sides=20.0):
    half = np.broadcast_to(sides, len(points))[:, None] / 2
    return np.hstack([points - half, points + half])


def frame_pair(points, seeds, rng, alike=0.0, others=None):
    """Box k of the first view is box k of the second, unless the second shows `others`."""
    mapped, growth = project(TILTED, points)
    second = (
        boxes(mapped + rng.normal(0, 1.5, mapped.shape), 20 * growth) if others is None else boxes(others)
    )
    likeness = alike * (2 * np.eye(len(points)) - 1)
    return FramePair(
        FrameTargets(boxes(points), SIZE), FrameTargets(second, SIZE), likeness, tuple(np.array(seeds))
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_few_right_matches_among_wrong_ones_grow_to_all(seed):
    rng = np.random.default_rng(seed)
    seeds = np.arange(12), np.r_[np.arange(6), np.roll(np.arange(6, 12), 1)]
    cells = np.c_[np.divmod(rng.permutation(100)[:30], 10)]
    [found] = match_frames([frame_pair(50 + 90 * cells + rng.uniform(0, 60, cells.shape), seeds, rng)])
    assert found.mapped
    assert found.matches[0].tolist() == found.matches[1].tolist() == list(range(30))


@pytest.mark.parametrize("seed", range(5))
def test_look_alikes_match_although_the_whole_local_match_is_wrong(seed):
    rng = np.random.default_rng(seed)
    pair = frame_pair(rng.uniform(50, 950, (16, 2)), (np.arange(16), np.roll(np.arange(16), 4)), rng)
    model = np.arange(16) % 4
    [found] = match_frames([replace(pair, alike=np.where(model[:, None] == model, 1.0, -3.0))])
    assert found.matches[0].tolist() == found.matches[1].tolist() == list(range(16))


@pytest.mark.parametrize("count", [1, 2, 4, 8, 30, 100])
def test_unrelated_layouts_get_no_map(count):
    rng = np.random.default_rng(count)
    for _ in range(8):
        points, others = rng.uniform(50, 950, (2, count, 2))
        assert not match_frames([frame_pair(points, [np.arange(count)] * 2, rng, others=others)])[0].mapped


def test_targets_in_single_file_match_with_help_from_their_appearance():
    rng = np.random.default_rng(0)
    points = np.c_[np.cumsum(rng.uniform(30, 90, 12)), np.full(12, 500.0)]
    [found] = match_frames([frame_pair(points, [np.arange(0, 12, 2)] * 2, rng, alike=2.0)])
    assert found.mapped
    assert found.matches[0].tolist() == found.matches[1].tolist() == list(range(12))


def test_unrelated_roads_get_no_map():
    rng = np.random.default_rng(0)
    for _ in range(30):
        points, others = (np.c_[np.cumsum(rng.uniform(30, 90, 12)), rng.normal(500, 1.5, 12)] for _ in "ab")
        assert not match_frames([frame_pair(points, [np.arange(12)] * 2, rng, others=others)])[0].mapped


def test_mirroring_and_collinear_maps_are_refused():
    points = np.random.default_rng(0).uniform(50, 950, (10, 2))
    assert HOMOGRAPHY.fit_boxes(boxes(points), boxes(points[:, ::-1])) is None
    assert HOMOGRAPHY.fit_boxes(boxes(points[:, [0, 0]]), boxes(points[:, [0, 0]])) is None


def test_only_matches_made_both_ways_and_of_one_kind_are_kept():
    layout = FrameTargets(boxes(np.array([[100.0, 100], [700, 100]])), SIZE)
    shift = np.array([[1.0, 0, -600], [0, 1, 0], [0, 0, 1]])
    pair = FramePair(layout, layout, np.diag([0, IMPOSSIBLE]), (np.arange(2), np.arange(2)))
    assert np.array(explain(TwoWayMap(np.eye(3), np.eye(3)), pair).matches).tolist() == [[0], [0]]
    assert not len(explain(TwoWayMap(np.eye(3), shift), pair).matches[0])


def test_under_four_matches_appearance_decides():
    rng = np.random.default_rng(0)
    pair = frame_pair(rng.uniform(50, 950, (3, 2)), [np.arange(3)] * 2, rng, alike=3.0)
    assert match_globally([pair]) is None
    link, edges = closed([pair])
    assert (link.linked, link.model) == (True, "appearance")
    assert (edges.b - edges.a).tolist() == [100] * 3
    assert (edges.log_odds > 0).all()


def test_a_match_is_as_sure_as_its_lead_over_the_next_best_reading():
    gain = np.array([[5.0, 4, -9, -9], [4.5, 5, -9, -9], [-9, -9, 6, 2]])
    assert measure_margins(Explanation((np.arange(3), np.arange(3)), gain, np.zeros(3))).tolist() == [
        1.5,
        1.5,
        4,
    ]


def closed(pairs):
    tally = Tally()
    for pair in pairs:
        tally.add(pair, np.arange(len(pair.alike)), 100 + np.arange(len(pair.alike)))
        assert len(tally.waiting) < 2 * WINDOW
    return tally.close("a", "b", 0.0)


def test_fixed_cameras_link_through_two_targets_and_outvote_wrong_local_matches():
    rng = np.random.default_rng(0)
    seeds = [([0, 1], [1, 0] if moment % 4 == 0 else [0, 1]) for moment in range(2 * WINDOW + 1)]
    link, edges = closed([frame_pair(rng.uniform(50, 950, (2, 2)), own, rng) for own in seeds])
    assert (link.linked, link.model) == (True, "homography")
    assert (edges.b - edges.a)[edges.log_odds > 0].tolist() == [100, 100]


def test_a_lucky_fit_of_parked_cars_does_not_add_up_over_time():
    rng = np.random.default_rng(0)
    points, others = rng.uniform(50, 950, (2, 8, 2))
    others[:4] = project(TILTED, points[:4])[0]
    link, edges = closed([frame_pair(points, [np.arange(4)] * 2, rng, others=others)] * 20)
    assert not link.linked
    assert "beyond chance" in link.reason
    assert not len(edges.a)
