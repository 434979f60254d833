"""MOTA, IDF1 and the error of positions on the ground, by the rules of motmetrics."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.geometry.paths import GroundPaths
from mvtrack.limits import MAX_BOXES_PER_FRAME
from mvtrack.metrics.identity import identity_scores
from mvtrack.metrics.overlaps import Overlaps, heaviest, ranks, ratio


def score_ground(truth: GroundPaths, result: GroundPaths, within: float) -> dict[str, float]:
    """A reported position can match a true one that is at most `within` metres away."""
    close = close_pairs(truth, result, within)
    pairs = _follow(close)
    true_row, result_row = close.true_row[pairs], close.result_row[pairs]
    order = np.argsort(truth.id[true_row], kind="stable")
    changed = (np.diff(truth.id[true_row][order]) == 0) & (np.diff(result.id[result_row][order]) != 0)
    hits, switches = len(pairs), int(changed.sum())
    errors = np.linalg.norm(truth.xy[true_row] - result.xy[result_row], axis=1)
    return {
        "mota": ratio(hits - (len(result) - hits) - switches, len(truth)),
        "idf1": identity_scores(close)["idf1"],
        "error": float(np.median(errors)) if hits else float("nan"),
        "switches": switches,
        "precision": ratio(hits, len(result)),
        "recall": ratio(hits, len(truth)),
    }


def close_pairs(truth: GroundPaths, result: GroundPaths, within: float) -> Overlaps:
    """The pairs of a frame that can match. In place of an IoU is their nearness: 1, less 1 each `within`."""
    squares = (Boxes.of(p.frame, np.hstack([p.xy, p.xy + 1.01 * within]), p.id) for p in (truth, result))
    near = Overlaps.of(*squares)
    distance = np.linalg.norm(truth.xy[near.true_row] - result.xy[near.result_row], axis=1)
    return replace(near, iou=1 - distance / within)[distance <= within]


def _follow(close: Overlaps) -> np.ndarray:
    """The pairs that match. A target keeps the ID that it last had while that is in reach, however old."""
    a, b = close.true_row, close.result_row
    target, reported = ranks(close.truth.id)[a], ranks(close.result.id)[b]
    last, matched = np.full(len(close.truth), -1), np.zeros(len(a), bool)
    taken_a, taken_b = np.zeros(len(close.truth), bool), np.zeros(len(close.result), bool)
    starts = np.flatnonzero(np.diff(close.truth.frame[a], prepend=-np.inf))
    for start, stop in pairwise([*starts.tolist(), len(a)]):
        for pair in start + np.flatnonzero(last[target[start:stop]] == reported[start:stop]):
            if not (taken_a[a[pair]] or taken_b[b[pair]]):
                matched[pair] = taken_a[a[pair]] = taken_b[b[pair]] = True
        free = start + np.flatnonzero(~(taken_a[a[start:stop]] | taken_b[b[start:stop]]))
        if len(free):
            rows, columns = a[free] - a[free[0]], b[free] - b[free].min()
            which = np.zeros((rows[-1] + 1, columns.max() + 1), int)
            gains = np.zeros(which.shape)
            # As many pairs as can be, and only then the nearer ones.
            which[rows, columns], gains[rows, columns] = free, MAX_BOXES_PER_FRAME + close.iou[free]
            new = which[heaviest(gains)]
            matched[new], last[target[new]] = True, reported[new]
    return np.flatnonzero(matched)
