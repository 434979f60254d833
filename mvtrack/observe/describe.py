"""Describing boxes, wherever they came from: by colour, by a joint network, or by a user's re-ID model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from mvtrack.appearance import colour_histogram
from mvtrack.appearance.embedder import Embedder
from mvtrack.boxes import Boxes, iou
from mvtrack.detect import Detector
from mvtrack.detect.device import choose_device
from mvtrack.detect.joint_detector import JointDetector
from mvtrack.fingerprint import fingerprint
from mvtrack.observe.chunk import Chunk
from mvtrack.resizing import size_of
from mvtrack.settings import Linking

APPEARANCE = ("descriptor", "embedding")
SAME_BOX = 0.98  # the IoU of a box with itself as a MOT file has rounded it

Columns = dict[str, np.ndarray]
"""Values for one or both of the `APPEARANCE` columns of `Boxes`."""


class Describer(Protocol):
    @property
    def key(self) -> str:
        """Changes whenever the results may."""

    def __call__(self, chunk: Chunk, boxes: Boxes) -> Columns:
        """For one or more boxes on the chunk's frames, in the view's pixels."""


def load_describers(detector: Detector | None, linking: Linking, again: bool = False) -> list[Describer]:
    """In the order in which they fill their columns. `again` is for boxes that an earlier run has found."""
    chosen: list[Describer] = [ByColour()]
    if isinstance(detector, JointDetector) and detector.design.embedding:
        chosen = [ByJointNetwork(detector, again)]
    if linking.embedder:
        chosen.append(ByEmbedder(Embedder(linking.embedder, choose_device(linking.device))))
    return chosen


class ByColour:
    key = "colour"

    def __call__(self, chunk: Chunk, boxes: Boxes) -> Columns:
        return {"descriptor": colour_histogram.describe(*_at_working_size(chunk, boxes))}


@dataclass(frozen=True)
class ByJointNetwork:
    network: JointDetector
    again: bool

    @property
    def key(self) -> str:
        return fingerprint(self.network.key, self.network.image_size, self.again)

    def __call__(self, chunk: Chunk, boxes: Boxes) -> Columns:
        if boxes.embedding.shape[1]:  # it found these boxes itself, and described them in the same pass
            return {}
        by_frame, boxes = _at_working_size(chunk, boxes)
        images, given = zip(
            *((by_frame[frame], boxes[rows]) for frame, rows in boxes.by_frame()), strict=True
        )
        described = self._find_again(images, given) if self.again else []
        described = described or self.network.describe(images, given)
        return {name: np.concatenate([getattr(b, name) for b in described]) for name in APPEARANCE}

    def _find_again(self, images: Sequence[np.ndarray], given: Sequence[Boxes]) -> list[Boxes]:
        """The network's own detection of each box, or none unless it finds them all.

        It describes those at their peaks, which are not quite their boxes' centres.
        """
        described = []
        for image, boxes, found in zip(images, given, self.network(images), strict=True):
            overlaps = iou(boxes.xyxy[:, None], found.xyxy.clip(0, np.tile(size_of(image), 2)))
            if overlaps.max(axis=1, initial=0).min() < SAME_BOX:
                return []
            described.append(found[overlaps.argmax(axis=1)])
        return described


@dataclass(frozen=True)
class ByEmbedder:
    embedder: Embedder

    @property
    def key(self) -> str:
        return self.embedder.key

    def __call__(self, chunk: Chunk, boxes: Boxes) -> Columns:
        frames = ((chunk.original(frame - chunk.first), boxes[rows]) for frame, rows in boxes.by_frame())
        return {"embedding": self.embedder.embed(frames)}


def _at_working_size(chunk: Chunk, boxes: Boxes) -> tuple[dict[int, np.ndarray], Boxes]:
    """The chunk's images by frame, and the boxes in their pixels."""
    return dict(enumerate(chunk.images, chunk.first)), replace(boxes, xyxy=boxes.xyxy / chunk.plan.scale)
