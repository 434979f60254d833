"""The two ways to put boxes on a stretch's frames: by detecting, or from what the user supplies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from mvtrack.boxes import Boxes, sizes
from mvtrack.detect import Describer, Detector
from mvtrack.detect.search import Search
from mvtrack.fingerprint import fingerprint
from mvtrack.io.video.view import View, fit
from mvtrack.observe import keyframes
from mvtrack.observe.chunk import THUMBNAIL, Stretch
from mvtrack.observe.clip import Clip

DESCRIBED_SIDE = 64  # pixels along a typical box's longer side: more detail does not change its look


class Examiner(Protocol):
    key: str  # changes whenever the results may
    strong: float

    def plan(self, view: View, first: int, last: int) -> Clip: ...

    def examine(self, work: Sequence[tuple[Clip, Stretch]]) -> None:
        """Fills each stretch's `found`."""


class Detected:
    def __init__(self, search: Search) -> None:
        self.search, self.strong = search, search.strong
        self.key = fingerprint(search.detector.key, search.detecting)

    def plan(self, view: View, first: int, last: int) -> Clip:
        tiles = self.search.choose_tiles(view, first, last)
        return Clip(view, first, last, self.search.frame_size(view, tiles), tiles)

    def examine(self, work: Sequence[tuple[Clip, Stretch]]) -> None:
        every = self.search.detecting.detect_every
        while wanted := [
            (clip, stretch, index)
            for clip, stretch in work
            for index in keyframes.wanted(stretch, (clip.first, clip.last), self.strong, every)
        ]:
            for _, stretch, index in wanted:
                stretch.found[index] = Boxes.of([], [])
            wanted = [(clip, stretch, index) for clip, stretch, index in wanted if not stretch.blank[index]]
            found = self.search([s.images[i] for _, s, i in wanted], [clip.tiles for clip, _, _ in wanted])
            for (_, stretch, index), boxes in zip(wanted, found, strict=True):
                stretch.found[index] = boxes


class Supplied:
    strong = 0.0

    def __init__(self, boxes: Mapping[str, Boxes], detector: Detector | None) -> None:
        self.boxes, self.detector = boxes, detector
        self.key = detector.key if detector else ""

    def plan(self, view: View, first: int, last: int) -> Clip:
        boxes = self.boxes[view.name]
        boxes = boxes[boxes.rows(first, last)].without_appearance()
        if self.detector:
            side = self.detector.long_side(view.size)
        else:
            typical = np.median(sizes(boxes.xyxy).max(axis=1)) if len(boxes) else np.inf
            side = max(int(max(view.size) * DESCRIBED_SIDE / max(typical, 1)), THUMBNAIL)
        return Clip(view, first, last, fit(view.size, min(side, max(view.size))), supplied=boxes)

    def examine(self, work: Sequence[tuple[Clip, Stretch]]) -> None:
        for clip, stretch in work:
            assert clip.supplied is not None
            indices = [index for index in range(stretch.last + 1) if index not in stretch.found]
            given = [clip.supplied[clip.supplied.rows(stretch.first + index)] for index in indices]
            given = [replace(boxes, xyxy=boxes.xyxy / np.tile(clip.scale, 2)) for boxes in given]
            if isinstance(self.detector, Describer):
                given = self.detector.describe([stretch.images[index] for index in indices], given)
            stretch.found.update(zip(indices, given, strict=True))
