"""Describing boxes, wherever they came from: by colour, by a joint network, or by a user's re-ID model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from mvtrack.appearance import colour_histogram
from mvtrack.appearance.embedder import Embedder
from mvtrack.boxes import Boxes
from mvtrack.detect import Detector
from mvtrack.detect.device import choose_device
from mvtrack.detect.joint import JointDetector
from mvtrack.fingerprint import fingerprint
from mvtrack.observe.chunk import Chunk
from mvtrack.settings import Linking

Columns = dict[str, np.ndarray]
"""Values for `Boxes.descriptor`, `Boxes.embedding` or both."""


class Describer(Protocol):
    @property
    def key(self) -> str:
        """Changes whenever the results may."""

    def __call__(self, chunk: Chunk, boxes: Boxes) -> Columns:
        """For one or more boxes on the chunk's frames, in the view's pixels."""


def load_describers(detector: Detector | None, linking: Linking) -> list[Describer]:
    """In the order in which they fill their columns."""
    chosen: list[Describer] = [ByColour()]
    if isinstance(detector, JointDetector) and detector.design.embedding:
        chosen = [ByJointNetwork(detector)]
    if linking.embedder:
        chosen.append(ByEmbedder(Embedder(linking.embedder, choose_device(linking.device))))
    return chosen


class ByColour:
    key = "colour"

    def __call__(self, chunk: Chunk, boxes: Boxes) -> Columns:
        vectors = [colour_histogram.describe(image, own) for image, own in _at_working_size(chunk, boxes)]
        return {"descriptor": np.concatenate(vectors)}


@dataclass(frozen=True)
class ByJointNetwork:
    network: JointDetector

    @property
    def key(self) -> str:
        return fingerprint(self.network.key, self.network.image_size)

    def __call__(self, chunk: Chunk, boxes: Boxes) -> Columns:
        if boxes.embedding.shape[1]:  # it found these boxes itself, and described them in the same pass
            return {}
        boxes = Boxes.concatenate(self.network.describe(*zip(*_at_working_size(chunk, boxes), strict=True)))
        return {"descriptor": boxes.descriptor, "embedding": boxes.embedding}


@dataclass(frozen=True)
class ByEmbedder:
    embedder: Embedder

    @property
    def key(self) -> str:
        return self.embedder.key

    def __call__(self, chunk: Chunk, boxes: Boxes) -> Columns:
        frames = ((chunk.original(frame - chunk.first), boxes[rows]) for frame, rows in boxes.by_frame())
        return {"embedding": self.embedder.embed(frames)}


def _at_working_size(chunk: Chunk, boxes: Boxes) -> Iterator[tuple[np.ndarray, Boxes]]:
    """Each image that has boxes, with them in its pixels."""
    boxes = replace(boxes, xyxy=boxes.xyxy / chunk.plan.scale)
    return ((chunk.images[frame - chunk.first], boxes[rows]) for frame, rows in boxes.by_frame())
