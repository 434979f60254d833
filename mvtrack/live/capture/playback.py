"""A recording as a live source: all its frames at once, or each when it is due."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from threading import Event
from typing import Self

import numpy as np

from mvtrack.io.video.view import View
from mvtrack.observe.spans import Span, spans_of
from mvtrack.settings import DEFAULT_FPS, Linking
from mvtrack.sources import Frame, Size

BEHIND = 0.3  # seconds by which decoding may lag before it skips


@dataclass(frozen=True)
class Playback:
    view: View
    times: np.ndarray  # of all its frames, with the offset that the user gave
    span: Span

    @classmethod
    def of_all(cls, views: Mapping[str, View], linking: Linking) -> dict[str, Self]:
        clocks = {name: view.times + linking.offsets.get(name, 0.0) for name, view in views.items()}
        spans = spans_of(clocks, linking.frames, _rate(next(iter(clocks.values()))), True) if views else {}
        return {name: cls(view, clocks[name], spans[name]) for name, view in views.items()}

    @property
    def size(self) -> Size:
        return self.view.size

    @property
    def fps(self) -> float:
        return _rate(self.times)

    @property
    def start(self) -> float:
        return float(self.times[self.span[0] - 1])

    @property
    def picture(self) -> np.ndarray:
        return next(self.view.read([self.span[0]]))[1]

    def read(self, size: Size) -> Iterator[Frame]:
        for number, image in self.view.read(range(self.span[0], self.span[1] + 1), size):
            yield Frame(number, float(self.times[number - 1]), image)

    def play(self, size: Size, origin: float, stop: Event) -> Iterator[tuple[int, float, np.ndarray | None]]:
        """See `Arrivals`. Its clock was 0 at the `time.monotonic` of `origin`."""

        def wanted() -> Iterator[int]:
            number = self.span[0]
            while number < self.span[1]:
                yield number
                now = time.monotonic() - origin
                number = (
                    number + 1 if now - self.times[number] < BEHIND else int(self.times.searchsorted(now)) + 1
                )
            yield self.span[1]

        last = self.span[0] - 1
        for number, image in self.view.read(wanted(), size):
            if stop.wait(max(origin + self.times[number - 1] - time.monotonic(), 0)):
                return
            yield from (
                (skipped, float(self.times[skipped - 1]), None) for skipped in range(last + 1, number)
            )
            yield (last := number), float(self.times[number - 1]), image


def _rate(times: np.ndarray) -> float:
    return float(1 / np.median(np.diff(times))) if len(times) > 1 else DEFAULT_FPS
