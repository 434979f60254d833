"""Average precision, as COCO computes it: greedy matching by score, and 101 levels of recall."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

OVERLAPS = np.linspace(0.5, 0.95, 10)  # the IoU from which a box is right
RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Detections:
    """The boxes of one class that were found in one image."""

    score: np.ndarray  # (N,)
    overlap: np.ndarray  # (N, T) IoU with each true box
    excused: np.ndarray  # (N,) whether the box is left out, and not false, if it matches nothing


def average_precision(images: Sequence[Detections], overlap: float = OVERLAPS[0]) -> float:
    """NaN where there is no true box."""
    targets = sum(image.overlap.shape[1] for image in images)
    if not targets:
        return np.nan
    right = np.concatenate([_match(image, overlap) for image in images])
    counted = right | ~np.concatenate([image.excused for image in images])
    score = np.concatenate([image.score for image in images])
    found = right[counted][np.argsort(-score[counted], kind="stable")].cumsum()
    precision = np.append(found / np.arange(1, len(found) + 1), 0)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best_from_here[np.searchsorted(found / targets, RECALLS)].mean())


def _match(image: Detections, least: float) -> np.ndarray:
    """Whether each box gets a true one, when the surest choose first."""
    right, free = np.zeros(len(image.score), bool), np.ones(image.overlap.shape[1], bool)
    order = np.argsort(-image.score, kind="stable")
    for row in order[(image.overlap[order] >= least).any(axis=1)]:
        best = (image.overlap[row] * free).argmax()
        if free[best] and image.overlap[row, best] >= least:
            right[row], free[best] = True, False
    return right
