"""A joint network as a detector: it finds targets and describes them in one pass, or only finds them.

Once a light network is in the ONNX cache, detecting with it does not import torch.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mvtrack.boxes import NO_ID, Boxes
from mvtrack.detect.class_choice import choose_classes
from mvtrack.detect.device import weight_bits
from mvtrack.detect.runtime.network import Network, open_network
from mvtrack.fingerprint import fingerprint
from mvtrack.nets.design import DLA, padded, stored_design
from mvtrack.resizing import fit, size_of
from mvtrack.sources import Size

if TYPE_CHECKING:
    from torch import nn

    from mvtrack.nets.joint import JointNet

RELEASED_STRONG = 0.5  # CrossMOT's
STRONG = 0.4  # networks trained for minutes are less sure of themselves
DETECTOR_STRONG = 0.3  # and less again on footage that they were not trained on
INT8_HOLDS = {"efficientnet_lite0"}  # measured, as detectors. MobileNetV3 loses accuracy and gains no speed
TILE_SIDE = 640  # pixels: a network without embeddings sees finer scales in tiles, so its memory is bounded


class JointDetector:
    small = 0.0  # a joint network sees targets at the size at which it learnt them, and needs no tiles

    def __init__(
        self, weights: Path, image_size: int | None, device: str, wanted: Sequence[str] = ()
    ) -> None:
        self.weights, self.image_size, self.device = Path(weights), image_size, device
        ours = stored_design(self.weights)
        self.design = ours or self.module.design
        self.strong = (STRONG if ours.embedding else DETECTOR_STRONG) if ours else RELEASED_STRONG
        holds = self.design.backbone in INT8_HOLDS and not self.design.embedding
        self.int8 = holds and device == "cpu" and not os.environ.get("MVTRACK_FLOAT")
        self.key = fingerprint(self.weights, device, self.int8 and weight_bits())
        self.weak = self.design.weak
        self.labels, self.classes = choose_classes(self.design.classes, wanted, str(weights))

    @cached_property
    def module(self) -> JointNet:
        """Stays on the CPU. `finder` and `trunk` get copies of their own, which may move to the GPU."""
        return self._load()

    @cached_property
    def finder(self) -> Network:
        return self._open(self._load, self.key)

    @cached_property
    def trunk(self) -> Network:
        return self._open(lambda: self._load().trunk, f"{self.key}-trunk")

    def long_side(self, size: Size) -> int:
        own = max(self.design.fit(size)) if self.design.embedding else min(self.design.size[0], TILE_SIDE)
        return self.image_size or own

    def __call__(self, images: Sequence[np.ndarray], sides: Sequence[int] = ()) -> list[Boxes]:
        found = []
        for (xyxy, score, number, *appearance), scale in self._run(self.finder, images, sides):
            boxes = Boxes.of(0, xyxy / scale, NO_ID, score, self.labels[number], *appearance)
            found.append(boxes[score > self.weak])
        return found

    def describe(self, images: Sequence[np.ndarray], boxes: Sequence[Boxes]) -> list[Boxes]:
        described = []
        for ((features, *_), scale), given in zip(self._run(self.trunk, images), boxes, strict=True):
            single, cross = self.module.describe_boxes(features, given.xyxy * scale)
            described.append(replace(given, descriptor=single.astype("f2"), embedding=cross.astype("f2")))
        return described

    def _load(self) -> JointNet:
        from mvtrack.nets.weights import load

        return load(self.weights)

    def _open(self, build: Callable[[], nn.Module], key: str) -> Network:
        # torch cannot export DLA's deformable convolutions.
        return open_network(build, key, self.device, exports=self.design.backbone != DLA, int8=self.int8)

    def _run(
        self, network: Network, images: Sequence[np.ndarray], sides: Sequence[int] = ()
    ) -> list[tuple[list[np.ndarray], np.ndarray]]:
        """Each image's outputs, and the factors (4,) by which its boxes were scaled."""
        own = [size_of(image) for image in images]
        sizes = [fit(size, side or self.long_side(size)) for size, side in zip_longest(own, sides)]
        outputs = network(images, sizes, [(padded(width), padded(height)) for width, height in sizes])
        return list(zip(outputs, np.tile(np.divide(sizes, own), 2), strict=True))
