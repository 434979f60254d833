import numpy as np
import pytest
from shapely import LineString, box

from mvtrack.boxes import Boxes
from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.rig import Rig, Scale
from mvtrack.zones.counting import ZoneCounter, count_zones
from mvtrack.zones.events import Crossing, Visit
from mvtrack.zones.shapes import Zone

RIG = Rig(groups={"a": 1, "b": 2}, scales={1: Scale("people"), 2: Scale("people")})
GATE = Zone("gate", LineString([(0, -2), (0, 2)]))
SHOP = Zone("shop", box(0, -2, 3, 2))


def walk(*stops, id=1, start=0, group=1):
    """From each stop (x, or x and y) to the next in a second, at 10 steps a second."""
    stops = np.array([(stop, 0) if np.isscalar(stop) else stop for stop in stops], float)
    steps = np.arange(10 * len(stops) - 9)
    xy = np.column_stack([np.interp(steps / 10, range(len(stops)), axis) for axis in stops.T]).round(3)
    ones, steps = np.ones(len(steps), int), steps + 10 * start
    return GroundPaths(steps + 1, steps / 10, id * ones, ones, xy, 0.0 * ones, ones, group * ones)


def count(zone, *paths):
    return count_zones([zone], [], GroundPaths.concatenate(paths), RIG)


@pytest.mark.parametrize(
    ("stops", "crossings"),
    [
        ([-1, 3], [(0.25, "forward")]),
        ([-1, 1, -3], [(0.5, "forward"), (1.25, "backward")]),
        ([-1, 0.3, -0.3, 0.3, -0.3, 0.9], [(4.25, "forward")]),
        ([-1, 0.3, -0.3, 0.3, -1], []),
        ([-1, 0, 0, -1], []),
        ([1, 0, 0, 1], []),
        ([-0.1, 0.1, -0.1, 0.1], []),
        ([-0.3, 0.1], []),
        ([-0.9, 0.1], [(0.9, "forward")]),
        ([(-1, 3), (1, 3)], []),
        ([(-1, 0), (1, 0), (1, 3), (-1, 3), (-1, 0), (1, 0)], [(0.5, "forward"), (4.5, "forward")]),
    ],
)
def test_a_crossing_counts_once_at_its_time(stops, crossings):
    assert [(round(c.seconds, 6), c.direction) for c in count(GATE, walk(*stops)).crossings] == crossings


def test_a_path_through_the_corner_of_a_line_crosses_once():
    bent = Zone("bent", LineString([(-1, -2), (0, 0), (-1, 2)]))
    assert [c.direction for c in count(bent, walk(-2, 0, 2, 0, -2)).crossings] == ["forward", "backward"]


@pytest.mark.parametrize(
    ("stops", "visits"),
    [
        ([-1, 1, 1, 5], [(0.5, 2.5)]),
        ([1, 2], [(0, 1)]),
        ([-1, 1, -0.2, 1, -1], [(0.5, 3.5)]),
        ([-1, 1, -1, 1], [(0.5, 1.5), (2.5, 3)]),
        ([0.2, *[-0.2] * 7, 0.2], [(0, 0.5), (7.5, 8)]),
        ([-0.2, -0.1], []),
    ],
)
def test_a_visit_lasts_from_edge_to_edge(stops, visits):
    assert [(round(v.entered, 6), round(v.left, 6)) for v in count(SHOP, walk(*stops)).visits] == visits


def test_a_path_is_joined_over_a_short_absence_only():
    assert len(count(GATE, walk(-2, -1), walk(1, 2, start=3)).crossings) == 1
    assert not count(GATE, walk(-2, -1), walk(1, 2, start=30)).crossings
    assert [visit.seconds for visit in count(SHOP, walk(1, 2), walk(1, 2, start=30)).visits] == [1, 1]


def test_a_zone_lies_on_one_groups_ground():
    paths = walk(-1, 1), walk(-1, 1, id=2, group=2)
    assert [c.id for c in count(GATE, *paths).crossings] == [1]
    assert [c.id for c in count(Zone("gate", GATE.shape, group=2), *paths).crossings] == [2]


def test_in_a_picture_forward_is_to_the_right_as_it_is_seen():
    counter = ZoneCounter([Zone("door", LineString([(100, 200), (100, 0)]), view="a")])
    boxes = Boxes.of([1, 2], [[40, 50, 60, 100], [140, 50, 160, 100]], id=4)
    events = counter.update(np.inf, GroundPaths.empty(), Rig(), {"a": (boxes, np.array([0.0, 1]))})
    assert events == [Crossing("door", 4, -1, 0.5, "forward")]


def test_a_merged_identity_carries_on_its_visit():
    counter = ZoneCounter([SHOP])
    assert counter.update(1, walk(1, 2, id=9), RIG, {}) == [Visit("shop", 9, 1, 0)]
    counter.merge(3, 9)
    assert counter.update(2, walk(2, 4, id=3, start=1), RIG, {}) == [Visit("shop", 3, 1, 0, 1.5)]


@pytest.mark.parametrize("seed", range(3))
def test_step_by_step_gives_what_the_whole_clip_gives(seed):
    random = np.random.default_rng(seed)
    walks = [
        walk(*random.normal(0, 1, (5, 2)), id=k % 4 + 1, start=k // 4 * (6 + k % 4 * 2)) for k in range(8)
    ]
    paths, counter, events = GroundPaths.concatenate(walks), ZoneCounter([GATE, SHOP]), []
    for step in range(paths.frame.max()):
        events += counter.update(step / 10, paths[paths.frame == step + 1], RIG, {})
    events += counter.update(np.inf, GroundPaths.empty(), RIG, {})
    whole = count_zones([GATE, SHOP], [], paths, RIG)
    begun = [Visit(v.zone, v.id, v.label, v.entered) for v in whole.visits]
    assert whole.visits and whole.crossings
    assert sorted(events, key=repr) == sorted([*whole.visits, *whole.crossings, *begun], key=repr)
