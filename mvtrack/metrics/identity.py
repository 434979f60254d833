"""The identity measures (Ristani et al., 2016)."""

import numpy as np

from mvtrack.metrics.overlaps import Overlaps, heaviest, ranks, ratio

DENSE_IDS = 1000  # up to here, solving on a full matrix takes less time than importing the sparse solver


def identity_scores(close: Overlaps) -> dict[str, float]:
    """IDF1, IDP and IDR under the one assignment of true to reported IDs that explains the most boxes."""
    true, reported = len(close.truth), len(close.result)
    hits = _explained(close) if len(close.iou) else 0
    return {"idf1": ratio(2 * hits, true + reported), "idp": ratio(hits, reported), "idr": ratio(hits, true)}


def _explained(close: Overlaps) -> int:
    true, reported, which = close.id_pairs()
    true, reported = ranks(true), ranks(reported)
    # Two IDs meet once in a frame, even where flawed truth repeats one of them.
    meetings = np.sort(close.truth.frame[close.true_row] * len(true) + which)
    frames = np.bincount(meetings[np.diff(meetings, prepend=-1) > 0] % len(true))
    if true.max() + reported.max() > DENSE_IDS:
        return _heaviest_sparse(true, reported, frames)
    shared = np.zeros((true.max() + 1, reported.max() + 1))
    shared[true, reported] = frames
    return int(shared[heaviest(shared)].sum())


def _heaviest_sparse(true: np.ndarray, reported: np.ndarray, frames: np.ndarray) -> int:
    from scipy.sparse import coo_array, eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # The solver matches every row and takes 0 for no edge: add 1, and a spare column for each true ID.
    graph = hstack([coo_array((frames + 1.0, (true, reported))), eye_array(true.max() + 1)], format="csr")
    graph.indices, graph.indptr = graph.indices.astype(np.int32), graph.indptr.astype(np.int32)
    rows, columns = min_weight_full_bipartite_matching(graph, maximize=True)
    return int(graph[rows, columns].sum()) - len(rows)
