import numpy as np
import pytest

from mvtrack.boxes import Boxes
from mvtrack.classes import CLASSES, UNKNOWN, kind
from mvtrack.tables import Edges, Observation
from mvtrack.track.cluster import cluster
from mvtrack.track.numbering import relabel
from mvtrack.track_index import keep_surest


def views_of(*tracklets):
    """Each tracklet is its view, its first and last frame, and its class."""
    tables = {}
    for number, (view, first, last, label) in enumerate(tracklets):
        frames = np.arange(first, last + 1)
        boxes = Boxes.of(frames, np.tile([0, 0, 9, 9], (len(frames), 1)), number, label=label)
        tables.setdefault(view, []).append(boxes)
    return [
        Observation(
            str(view), (99, 99), 1, np.arange(99) / 30, np.ones(99, bool), Boxes.concatenate(boxes), 0
        )
        for view, boxes in tables.items()
    ]


def edges(*rows):
    return Edges(*map(np.array, zip(*rows, strict=True)))


def test_evidence_adds_up_over_views():
    views = views_of(*[(view, 1, 9, UNKNOWN) for view in "abc"])
    assert len(set(cluster(views, edges((0, 1, 9.0), (1, 2, 3.0), (0, 2, -2.0))))) == 1
    identity = cluster(views, edges((0, 1, 9.0), (1, 2, 3.0), (0, 2, -4.0)))
    assert identity[0] == identity[1] != identity[2]


def test_another_view_heals_a_cut_but_never_joins_neighbours():
    views = views_of(
        ("a", 1, 9, UNKNOWN), ("a", 20, 30, UNKNOWN), ("a", 1, 30, UNKNOWN), ("b", 1, 30, UNKNOWN)
    )
    identity = cluster(views, edges((0, 3, 5.0), (1, 3, 5.0), (2, 3, 4.0)))
    assert identity[0] == identity[1] == identity[3] != identity[2]


@pytest.mark.parametrize("seed", range(10))
def test_no_evidence_joins_a_person_to_a_vehicle_or_a_target_to_its_neighbour(seed):
    random = np.random.default_rng(seed)
    labels = random.choice([UNKNOWN, CLASSES["person"], CLASSES["car"]], 40)
    starts = 1 + 20 * random.integers(4, size=40)
    views = views_of(*zip(random.integers(3, size=40), starts, starts + 19, labels, strict=True))
    identity = cluster(views, Edges(*random.integers(40, size=(2, 300)), random.normal(2, 2, 300)))
    assert len(set(identity)) < 30
    assert all(not {1, -1} <= set(kind(labels[identity == number])) for number in identity)
    assert all(len(keep_surest(relabel(view, identity).boxes)) == len(view.boxes) for view in views)
