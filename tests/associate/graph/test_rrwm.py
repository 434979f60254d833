import numpy as np
import pytest
import torch

from mvtrack.associate.frame_pairs.explanation import best_matches
from mvtrack.associate.graph.local_match import padded_stack
from mvtrack.associate.graph.rrwm import rrwm

# From pygmtools 0.6.0, `hungarian(rrwm(K))` at its defaults: each row's column, and the walk's largest value.
PYGMTOOLS = {
    (0, 6, 6): ([5, 1, 2, 4, 0, 3], 0.108178),
    (1, 8, 12): ([7, 0, 8, 4, 3, 10, 11, 2], 0.063732),
    (2, 12, 8): ([1, 2, -1, 3, -1, 0, 4, 6, -1, 5, -1, 7], 0.047368),
    (3, 14, 14): ([13, 11, 4, 6, 9, 1, 10, 8, 7, 5, 0, 3, 12, 2], 0.043175),
    (4, 20, 20): ([15, 8, 10, 0, 14, 2, 18, 1, 16, 5, 19, 6, 11, 9, 13, 4, 7, 12, 3, 17], 0.024591),
    (5, 1, 5): ([3], 0.205076),
    (6, 15, 9): ([-1, -1, 1, -1, 2, 5, -1, 3, 8, -1, 6, 7, 4, 0, -1], 0.043897),
}


def problem(seed, rows, columns):
    """Two noisy graphs, the smaller a part of the larger: noisy enough that the solver's details decide.

    In double precision, because some of these walks are so undecided that rounding would steer them.
    """
    rng = np.random.RandomState(seed)
    edges = rng.uniform(size=(max(rows, columns),) * 2)
    a, b = (
        edges[np.ix_(*[rng.permutation(len(edges))[:n]] * 2)] + rng.normal(0, 0.2, (n, n))
        for n in (rows, columns)
    )
    return torch.tensor(np.exp(-((a[:, None, :, None] - b[None, :, None, :]) ** 2) / 0.1))


def assignment(walk):
    columns = np.full(len(walk), -1)
    rows, found = best_matches(walk.cpu().numpy())
    columns[rows] = found
    return columns.tolist()


@pytest.mark.parametrize("case", PYGMTOOLS)
def test_gives_the_assignments_of_pygmtools(case):
    [walk] = rrwm(problem(*case)[None])
    assert (assignment(walk), float(walk.max())) == (
        PYGMTOOLS[case][0],
        pytest.approx(PYGMTOOLS[case][1], rel=1e-4),
    )


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_padded_batch_gives_each_problem_its_own_answer(device):
    problems = [problem(*case).to(device) for case in PYGMTOOLS]
    real = padded_stack([torch.ones_like(one[:, :, 0, 0]) for one in problems])
    for ((_, rows, columns), (expected, _)), walk in zip(
        PYGMTOOLS.items(), rrwm(padded_stack(problems), real), strict=True
    ):
        assert assignment(walk[:rows, :columns]) == expected
        assert float(walk[:rows, :columns].sum()) == pytest.approx(1, abs=1e-4)


def test_graphs_with_nothing_in_common_give_no_nan():
    assert rrwm(torch.zeros(1, 3, 4, 3, 4)).isfinite().all()
