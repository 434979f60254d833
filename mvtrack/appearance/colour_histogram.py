"""A cheap description of what a box shows: colour histograms of its horizontal stripes."""

import numpy as np

from mvtrack.boxes import Boxes, intersections

STRIPES = 6
BINS = 8  # for each of brightness, red against green, and blue against yellow
LENGTH = STRIPES * 3 * BINS
PATCH = (12, 36)  # pixels to which a box is scaled
HIDDEN = 0.5  # the share of a box behind nearer ones from which it is not described
SURE = 0.9  # times a box's score, from which another can hide it: a doubtful box is often a repeat

# Colours are ratios of channels, which shade changes little, and which tell dark clothes apart.
LOG = np.log(np.arange(256, dtype=np.float32) + 30)  # the offset quiets the noise in black
OPPONENTS = np.array([[1 / 3, 1, -1 / 2], [1 / 3, -1, -1 / 2], [1 / 3, 0, 1]], np.float32)
LOW, HIGH = np.array([[3.4, -0.3, -0.3], [5.65, 0.3, 0.3]], np.float32)  # clothes seldom leave this

ACROSS, DOWN = ((np.arange(count) + 0.5) / count for count in PATCH)  # a patch's pixels, from 0 to 1
BESIDE = (-0.125, 1.125)  # where the ground is sampled, on each row
CENTRALITY = np.exp(-0.5 * ((ACROSS - 0.5) / 0.18) ** 2)  # a box's sides show mostly ground
GROUND = 0.12  # of the range of colours: a pixel this near to one beside the box is probably ground,
GROUND_WEIGHT = 0.1  # and counts this much


def describe(image: np.ndarray, boxes: Boxes) -> np.ndarray:
    """(N, LENGTH) unit vectors, or zeros for a box that is mostly hidden or outside the image."""
    xyxy = boxes.xyxy
    if not len(xyxy):
        return np.zeros((0, LENGTH), np.float16)
    x, y = sample_points(xyxy, np.append(BESIDE, ACROSS))
    height, width, _ = image.shape
    pixels = image[y.clip(0, height - 1).astype(int)[:, :, None], x.clip(0, width - 1).astype(int)[:, None]]
    left, right, colours = np.split((LOG[pixels] @ OPPONENTS - LOW) / (HIGH - LOW), [1, 2], axis=2)
    from_ground = np.minimum(*(np.square(colours - side) @ np.ones(3) for side in (left, right)))
    own = 1 + GROUND_WEIGHT - np.exp(-from_ground / (2 * GROUND**2))
    return histograms(colours, visible_points(image, boxes) * CENTRALITY * own)


def sample_points(xyxy: np.ndarray, across: np.ndarray = ACROSS) -> tuple[np.ndarray, np.ndarray]:
    """The columns and the rows of the image at which each box is sampled."""
    left, top, right, bottom = xyxy.T[:, :, None]
    return left + across * (right - left), top + DOWN * (bottom - top)


def visible_points(image: np.ndarray, boxes: Boxes) -> np.ndarray:
    """(N, H, W) masks of the sample points that show their box's target; empty where too few do."""
    (x, y), (height, width, _) = sample_points(boxes.xyxy), image.shape
    visible = ((y >= 0) & (y < height))[:, :, None] & ((x >= 0) & (x < width))[:, None]
    visible &= ~covered(boxes, x, y)
    visible[visible.mean(axis=(1, 2)) < 1 - HIDDEN] = False
    return visible


def histograms(colours: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The roots of each patch's weighted histograms, from colours (N, H, W, 3) between 0 and 1."""
    # Each pixel is shared between its two nearest bins, so that a small change of light is a small change.
    place = colours.clip(0, 1) * (BINS - 1.001)
    lower, weight = place.astype(int), weight[..., None]
    stripe = np.arange(len(colours))[:, None] * STRIPES + (DOWN * STRIPES).astype(int)
    bins = ((stripe[:, :, None, None] * 3 + np.arange(3)) * BINS + lower).ravel()
    upper = (place - lower) * weight
    counts = np.bincount(bins, (weight - upper).ravel(), len(colours) * LENGTH)
    counts += np.bincount(bins + 1, upper.ravel(), len(colours) * LENGTH)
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
