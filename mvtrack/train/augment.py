"""Warping images with their boxes, and CrossMOT's augmentation."""

import cv2
import numpy as np

from mvtrack.boxes import centres, sizes

COLOUR = 0.5  # the most by which saturation and value change, as a share
ROTATION = 5.0  # degrees
SHEAR = 2.0  # degrees
SCALE = (0.5, 1.2)
SHIFT = 0.1  # of the image's sides
# The rest are only shifted. A short training cannot afford to see targets at their real size so seldom.
WARPED_SHARE = 0.5


def jitter_colour(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    saturation, value = 1 + random.uniform(-COLOUR, COLOUR, 2)
    hsv = cv2.transform(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), np.diag([1, saturation, value]))
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)


def random_warp(size: tuple[int, int], flip: bool, random: np.random.Generator) -> np.ndarray:
    """An affine map (2, 3) about the middle of an image."""
    linear = np.diag([-1.0 if flip else 1.0, 1.0])
    if random.random() < WARPED_SHARE:
        turn = cv2.getRotationMatrix2D((0, 0), random.uniform(-ROTATION, ROTATION), random.uniform(*SCALE))
        shear = np.tan(np.radians(random.uniform(-SHEAR, SHEAR, 2)))
        linear = np.array([[1, shear[0]], [shear[1], 1]]) @ turn[:, :2] @ linear
    middle = np.divide(size, 2)
    return np.column_stack([linear, middle - linear @ middle + random.uniform(-SHIFT, SHIFT, 2) * size])


def warp_image(image: np.ndarray, warp: np.ndarray, canvas: tuple[int, int], grey: int) -> np.ndarray:
    # Boxes count from a pixel's corner and OpenCV from its centre.
    centred = np.column_stack([warp[:, :2], warp @ [0.5, 0.5, 1] - 0.5])
    return cv2.warpAffine(image, centred, canvas, borderValue=(grey,) * 3)


def warp_boxes(xyxy: np.ndarray, warp: np.ndarray, roundness: np.ndarray | float = 2.0) -> np.ndarray:
    """The bounds of a shape inside each box, once warped: of an ellipse at a `roundness` of 2.

    At 1 the shape is the box itself, whose bounds would grow with every turn.
    """
    middle = centres(xyxy) @ warp[:, :2].T + warp[:, 2]
    power = np.reshape(roundness, (-1, 1))
    half = (np.abs(sizes(xyxy)[:, None] / 2 * warp[:, :2]) ** power[..., None]).sum(axis=2) ** (1 / power)
    return np.hstack([middle - half, middle + half])
