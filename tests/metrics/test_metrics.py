import csv
from itertools import combinations
from math import isnan
from pathlib import Path

import motmetrics
import numpy as np
import pytest

from mvtrack.boxes import Boxes, iou
from mvtrack.errors import InputError
from mvtrack.evaluation import evaluate
from mvtrack.metrics import overlaps, score_scene
from mvtrack.metrics.overlaps import Overlaps


def at(*rows):
    """Boxes from (frame, id, left)."""
    frame, ids, left = np.array(rows).reshape(-1, 3).T
    return Boxes.of(frame, np.column_stack([left, 0 * left, left + 10, 0 * left + 10]), ids)


def random_view(rng, spacing):
    """Six targets, and a tracker that misses some, invents some and often changes its IDs."""
    truth, result, names = [], [], np.arange(9)
    for frame in range(1, 26):
        names = rng.permutation(9) if rng.random() < 0.15 else names
        left = np.arange(9) * spacing + rng.normal(0, 1, 9)
        truth += [(frame, k, left[k]) for k in range(6) if rng.random() < 0.8]
        result += [(frame, names[k], left[k] + rng.normal(0, 2)) for k in range(9) if rng.random() < 0.8]
    return at(*truth), at(*result)


def by_motmetrics(truth, result, **options):
    events = motmetrics.MOTAccumulator(**options)
    for frame in np.union1d(truth.frame, result.frame).tolist():
        a, b = truth.rows(frame), result.rows(frame)
        distance = 1 - iou(truth.xyxy[a, None], result.xyxy[b])
        events.update(truth.id[a], result.id[b], np.where(distance <= 0.5, distance, np.nan), frame)
    names = ["mota", "num_switches", "precision", "recall", "idf1", "idp", "idr"]
    return motmetrics.metrics.create().compute(events, metrics=names, return_dataframe=False)


def test_the_published_trackers_score_as_in_outside_tools(shared):
    with (shared / "expected" / "peer-scores.csv").open() as file:
        for row in csv.DictReader(file):
            scene = next(shared.glob(f"data/boxes/*/{row.pop('scene')}"))
            scores = evaluate(scene / "gt", scene / "peer").overall
            expected = {name: float(value) for name, value in row.items()}
            assert {name: scores[name] for name in row} == pytest.approx(expected, abs=1e-4), scene.name


@pytest.mark.parametrize(
    ("sequence", "expected"),
    [
        ("TUD-Campus", [0.391397, 0.526462, 0.557659, 7]),
        ("TUD-Stadtmitte", [0.397849, 0.564014, 0.644619, 7]),
    ],
)
def test_tud_scores_as_in_trackeval(sequence, expected):
    folder = Path(motmetrics.__file__).parent / "data" / sequence
    scores = evaluate(folder / "gt.txt", folder / "test.txt").overall
    assert [scores[name] for name in ("hota", "mota", "idf1", "switches")] == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize("seed", range(6))
def test_clear_and_identity_equal_motmetrics(seed, monkeypatch):
    """Targets stand apart here: in a crowd, motmetrics keeps pairs across gaps and TrackEval does not."""
    rng = np.random.default_rng(seed)
    monkeypatch.setattr("mvtrack.metrics.identity.DENSE_IDS", 1000 * (seed % 2))
    truth, result = zip(*(random_view(rng, spacing=30) for _ in "abc"), strict=True)
    scores = score_scene(dict(zip("abc", truth, strict=True)), dict(zip("abc", result, strict=True)))
    expected = by_motmetrics(truth[0], result[0])
    expected["switches"] = expected["num_switches"]
    for name in ("mota", "switches", "precision", "recall", "idf1"):
        assert scores.views["a"][name] == pytest.approx(expected[name])

    def interleaved(views):
        return Boxes.concatenate([Boxes.of(v.frame * 3 + k, v.xyxy, v.id) for k, v in enumerate(views)])

    expected = by_motmetrics(interleaved(truth), interleaved(result), max_switch_time=1)
    for ours, theirs in {"cvma": "mota", "cvidf1": "idf1", "cvidp": "idp", "cvidr": "idr"}.items():
        assert scores.overall[ours] == pytest.approx(expected[theirs])


@pytest.mark.parametrize("seed", range(3))
def test_in_a_crowd_idf1_equals_motmetrics_and_row_order_does_not_matter(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    truth, result = random_view(rng, spacing=3)
    scores = score_scene({"a": truth}, {"a": result}).views["a"]
    assert scores["idf1"] == pytest.approx(by_motmetrics(truth, result)["idf1"])
    monkeypatch.setattr(overlaps, "CHUNK", 7)
    shuffled = result[np.lexsort((rng.random(len(result)), result.frame))]
    again = score_scene({"a": truth}, {"a": shuffled.with_ids(10**14 - shuffled.id)}).views["a"]
    assert again == pytest.approx(scores)


@pytest.mark.parametrize("seed", range(3))
def test_mda_equals_its_definition(seed):
    rng = np.random.default_rng(seed)
    views = {name: random_view(rng, spacing=30) for name in "abc"}

    def in_frame(view, frame):
        truth, result = (boxes[boxes.rows(frame)] for boxes in view)
        rows, columns = np.nonzero(iou(truth.xyxy[:, None], result.xyxy) >= 0.5)
        return set(truth.id), set(result.id), set(zip(truth.id[rows], result.id[columns], strict=True))

    terms = []
    for frame in range(1, 26):
        for a, b in combinations([in_frame(view, frame) for view in views.values()], 2):
            true, reported, right = (len(a[k] & b[k]) for k in range(3))
            whole = true + (reported - right) + (true - right)
            terms += [(right / whole, (true - right) / whole)] if whole else []
    scores = score_scene(*({name: view[k] for name, view in views.items()} for k in (0, 1))).overall
    assert [scores["mda"], scores["mdma"]] == pytest.approx(np.mean(terms, axis=0))


def test_a_pair_is_kept_from_the_frame_before_although_another_box_is_closer():
    truth, result = at((1, 1, 0), (2, 1, 0)), at((1, 5, 0), (2, 5, 3), (2, 6, 0))
    scores = score_scene({"a": truth}, {"a": result}).overall
    assert (scores["switches"], scores["mota"], scores["cvma"]) == (0, 0.5, 0.5)


def test_cvma_counts_a_switch_only_from_the_step_just_before():
    truth = {"a": at((1, 1, 0), (5, 1, 0)), "b": at((1, 1, 0))}
    result = {"a": at((1, 7, 0), (5, 9, 0)), "b": at((1, 8, 0))}
    assert score_scene(truth, result).overall["cvma"] == pytest.approx(1 - 1 / 3)


def test_views_with_nothing_in_them():
    one, none = at((1, 1, 0)), at()
    scores = score_scene({"a": one, "b": one, "c": none}, {"a": one, "b": none, "c": none})
    assert [scores.overall[name] for name in ("hota", "cvma", "mda", "mdma")] == [0.5, 0.5, 0, 0.5]
    assert isnan(scores.views["c"]["mota"]) and isnan(scores.views["b"]["precision"])


def test_a_repeated_id_never_lifts_a_score_above_1():
    twice = at((1, 1, 0), (1, 1, 1))
    assert max(score_scene({"a": twice, "b": twice}, {"a": twice, "b": twice}).overall.values()) <= 1


def test_heaps_of_boxes_are_refused(monkeypatch):
    monkeypatch.setattr(overlaps, "MAX_BOXES_PER_FRAME", 10)
    heap = at(*[(1, k, 0) for k in range(300)])
    with pytest.raises(InputError, match="heaps"):
        Overlaps.of(heap, heap)
