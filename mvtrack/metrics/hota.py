"""HOTA (Luiten et al., 2021), as TrackEval computes it."""

import numpy as np

from mvtrack.metrics.overlaps import EPSILON, Overlaps, ranks

THRESHOLDS = np.arange(0.05, 0.99, 0.05)  # of IoU


def hota_score(overlaps: Overlaps) -> float:
    truth, result, a, b = overlaps.truth, overlaps.result, overlaps.true_row, overlaps.result_row
    true, reported, which = overlaps.id_pairs()
    lengths = np.bincount(ranks(truth.id))[true] + np.bincount(ranks(result.id))[reported]

    # Boxes are matched once, in favour of the IDs that go together over the whole clip.
    rivals = np.bincount(a, overlaps.iou)[a] + np.bincount(b, overlaps.iou)[b] - overlaps.iou
    together = np.bincount(which, overlaps.iou / rivals, len(lengths))
    alignment = together / (lengths - together)
    matched = overlaps.match(alignment[which] * overlaps.iou)[a] == b

    squares = []
    for threshold in THRESHOLDS:
        hits = np.bincount(which[matched & (overlaps.iou >= threshold - EPSILON)], minlength=len(lengths))
        association = np.sum(hits * hits / (lengths - hits))
        squares.append(association / max(len(truth) + len(result) - hits.sum(), 1))
    return float(np.sqrt(squares).mean())
