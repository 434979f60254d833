"""The CLEAR measures (Bernardin and Stiefelhagen, 2008): MOTA within a view, and CVMA across views."""

import numpy as np

from mvtrack.limits import MAX_BOXES_PER_FRAME
from mvtrack.metrics.overlaps import Overlaps, ratio

KEEP = 1000.0  # the weight that keeps a pair from the step before, whatever else overlaps


def clear_scores(close: Overlaps) -> dict[str, float]:
    """MOTA, switches, precision and recall by TrackEval's rules."""
    truth, result = close.truth, close.result
    # A frame in which either side has no box does not break the run of a pair.
    steps = np.intersect1d(truth.frame, result.frame)
    usable = np.isin(truth.frame, steps)
    before = np.full(len(truth), -1)
    rows = np.flatnonzero(usable)
    before[rows] = np.append(rows, -1)[_step_before(truth.id[rows], steps.searchsorted(truth.frame[rows]))]
    hits, changed = _follow(close, close.iou, before)
    return {
        "mota": _accuracy(close, hits, len(changed)),
        "switches": len(changed),
        "precision": ratio(hits, len(result)),
        "recall": ratio(hits, len(truth)),
    }


def cvma(close: Overlaps) -> float:
    """MOTA over interleaved views by the DIVOTrack kit's rules, in which a frame number is a step."""
    before = _step_before(close.truth.id, close.truth.frame)
    # The kit matches as many boxes as it can, and only then prefers the closer ones.
    hits, changed = _follow(close, 1 + close.iou / MAX_BOXES_PER_FRAME, before)
    return _accuracy(close, hits, int(np.sum(before[changed] >= 0)))


def _step_before(ids: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each row, the row with its ID one step earlier, or -1."""
    order = np.argsort(ids, kind="stable")
    follows = (np.diff(ids[order]) == 0) & (np.diff(steps[order]) == 1)
    before = np.full(len(ids), -1)
    before[order[1:][follows]] = order[:-1][follows]
    return before


def _follow(close: Overlaps, weight: np.ndarray, before: np.ndarray) -> tuple[int, np.ndarray]:
    """The number of matches, and the true rows whose reported ID is not the last one their ID had."""
    reported = close.result.id
    earlier, candidate = before[close.true_row], reported[close.result_row]

    def kept(pairs: np.ndarray, matches: np.ndarray) -> np.ndarray:
        rows = earlier[pairs]
        partners = matches[rows]
        return KEEP * ((rows >= 0) & (partners >= 0) & (reported[partners] == candidate[pairs]))

    matches = close.match(weight, kept)
    rows = np.flatnonzero(matches >= 0)
    rows = rows[np.argsort(close.truth.id[rows], kind="stable")]
    changed = (np.diff(close.truth.id[rows]) == 0) & (np.diff(reported[matches[rows]]) != 0)
    return len(rows), rows[1:][changed]


def _accuracy(close: Overlaps, hits: int, switches: int) -> float:
    return ratio(hits - (len(close.result) - hits) - switches, len(close.truth))
