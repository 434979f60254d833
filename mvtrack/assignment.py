"""One-to-one matching."""

import lap
import numpy as np


def assign(cost: np.ndarray, limit: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the cheapest matching in which no pair costs more than `limit`.

    The limit is part of the problem: filtering after the solve would lose matches.
    """
    if not cost.size:
        return np.zeros(0, int), np.zeros(0, int)
    columns = lap.lapjv(cost, extend_cost=True, cost_limit=limit, return_cost=False)[0]
    rows = (columns >= 0).nonzero()[0]
    return rows, columns[rows].astype(int)
