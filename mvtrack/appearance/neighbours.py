"""Each vector's nearest neighbours, approximately, in a time that grows as N log N."""

import numpy as np

TREES = 6
LEAF = 1000  # vectors that are all compared with each other
NEIGHBOURS = 3


def find_neighbours(vectors: np.ndarray) -> np.ndarray:
    """(2, P) the rows of unit vectors, and of those with the highest cosines. A pair may come repeatedly.

    Random planes halve the vectors until few are left. Two that are alike are seldom parted in every tree.
    """
    random, pairs = np.random.default_rng(0), [np.zeros((2, 0), int)]
    pending = [np.arange(len(vectors))] * (TREES if len(vectors) > LEAF else 1)
    while pending:
        rows = pending.pop()
        if len(rows) > LEAF:
            one, other = vectors[random.choice(rows, 2, replace=False)]
            pending += np.array_split(rows[np.argsort(vectors[rows] @ (one - other))], 2)
        elif (count := min(NEIGHBOURS, len(rows) - 1)) > 0:
            cosines = vectors[rows] @ vectors[rows].T
            np.fill_diagonal(cosines, -np.inf)
            best = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
            pairs.append(np.array([rows.repeat(count), rows[best].ravel()]))
    return np.hstack(pairs)
