"""A cheap description of what a box shows: colour histograms of its horizontal stripes."""

from collections.abc import Mapping
from itertools import pairwise

import cv2
import numpy as np

from mvtrack.boxes import Boxes, intersections
from mvtrack.joins import join
from mvtrack.sources import Size

STRIPES = 6
BINS = 8  # for each of brightness, red against green, and blue against yellow
LENGTH = STRIPES * 3 * BINS
PATCH = (12, 36)  # pixels to which a box is scaled
HIDDEN = 0.5  # the share of a box behind nearer ones from which it is not described
SURE = 0.9  # times a box's score, from which another can hide it: a doubtful box is often a repeat
BLOCK = 64  # boxes that are described at once

# Colours are ratios of channels, which shade changes little, and which tell dark clothes apart.
LOG = np.log(np.arange(256, dtype=np.float32) + 30)  # the offset quiets the noise in black
OPPONENTS = np.array([[1 / 3, 1, -1 / 2], [1 / 3, -1, -1 / 2], [1 / 3, 0, 1]], np.float32)
LOW, HIGH = np.array([[3.4, -0.3, -0.3], [5.65, 0.3, 0.3]], np.float32)  # clothes seldom leave this

ACROSS, DOWN = ((np.arange(count) + 0.5) / count for count in PATCH)  # a patch's pixels, from 0 to 1
BESIDE = (-0.125, 1.125)  # where the ground is sampled, on each row
CENTRALITY = np.exp(-0.5 * ((ACROSS - 0.5) / 0.18) ** 2, dtype=np.float32)  # a box's sides show mostly ground
GROUND = 0.12  # of the range of colours: a pixel this near to one beside the box is probably ground,
GROUND_WEIGHT = 0.1  # and counts this much


def describe(images: Mapping[int, np.ndarray], boxes: Boxes) -> np.ndarray:
    """(N, LENGTH) unit vectors, or zeros for a box that is mostly hidden or outside. `images` go by frame."""
    # Whole frames of about BLOCK boxes in all: fewer waste time on calls, and more overflow the CPU's cache.
    starts = np.unique(boxes.frame.searchsorted(boxes.frame[::BLOCK])).tolist()
    blocks = [_describe_block(images, boxes[start:stop]) for start, stop in pairwise([*starts, len(boxes)])]
    return np.concatenate([np.zeros((0, LENGTH), np.float16), *blocks])


def _describe_block(images: Mapping[int, np.ndarray], boxes: Boxes) -> np.ndarray:
    height, width, _ = images[int(boxes.frame[0])].shape
    x, y = _sample_points(boxes.xyxy, np.append(BESIDE, ACROSS))
    places = y.clip(0, height - 1).astype(int)[:, :, None] * width + x.clip(0, width - 1).astype(int)[:, None]
    pixels = [images[frame].reshape(-1, 3).take(places[rows], axis=0) for frame, rows in boxes.by_frame()]
    logs = cv2.LUT(np.concatenate(pixels).reshape(-1, 3), LOG)
    colours = (OPPONENTS.T @ logs.T - LOW[:, None]) / (HIGH - LOW)[:, None]
    left, right, colours = np.split(colours.reshape(3, *places.shape), [1, 2], axis=3)
    from_ground = np.minimum(*(np.square(colours - side).sum(axis=0) for side in (left, right)))
    own = 1 + GROUND_WEIGHT - np.exp(from_ground / (-2 * GROUND**2))
    return _histograms(colours, visible_points((width, height), boxes) * CENTRALITY * own)


def _histograms(colours: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The roots of each patch's weighted histograms, from colours (3, N, H, W) between 0 and 1."""
    # Each pixel is shared between its two nearest bins, so that a small change of light is a small change.
    place = colours.clip(0, 1).reshape(3, len(weight) * STRIPES, -1) * (BINS - 1.001)
    lower, weight = np.floor(place), weight.reshape(place.shape[1:])
    first = np.arange(len(weight) * 3).reshape(-1, 3).T[:, :, None] * BINS
    bins, upper = (first + lower.astype(int)).ravel(), (place - lower) * weight
    counts = np.bincount(bins, (weight - upper).ravel(), first.size * BINS)
    counts[1:] += np.bincount(bins, upper.ravel(), len(counts))[:-1]
    counts = counts.reshape(-1, LENGTH)
    return np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)).astype(np.float16)


def visible_points(size: Size, boxes: Boxes) -> np.ndarray:
    """(N, H, W) masks of the sample points that show their box's target; empty where too few do."""
    x, y = _sample_points(boxes.xyxy, ACROSS)
    visible = ((y >= 0) & (y < size[1]))[:, :, None] & ((x >= 0) & (x < size[0]))[:, None]
    visible &= ~_covered(boxes, x, y)
    visible[visible.mean(axis=(1, 2)) < 1 - HIDDEN] = False
    return visible


def _sample_points(xyxy: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns and the rows of the image at which each box is sampled."""
    left, top, right, bottom = xyxy.T[:, :, None]
    return left + across * (right - left), top + DOWN * (bottom - top)


def _covered(boxes: Boxes, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which of each box's sample points lie in a nearer box: one whose foot is lower in the image."""
    xyxy, score, (behind, front) = boxes.xyxy, boxes.score, join(boxes.frame, boxes.frame)
    hides = (xyxy[front, 3] > xyxy[behind, 3]) & (score[front] >= SURE * score[behind])
    hides[hides] = intersections(xyxy[behind[hides]], xyxy[front[hides]]) > 0
    behind, front = behind[hides], front[hides]
    across = (x[behind] > xyxy[front, :1]) & (x[behind] < xyxy[front, 2:3])
    down = (y[behind] > xyxy[front, 1:2]) & (y[behind] < xyxy[front, 3:])
    rows, starts = np.unique(behind, return_index=True)
    covered = np.zeros((len(xyxy), *PATCH[::-1]), bool)
    covered[rows] = np.logical_or.reduceat(down[:, :, None] & across[:, None], starts)
    return covered
