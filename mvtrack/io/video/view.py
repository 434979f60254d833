"""A view's recording: a video file, a folder of images or an array."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from mvtrack.errors import InputError
from mvtrack.io.file_names import IMAGE_SUFFIXES, check_exists
from mvtrack.io.folders import footage_in
from mvtrack.io.video.images import ImageFiles
from mvtrack.io.video.video_file import VideoFile
from mvtrack.settings import DEFAULT_FPS
from mvtrack.sources import Frame, Size

logger = logging.getLogger(__name__)

SAMPLES, SAMPLE_BYTES = 16, 16_384  # of the files, for a checksum that takes no time


class Footage(Protocol):
    """Frames as one kind of storage holds them."""

    files: Sequence[Path]
    size: Size
    stored_size: Size  # differs where pixels are not square
    times: np.ndarray
    rate_stated: bool
    entries: np.ndarray  # the indices at which decoding can start

    def decode(self, indices: Iterable[int], size: Size) -> Iterator[tuple[int, np.ndarray | None]]:
        """The frames at increasing indices from 0, or None for one that is damaged."""


@dataclass(frozen=True, eq=False)
class View:
    """A `mvtrack.sources.Recording`."""

    name: str
    path: Path
    size: Size  # upright
    times: np.ndarray  # (F,) increasing seconds from 0
    footage: Footage
    rate_stated: bool = True  # by the files or the user, and not assumed

    @property
    def files(self) -> Sequence[Path]:
        return self.footage.files

    @cached_property
    def checksum(self) -> str:
        digest = hashlib.sha256(str(len(self.files)).encode())
        for k in range(SAMPLES if self.files else 0):
            path = self.files[k * len(self.files) // SAMPLES]
            with path.open("rb") as file:
                file.seek(path.stat().st_size * k // SAMPLES)
                digest.update(file.read(SAMPLE_BYTES))
        return digest.hexdigest()[:20]

    @property
    def entries(self) -> np.ndarray:
        return self.footage.entries + 1

    def frames(self, size: Size | None = None) -> Iterator[Frame]:
        for number, image in self.read(range(1, len(self.times) + 1), size):
            yield Frame(number, float(self.times[number - 1]), image)

    def read(self, frames: Iterable[int], size: Size | None = None) -> Iterator[tuple[int, np.ndarray]]:
        """The frames with these increasing numbers, from 1, as upright RGB. One that is damaged is black."""
        warned, size = False, size or self.size
        for index, image in self.footage.decode(map(self._index, frames), size):
            if image is None and not warned:
                warned = True
                logger.warning(
                    f"{self.path}: frame {index + 1} is damaged; frames that do not decode count as empty"
                )
            yield index + 1, np.zeros((size[1], size[0], 3), np.uint8) if image is None else image

    def _index(self, frame: int) -> int:
        if not 1 <= frame <= len(self.times):
            raise InputError(f"{self.path} has frames 1 to {len(self.times)}, and no frame {frame}")
        return int(frame) - 1


def open_view(path: Path, name: str, fps: float | None = None) -> View:
    """Indexes a video, an image folder or one photograph. `fps` replaces the file's own timestamps."""
    view = _index(Path(path), name)
    if fps is not None:
        return replace(view, times=np.arange(len(view.times)) / fps, rate_stated=True)
    if not view.rate_stated and isinstance(view.footage, VideoFile):
        logger.warning(f"{view.path} states no frame rate: taking {DEFAULT_FPS:g}, unless you give --fps")
    return view


def reopen_view(path: Path, name: str, size: Size, last_frame: int, checksum: str | None) -> View:
    """The view that a run tracked at `size`, unless its files have been replaced since."""
    view = _index(path, name)
    fits = size in (view.size, view.footage.stored_size) and len(view.times) >= last_frame
    if not fits or checksum not in (None, view.checksum):
        raise InputError(f"{path} is no longer the video that was tracked")
    return replace(view, size=size)


def _index(path: Path, name: str) -> View:
    check_exists(path)
    path = footage_in(path)
    stills = path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES
    footage: Footage = ImageFiles(path) if stills else VideoFile(path)
    return View(name, path, footage.size, footage.times, footage, footage.rate_stated)
