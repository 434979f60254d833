"""One-to-one matching."""

import lap
import numpy as np


def assign(cost: np.ndarray, limit: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the cheapest matching in which each pair costs less than `limit`.

    The limit is part of the problem: filtering after the solve would lose matches.
    """
    if not cost.size:
        return np.zeros(0, int), np.zeros(0, int)
    # To pay the limit is to go unmatched. lap's own `cost_limit` pads the matrix, which is far slower.
    columns = lap.lapjv(np.minimum(cost, limit), extend_cost=True, return_cost=False)[0].astype(int)
    rows = ((columns >= 0) & (cost[np.arange(len(cost)), columns] < limit)).nonzero()[0]
    return rows, columns[rows]
