"""Where pixels come from. Any source yields frames with their times; a recording can also seek."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

Size = tuple[int, int]  # width and height in pixels
Span = tuple[int, int]  # a first and a last frame, from 1, both included


class Frame(NamedTuple):
    number: int  # from 1
    seconds: float  # on the source's own clock
    image: np.ndarray  # (height, width, 3) RGB as a player shows it: upright, with square pixels


class Source(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def size(self) -> Size: ...

    def frames(self, size: Size | None = None) -> Iterator[Frame]:
        """All frames in order, scaled to `size` if that is given."""


class Recording(Source, Protocol):
    """A source that is all there, so that any frame can be read again."""

    @property
    def path(self) -> Path: ...

    @property
    def files(self) -> Sequence[Path]:
        """Empty for frames that are held in memory."""

    @property
    def checksum(self) -> str:
        """Tells these files from others, wherever they have been copied."""

    @property
    def times(self) -> np.ndarray:
        """The seconds of all its frames."""

    @property
    def entries(self) -> np.ndarray:
        """The frames that are quick to read, as they need few earlier ones."""

    def read(self, frames: Iterable[int], size: Size | None = None) -> Iterator[tuple[int, np.ndarray]]:
        """The images of the frames with these increasing numbers."""
