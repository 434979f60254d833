"""The two ways to put boxes on a chunk's frames: by detecting, or from what the user supplies."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import NamedTuple, Protocol

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes, sizes
from mvtrack.detect import Detector
from mvtrack.detect.hub import HubDetector
from mvtrack.detect.search import Search
from mvtrack.fingerprint import fingerprint
from mvtrack.io.video.view import View
from mvtrack.observe.chunk import THUMBNAIL, Chunk
from mvtrack.observe.cutout import Cutout, choose_cutout
from mvtrack.observe.keyframes import Keyframes, Policy
from mvtrack.observe.plan import Plan
from mvtrack.resizing import fit, size_of

DESCRIBED_SIDE = 64  # pixels along a typical box's longer side: more detail does not change its descriptor
CHEAP_TILES = 2  # along a side, up to which a GPU examines every frame
LIGHT_DENSITY = 2  # of the keyframes of a YOLO or a joint network, which cost a fraction of a transformer


class ChunkBoxes(NamedTuple):
    """On a chunk's new frames."""

    examined: np.ndarray  # (F,)
    boxes: Boxes  # in the view's pixels


class Examiner(Protocol):
    key: str  # changes whenever the results may
    strong: float
    classes: tuple[str, ...]  # the names of a model's own classes among its boxes

    def plan(self, view: View, first: int, last: int | None) -> Plan:
        """For a stream, `view` holds a few of its first frames, and `last` is None."""

    def examine(
        self, chunks: Sequence[Chunk], before: Sequence[ChunkBoxes | None], at_most: int | None
    ) -> list[ChunkBoxes]:
        """`before` is what each chunk's predecessor showed. A detector runs on `at_most` so many frames."""


class FromDetector:
    def __init__(self, search: Search) -> None:
        self.search, self.strong, self.classes = search, search.strong, search.detector.classes
        self.key = fingerprint(search.detector.key, search.detecting)

    def plan(self, view: View, first: int, last: int | None) -> Plan:
        tiles = self.search.choose_tiles(view, first if last else 1, last or len(view.times))
        side = max(self.search.frame_size(view, tiles))
        return Plan(view.name, view.size, fit(view.size, side), first, last, tiles)

    def examine(
        self, chunks: Sequence[Chunk], before: Sequence[ChunkBoxes | None], at_most: int | None
    ) -> list[ChunkBoxes]:
        choices = [
            Keyframes(chunk, _seed(chunk, found), self._policy(chunk.plan, at_most))
            for chunk, found in zip(chunks, before, strict=True)
        ]
        while wanted := [(choice, index) for choice in choices for index in choice.wanted()]:
            found = iter(self._search([job for job in wanted if not job[0].chunk.blank[job[1]]]))
            for choice, index in wanted:
                choice.found[index] = Boxes.of([], []) if choice.chunk.blank[index] else next(found)
        return [_gather(choice.chunk, choice.found) for choice in choices]

    def _search(self, jobs: Sequence[tuple[Keyframes, int]]) -> list[Boxes]:
        """The boxes on these frames, from one batch."""
        images, cutouts, sides = [], [], []
        for choice, index in jobs:
            image, size = choice.chunk.images[index], choice.chunk.plan.working_size
            scale = self.search.detector.long_side(size) / max(size)
            cutouts.append(self._cutout(choice, index, scale))
            images.append(cutouts[-1].cut(image) if cutouts[-1] else image)
            sides.append(round(scale * max(size_of(images[-1]))) if cutouts[-1] else 0)
        found = self.search(images, [choice.chunk.plan.tiles for choice, _ in jobs], sides)
        return [part.put_back(boxes) if part else boxes for boxes, part in zip(found, cutouts, strict=True)]

    def _cutout(self, choice: Keyframes, index: int, scale: float) -> Cutout | None:
        allowed = getattr(self.search.detector, "any_size", False) and choice.chunk.plan.tiles == 1
        return (
            choose_cutout(choice.chunk, choice.found, index, scale) if allowed and not choice.every else None
        )

    def _policy(self, plan: Plan, at_most: int | None) -> Policy:
        """The cheaper the detector, the more keyframes. No clock decides it, so that runs repeat."""
        detector, every = self.search.detector, self.search.detecting.detect_every
        if detector.device == "cuda" and plan.tiles <= CHEAP_TILES:  # choosing would cost what it saves
            every = every or 1
        return Policy(self.strong, 1 if isinstance(detector, HubDetector) else LIGHT_DENSITY, every, at_most)


class FromSupplied:
    strong = 0.0
    classes: tuple[str, ...] = ()

    def __init__(
        self, boxes: Mapping[str, Boxes], network: Detector | None, sides: Mapping[str, int | None]
    ) -> None:
        """`network` will describe them, if any. `sides` are the long sides at which a run found them."""
        self.boxes = {name: own.without_appearance() for name, own in boxes.items()}
        self.network, self.sides = network, sides
        blocks = (block for own in self.boxes.values() for block in spool.blocks(own))
        digests = (
            fingerprint(getattr(block, column.name).tobytes()) for block in blocks for column in fields(Boxes)
        )
        self.key = fingerprint(*self.boxes, *digests)

    def plan(self, view: View, first: int, last: int | None) -> Plan:
        side = self.sides.get(view.name) or self._needed_side(view)
        return Plan(view.name, view.size, fit(view.size, min(side, max(view.size))), first, last)

    def _needed_side(self, view: View) -> int:
        if self.network:
            return self.network.long_side(view.size)
        boxes = self.boxes[view.name]
        typical = np.median(sizes(spool.sample(boxes.xyxy)).max(axis=1)) if len(boxes) else np.inf
        return max(int(max(view.size) * DESCRIBED_SIDE / max(typical, 1)), THUMBNAIL)

    def examine(
        self, chunks: Sequence[Chunk], before: Sequence[ChunkBoxes | None], at_most: int | None
    ) -> list[ChunkBoxes]:
        found = []
        for chunk in chunks:
            boxes = self.boxes[chunk.plan.name]
            rows = boxes.rows(chunk.first + chunk.new[0], chunk.first + chunk.last)
            found.append(ChunkBoxes(np.ones(len(chunk.new), bool), spool.load(boxes[rows])))
        return found


def _seed(chunk: Chunk, before: ChunkBoxes | None) -> dict[int, Boxes]:
    """The boxes of the frame that a chunk shares with the one before, if that was examined."""
    if before is None or not before.examined[-1]:
        return {}
    boxes = before.boxes[before.boxes.rows(chunk.first)]
    return {0: replace(boxes, xyxy=boxes.xyxy / chunk.plan.scale)}


def _gather(chunk: Chunk, by_index: Mapping[int, Boxes]) -> ChunkBoxes:
    """Rounds the boxes as a MOT file does, so that a run on `det/` starts from the very same numbers."""
    new = {index: by_index[index] for index in chunk.new if index in by_index}
    boxes = Boxes.concatenate([replace(b, frame=np.full(len(b), chunk.first + i)) for i, b in new.items()])
    xyxy = boxes.xyxy * chunk.plan.scale
    near = xyxy[:, :2].round(2)
    boxes = replace(boxes, xyxy=np.hstack([near, near + sizes(xyxy).round(2)]), score=boxes.score.round(6))
    return ChunkBoxes(np.isin(chunk.new, list(new)), boxes)
