"""A view's pixels, from a video file or a folder of images, decoded as a stream."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from mvtrack.errors import InputError
from mvtrack.io.images import IMAGE_SUFFIXES, ImageFiles
from mvtrack.io.movie import Movie

Size = tuple[int, int]  # width and height in pixels
Picture = Callable[[Size], np.ndarray]
"""A decoded frame, which becomes upright RGB at the size asked for. Converting is most of the cost."""


class Footage(Protocol):
    files: Sequence[Path]
    size: Size
    times: np.ndarray

    def decode(self, indices: Iterable[int]) -> Iterator[tuple[int, Picture | None]]:
        """The frames at increasing indices from 0, or None for one that is damaged."""


@dataclass(frozen=True, eq=False)
class View:
    name: str
    path: Path
    size: Size  # upright
    times: np.ndarray  # (F,) increasing seconds from 0
    footage: Footage

    def pictures(self, frames: Iterable[int]) -> Iterator[tuple[int, Picture]]:
        """The frames with these increasing numbers, from 1. One that is damaged is black."""
        warned = False
        for index, picture in self.footage.decode(map(self._index, frames)):
            if picture is None and not warned:
                warned = True
                logging.getLogger(__name__).warning(
                    f"{self.path}: frame {index + 1} is damaged; frames that do not decode count as empty"
                )
            yield index + 1, picture or black

    def read(self, frames: Iterable[int], size: Size | None = None) -> Iterator[tuple[int, np.ndarray]]:
        """Like `pictures`, as (height, width, 3) RGB arrays of one size."""
        return ((frame, picture(size or self.size)) for frame, picture in self.pictures(frames))

    def _index(self, frame: int) -> int:
        if not 1 <= frame <= len(self.times):
            raise InputError(f"{self.path} has frames 1 to {len(self.times)}, and no frame {frame}")
        return int(frame) - 1


def black(size: Size) -> np.ndarray:
    return np.zeros((size[1], size[0], 3), np.uint8)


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
