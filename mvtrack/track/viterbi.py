"""Where a sequence changes its state."""

import numpy as np


def best_columns(table: np.ndarray, cost: float) -> np.ndarray:
    """For each row, its column on the path with the highest sum, when each change of column has a cost."""
    total, sources, each = np.zeros(table.shape[1]), [], np.arange(table.shape[1])
    for row in table:
        leader = total.argmax()
        sources.append(np.where(total < total[leader] - cost, leader, each))
        total = np.maximum(total, total[leader] - cost) + row
    columns = np.full(len(table), total.argmax())
    for k in range(len(table) - 1, 0, -1):
        columns[k - 1] = sources[k][columns[k]]
    return columns
