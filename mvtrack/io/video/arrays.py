"""Frames that a Python caller holds in memory, as a view."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from mvtrack.errors import InputError
from mvtrack.io.limit_checks import check_footage
from mvtrack.io.video.view import View
from mvtrack.resizing import resize, size_of
from mvtrack.settings import DEFAULT_FPS
from mvtrack.sources import Size


class ImageArray:
    files: Sequence[Path] = ()

    def __init__(self, images: np.ndarray, fps: float | None) -> None:
        self.images, self.size = images, size_of(images[0])
        self.stored_size, self.rate_stated = self.size, fps is not None
        self.entries = np.arange(len(images))
        self.times = self.entries / (fps or DEFAULT_FPS)

    def decode(self, indices: Iterable[int], size: Size) -> Iterator[tuple[int, np.ndarray]]:
        return ((index, resize(self.images[index], size)) for index in indices)


def view_of(images: np.ndarray, name: str, fps: float | None) -> View:
    """`images` is (frames, height, width, 3) RGB."""
    if images.ndim != 4 or images.shape[3] != 3 or images.dtype != np.uint8 or not images.size:
        raise InputError(
            f"the frames of {name} are {images.dtype} {images.shape}: give uint8 (frames, height, width, 3)"
        )
    footage = ImageArray(images, fps)
    check_footage(Path(name), footage.size, len(images))
    return View(name, Path(name), footage.size, footage.times, footage, footage.rate_stated)
