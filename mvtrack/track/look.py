"""A cheap description of what a box shows: colour histograms of its horizontal stripes."""

import cv2
import numpy as np

from mvtrack.boxes import Boxes, intersections

STRIPES = 6
BINS = 10  # for each of L, a and b
PATCH = (12, 36)  # pixels to which a box is scaled
HIDDEN = 0.5  # the share of a box behind nearer ones from which it is not described
SURE = 0.9  # times a box's score, from which another can hide it: a doubtful box is often a repeat
LOW, HIGH = np.array([0, 108, 108]), np.array([255, 148, 148])  # of 8-bit Lab; clothes seldom leave this
LENGTH = STRIPES * 3 * BINS

ACROSS, DOWN = ((np.arange(count) + 0.5) / count for count in PATCH)  # a patch's pixels, from 0 to 1
CENTRALITY = np.exp(-0.5 * ((ACROSS - 0.5) / 0.13) ** 2)  # a box's sides show mostly ground


def describe(image: np.ndarray, boxes: Boxes) -> np.ndarray:
    """(N, LENGTH) unit vectors, or zeros for a box that is mostly hidden or outside the image."""
    xyxy = boxes.xyxy
    if not len(xyxy):
        return np.zeros((0, LENGTH), np.float16)
    x = xyxy[:, :1] + ACROSS * (xyxy[:, 2:3] - xyxy[:, :1])
    y = xyxy[:, 1:2] + DOWN * (xyxy[:, 3:] - xyxy[:, 1:2])
    height, width, _ = image.shape
    patches = image[y.clip(0, height - 1).astype(int)[:, :, None], x.clip(0, width - 1).astype(int)[:, None]]
    lab = cv2.cvtColor(patches.reshape(-1, PATCH[0], 3), cv2.COLOR_RGB2LAB).reshape(patches.shape)

    visible = ((y >= 0) & (y < height))[:, :, None] & ((x >= 0) & (x < width))[:, None]
    visible &= ~covered(boxes, x, y)
    weight = (visible * CENTRALITY)[..., None]
    weight[visible.mean(axis=(1, 2)) < 1 - HIDDEN] = 0

    # Each pixel is shared between its two nearest bins, so that a small change of light is a small change.
    place = np.clip((lab - LOW) / (HIGH - LOW), 0, 1) * (BINS - 1.001)
    lower = place.astype(int)
    stripe = np.arange(len(xyxy))[:, None] * STRIPES + (DOWN * STRIPES).astype(int)
    bins = ((stripe[:, :, None, None] * 3 + np.arange(3)) * BINS + lower).ravel()
    upper = (place - lower) * weight
    counts = np.bincount(bins, (weight - upper).ravel(), len(xyxy) * LENGTH)
    counts += np.bincount(bins + 1, upper.ravel(), len(xyxy) * LENGTH)
    counts = counts.reshape(-1, LENGTH)
    return np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)).astype(np.float16)


def covered(boxes: Boxes, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which of each box's sample points lie in a nearer box: one whose foot is lower in the image."""
    xyxy, score = boxes.xyxy, boxes.score
    nearer = (xyxy[:, 3] > xyxy[:, None, 3]) & (score >= SURE * score[:, None])
    behind, front = (nearer & (intersections(xyxy[:, None], xyxy) > 0)).nonzero()
    across = (x[behind] > xyxy[front, :1]) & (x[behind] < xyxy[front, 2:3])
    down = (y[behind] > xyxy[front, 1:2]) & (y[behind] < xyxy[front, 3:])
    result = np.zeros((len(xyxy), *PATCH[::-1]), bool)
    np.logical_or.at(result, behind, down[:, :, None] & across[:, None])
    return result
