import numpy as np
import pytest

from mvtrack.step_tree import StepTree


@pytest.mark.parametrize("seed", range(5))
def test_neighbours_are_the_nearest_of_their_own_step_or_none(seed):
    random = np.random.default_rng(seed)
    points, step = random.normal(size=(30, 2)) * 1000, 3_000_000 + random.integers(12, size=30)
    wanted, at = random.normal(size=(40, 2)) * 1000, 3_000_000 + random.integers(-1, 13, size=40)
    distance, rows = StepTree(points, step).query(wanted, at, 2)
    true = np.where(at[:, None] == step, np.linalg.norm(wanted[:, None] - points, axis=2), np.inf)
    assert distance == pytest.approx(np.sort(true)[:, :2])
    assert (rows == np.where(np.isinf(distance), -1, np.argsort(true)[:, :2])).all()
