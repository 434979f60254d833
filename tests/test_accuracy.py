"""A quick part of the accuracy benchmark, and that it can fail."""

import numpy as np
import pytest

from benchmarks.accuracy.__main__ import main
from benchmarks.accuracy.bounds import BOUNDS, find_breaches
from benchmarks.accuracy.groups import AVERAGED, make_groups
from benchmarks.accuracy.measures import judge_pairs
from mvtrack.boxes import Boxes


@pytest.mark.parametrize(
    "row",
    [
        "people/mvmhat-5",
        "ground/cmc1",
        "stored/two-way",
        "time/opposite-lane",
        "time/4-s-lost",
        "dropout/mdmt-71",
    ],
)
def test_a_figure_on_real_or_stored_boxes_holds(shared, row):
    assert main([row]) == []


def test_a_figure_out_of_bounds_or_not_a_number_fails():
    row = {"mota": 0.5, "idf1": 1.0, "error": np.nan, "scale error": 0.5}
    breaches = list(find_breaches("ground", {"cmc1": row}))
    assert [line.split(" is ")[0] for line in breaches] == [f"ground/cmc1: {c}" for c in row if c != "idf1"]


def test_every_bound_is_of_a_row_that_exists():
    groups = make_groups(range(1))
    for group, rows in BOUNDS.items():
        assert set(rows) <= {*groups[group], *["mean"] * (group in AVERAGED)}


def test_a_swap_counts_as_wrong_pairs():
    true = Boxes.of([1, 1, 2, 2], [[0, 0, 9, 9], [20, 0, 29, 9]] * 2, [1, 2, 1, 2])
    wrong = judge_pairs({"a": true, "b": true}, {"a": true, "b": true.with_ids([1, 2, 2, 1])})
    assert wrong["a", "b"].tolist() == [False, False, True, True]
