"""How much boxes of one frame overlap each other."""

from collections.abc import Callable

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.classes import kind
from mvtrack.joins import spread

CHUNK = 1_000_000  # pairs compared at once


def worst_overlap(
    boxes: Boxes,
    rank: np.ndarray,
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray],
    combine: np.ufunc = np.maximum,
) -> np.ndarray:
    """For each box, the largest `measure(box, other)` over its frame's boxes of its kind and higher rank.

    With `np.add` to `combine` them, the sum.
    """
    # With the frames side by side, one sort finds every pair that overlaps from left to right.
    width = np.ptp(boxes.xyxy[:, [0, 2]]) + 1 if len(boxes) else 0
    left, right = (boxes.frame * width + boxes.xyxy[:, side] for side in (0, 2))
    order = np.argsort(left, kind="stable")
    places, reach = np.arange(len(boxes)), left[order].searchsorted(right[order])
    kinds, worst = kind(boxes.label), np.zeros(len(boxes))
    for chunk in np.split(places, np.flatnonzero(np.diff((reach - places).cumsum() // CHUNK)) + 1):
        i, j = spread(chunk + 1, reach[chunk])
        i, j = order[chunk[i]], order[j]
        low, high = np.where(rank[i] < rank[j], (i, j), (j, i))
        counts = (rank[low] < rank[high]) & (kinds[i] * kinds[j] >= 0)
        combine.at(worst, low, counts * measure(boxes.xyxy[low], boxes.xyxy[high]))
    return worst
