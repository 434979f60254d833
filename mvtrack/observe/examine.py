"""The two ways to put boxes on a chunk's frames: by detecting, or from what the user supplies."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Protocol

import numpy as np

from mvtrack.boxes import Boxes, sizes
from mvtrack.detect import Detector
from mvtrack.detect.search import Search
from mvtrack.fingerprint import fingerprint
from mvtrack.io.video.view import View, fit
from mvtrack.observe.chunk import THUMBNAIL, Chunk
from mvtrack.observe.keyframes import Keyframes
from mvtrack.observe.plan import Plan

DESCRIBED_SIDE = 64  # pixels along a typical box's longer side: more detail does not change its descriptor
CHEAP_TILES = 2  # along a side, up to which a GPU examines every frame

Found = dict[int, Boxes]
"""By the index of each of a chunk's examined frames, its boxes in the view's pixels."""


class Examiner(Protocol):
    key: str  # changes whenever the results may
    strong: float
    classes: tuple[str, ...]  # the names of a model's own classes among its boxes

    def plan(self, view: View, first: int, last: int | None) -> Plan:
        """For a stream, `view` holds a few of its first frames, and `last` is None."""

    def examine(self, chunks: Sequence[Chunk], known: Sequence[Found], at_most: int | None) -> list[Found]:
        """Adds to what is `known` of each chunk, by choice on `at_most` so many of its frames."""


class Detected:
    def __init__(self, search: Search) -> None:
        self.search, self.strong, self.classes = search, search.strong, search.detector.classes
        self.key = fingerprint(search.detector.key, search.detecting)

    def plan(self, view: View, first: int, last: int | None) -> Plan:
        tiles = self.search.choose_tiles(view, first if last else 1, last or len(view.times))
        side = max(self.search.frame_size(view, tiles))
        return Plan(view.name, view.size, fit(view.size, side), first, last, tiles)

    def examine(self, chunks: Sequence[Chunk], known: Sequence[Found], at_most: int | None) -> list[Found]:
        choices = [
            Keyframes(
                chunk, _scaled(found, 1 / chunk.plan.scale), self.strong, self._every(chunk.plan), at_most
            )
            for chunk, found in zip(chunks, known, strict=True)
        ]
        while wanted := [(choice, index) for choice in choices for index in choice.wanted()]:
            for choice, index in wanted:
                choice.found[index] = Boxes.of([], [])
            shown = [(choice, index) for choice, index in wanted if not choice.chunk.blank[index]]
            images = [choice.chunk.images[index] for choice, index in shown]
            found = self.search(images, [choice.chunk.plan.tiles for choice, _ in shown])
            for (choice, index), boxes in zip(shown, found, strict=True):
                choice.found[index] = boxes
        return [
            {index: _as_written(boxes) for index, boxes in _scaled(c.found, c.chunk.plan.scale).items()}
            for c in choices
        ]

    def _every(self, plan: Plan) -> int | None:
        """On a GPU, choosing keyframes costs what it saves. No clock decides it, so that runs repeat."""
        cheap = self.search.detector.device == "cuda" and plan.tiles <= CHEAP_TILES
        return self.search.detecting.detect_every or (1 if cheap else None)


class Supplied:
    strong = 0.0
    classes: tuple[str, ...] = ()

    def __init__(
        self, boxes: Mapping[str, Boxes], network: Detector | None, sides: Mapping[str, int | None]
    ) -> None:
        """`network` will describe them, if any. `sides` are the long sides at which a run found them."""
        self.boxes = {name: own.without_appearance() for name, own in boxes.items()}
        self.network, self.sides = network, sides
        columns = (getattr(own, column.name) for own in self.boxes.values() for column in fields(Boxes))
        self.key = fingerprint(*self.boxes, *(column.tobytes() for column in columns))

    def plan(self, view: View, first: int, last: int | None) -> Plan:
        side = self.sides.get(view.name) or self._needed_side(view)
        return Plan(view.name, view.size, fit(view.size, min(side, max(view.size))), first, last)

    def _needed_side(self, view: View) -> int:
        if self.network:
            return self.network.long_side(view.size)
        boxes = self.boxes[view.name]
        typical = np.median(sizes(boxes.xyxy).max(axis=1)) if len(boxes) else np.inf
        return max(int(max(view.size) * DESCRIBED_SIDE / max(typical, 1)), THUMBNAIL)

    def examine(self, chunks: Sequence[Chunk], known: Sequence[Found], at_most: int | None) -> list[Found]:
        given = [self.boxes[chunk.plan.name] for chunk in chunks]
        return [
            {index: boxes[boxes.rows(chunk.first + index)] for index in chunk.new}
            for chunk, boxes in zip(chunks, given, strict=True)
        ]


def _scaled(found: Found, scale: np.ndarray) -> Found:
    return {index: replace(boxes, xyxy=boxes.xyxy * scale) for index, boxes in found.items()}


def _as_written(boxes: Boxes) -> Boxes:
    """The boxes rounded as in a MOT file, so that a run on `det/` starts from the very same numbers."""
    near = boxes.xyxy[:, :2].round(2)
    return replace(
        boxes, xyxy=np.hstack([near, near + sizes(boxes.xyxy).round(2)]), score=boxes.score.round(6)
    )
