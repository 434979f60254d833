"""A view's pixels, from a video file or a folder of images, decoded as a stream."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from mvtrack.errors import InputError
from mvtrack.io.names import IMAGE_SUFFIXES
from mvtrack.io.video.images import ImageFiles
from mvtrack.io.video.movie import Movie

Size = tuple[int, int]  # width and height in pixels


class Footage(Protocol):
    files: Sequence[Path]
    size: Size
    times: np.ndarray
    entries: np.ndarray  # the indices at which decoding can start

    def decode(self, indices: Iterable[int], size: Size) -> Iterator[tuple[int, np.ndarray | None]]:
        """The frames at increasing indices from 0, or None for one that is damaged."""


@dataclass(frozen=True, eq=False)
class View:
    name: str
    path: Path
    size: Size  # upright
    times: np.ndarray  # (F,) increasing seconds from 0
    footage: Footage

    @property
    def entries(self) -> np.ndarray:
        """The frames that are quick to read, as they need no earlier ones."""
        return self.footage.entries + 1

    def read(self, frames: Iterable[int], size: Size | None = None) -> Iterator[tuple[int, np.ndarray]]:
        """The frames with these increasing numbers, from 1, as upright RGB. One that is damaged is black."""
        warned, size = False, size or self.size
        for index, image in self.footage.decode(map(self._index, frames), size):
            if image is None and not warned:
                warned = True
                logging.getLogger(__name__).warning(
                    f"{self.path}: frame {index + 1} is damaged; frames that do not decode count as empty"
                )
            yield index + 1, np.zeros((size[1], size[0], 3), np.uint8) if image is None else image

    def _index(self, frame: int) -> int:
        if not 1 <= frame <= len(self.times):
            raise InputError(f"{self.path} has frames 1 to {len(self.times)}, and no frame {frame}")
        return int(frame) - 1


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


def fit(size: Size, long_side: float) -> Size:
    """`size` scaled to that long side."""
    scale = long_side / max(size)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def open_view(path: Path, name: str, fps: float | None = None) -> View:
    """Indexes a video, an image folder or one photograph. `fps` replaces the file's own timestamps."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    stills = path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES
    footage: Footage = ImageFiles(path) if stills else Movie(path)
    times = footage.times if fps is None else np.arange(len(footage.times)) / fps
    return View(name, path, footage.size, times, footage)
