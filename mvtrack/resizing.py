"""The sizes of images, and changing them."""

import cv2
import numpy as np

from mvtrack.sources import Size


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


def fit(size: Size, long_side: float) -> Size:
    """`size` scaled to that long side."""
    scale = long_side / max(size)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resize(image: np.ndarray, size: Size) -> np.ndarray:
    """Shrinks without aliasing: by halves, which OpenCV averages quickly, then bilinearly."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, size)
