"""Multi-device association (Liu et al., 2023), as the MDMT kit computes it."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.metrics.overlaps import Overlaps, ratio


def mda_scores(views: Sequence[Overlaps]) -> dict[str, float]:
    """MDA and MDMA, averaged over each frame and pair of views that share a true or a reported ID."""
    true_ids = np.unique(np.concatenate([view.truth.id for view in views]))
    reported_ids = np.unique(np.concatenate([view.result.id for view in views]))
    frames = np.unique(np.concatenate([boxes.frame for v in views for boxes in (v.truth, v.result)]))
    span = max(len(true_ids), len(reported_ids), 1)

    def keys(boxes: Boxes, ids: np.ndarray) -> np.ndarray:
        return frames.searchsorted(boxes.frame) * span + ids.searchsorted(boxes.id)

    def per_frame(keys: np.ndarray) -> np.ndarray:
        return np.bincount(keys // span, minlength=len(frames))

    tables = []
    for view in views:
        true, matches = keys(view.truth, true_ids), view.match(view.iou)
        target = np.full(len(view.result), -1)
        target[matches[matches >= 0]] = true[matches >= 0]
        reported, rows = np.unique(keys(view.result, reported_ids), return_index=True)
        tables.append((np.unique(true), reported, target[rows]))

    right_sum = missed_sum = count = 0
    for (true_a, reported_a, target_a), (true_b, reported_b, target_b) in combinations(tables, 2):
        shared, a, b = np.intersect1d(reported_a, reported_b, assume_unique=True, return_indices=True)
        true = per_frame(np.intersect1d(true_a, true_b, assume_unique=True))
        right = per_frame(np.unique(target_a[a][(target_a[a] == target_b[b]) & (target_a[a] >= 0)]))
        false, missed = per_frame(shared) - right, true - right
        whole = true + false + missed
        right_sum += np.sum(right / np.maximum(whole, 1))
        missed_sum += np.sum(missed / np.maximum(whole, 1))
        count += int(np.count_nonzero(whole))
    return {"mda": ratio(right_sum, count), "mdma": ratio(missed_sum, count)}
