"""How well two sets of boxes fit each other, whatever their IDs, and other ways to read them."""

from dataclasses import replace

import numpy as np

from mvtrack.boxes import Boxes, centres, sizes
from mvtrack.metrics.overlaps import Overlaps, rivals_of, same_frame

SAMPLE_FRAMES = 100
SAMPLE_PAIRS = 100_000  # of a true and a reported box in one frame
SCALE_STEP = 0.03  # in the logarithm; finer differences of resolution pass unnoticed
SIZE_SLACK = 0.35  # in the logarithm: how much two boxes of one target differ in size
FEWEST = 8  # boxes that must agree, so that chance does not


def sample(truth: Boxes, result: Boxes) -> Boxes:
    """The true boxes of some frames in which both have boxes, spread over the clip."""
    shared = np.intersect1d(truth.frame, result.frame)
    chosen = truth[np.isin(truth.frame, shared[:: len(shared) // SAMPLE_FRAMES + 1])]
    pairs = rivals_of(chosen, result)[1].sum()
    return chosen[:: pairs // SAMPLE_PAIRS + 1]


def agreement(truth: Boxes, result: Boxes) -> float:
    """The share of the smaller set's boxes that match."""
    close = Overlaps.of(truth, result).close()
    matched = min(len(np.unique(close.true_row)), len(np.unique(close.result_row)))
    return matched / max(min(len(truth), len(result)), 1)


def closeness(truth: Boxes, result: Boxes) -> float:
    """The median IoU of the pairs that match."""
    overlaps = Overlaps.of(truth, result).close().iou
    return float(np.median(overlaps)) if len(overlaps) >= FEWEST else 0.0


def as_corners(boxes: Boxes) -> Boxes:
    """The boxes if their widths and heights were right and bottom edges."""
    near = boxes.xyxy[:, :2]
    return replace(boxes, xyxy=np.hstack([near, np.maximum(sizes(boxes.xyxy), near)]))


def scaled(boxes: Boxes, scale: np.ndarray) -> Boxes:
    return replace(boxes, xyxy=boxes.xyxy * np.tile(scale, 2))


def likely_scale(truth: Boxes, result: Boxes) -> np.ndarray | None:
    """The factors in x and y that take most reported boxes onto true ones, unless they are near 1.

    Each pair of boxes in a frame votes with the ratio of its centres, if its sizes are in that ratio too.
    """
    a, b = same_frame(np.arange(len(truth)), *rivals_of(truth, result))
    with np.errstate(all="ignore"):  # a centre outside the frame casts no vote
        votes = np.log(centres(truth.xyxy[a]) / centres(result.xyxy[b]))
        growth = np.log(sizes(truth.xyxy[a]) / sizes(result.xyxy[b]))
        plausible = (np.abs(votes - growth) < SIZE_SLACK).all(axis=1)
    votes, growth = votes[plausible], growth[plausible]
    if len(votes) < FEWEST:
        return None
    cells, counts = np.unique((votes / SCALE_STEP).round() @ [1, 1j], return_counts=True)
    peak = cells[counts.argmax()]
    near = (np.abs(votes / SCALE_STEP - [peak.real, peak.imag]) < 1.5).all(axis=1)
    scale, size = np.median(votes[near], axis=0), np.median(growth[near], axis=0)
    # Boxes that are merely shifted also vote together, but they keep their size.
    resized = np.abs(scale).max() > SCALE_STEP and np.abs(size - scale).sum() < np.abs(size).sum()
    return np.exp(scale) if resized and near.sum() >= FEWEST else None
