"""An image as a network takes it: scaled, and padded with grey on the right and below."""

import numpy as np

from mvtrack.resizing import resize
from mvtrack.sources import Size

GREY = 114


def letterbox(image: np.ndarray, size: Size, canvas: np.ndarray) -> None:
    """Fills `canvas`, (3, H, W) floats, with values from 0 to 1."""
    canvas[:, size[1] :] = canvas[:, :, size[0] :] = GREY / 255
    planes = np.ascontiguousarray(resize(image, size).transpose(2, 0, 1))
    np.divide(planes, 255, out=canvas[:, : size[1], : size[0]], dtype=canvas.dtype)
