"""Finding targets in images. A detector is one file behind `Detector`, chosen in `load_detector`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.detect.device import choose_device
from mvtrack.settings import Detecting, Linking

# onnxruntime reports its use to its makers unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class Detector(Protocol):
    key: str  # changes whenever the results may: with the model's files, the device and the precision
    strong: float  # the score from which a box can start a tracklet
    weak: float  # the score under which a box is noise
    small: float  # input pixels: targets whose longer side is under this call for tiles; 0 for never
    classes: tuple[str, ...]  # the names of the own classes among its boxes

    def long_side(self, size: tuple[int, int]) -> int:
        """The long side to which an image of this width and height is scaled."""

    def __call__(self, images: Sequence[np.ndarray]) -> list[Boxes]:
        """The boxes in each RGB image, in that image's pixels. Sizes may differ; `frame` is ignored."""


@runtime_checkable
class Describer(Protocol):
    def describe(self, images: Sequence[np.ndarray], boxes: Sequence[Boxes]) -> list[Boxes]:
        """Each image's given boxes, with a learned `look` and `embedding`."""


def load_detector(detecting: Detecting, linking: Linking) -> Detector:
    device = choose_device(linking.device)
    if linking.weights:
        from mvtrack.detect.joint import JointDetector

        return JointDetector(linking.weights, detecting.image_size, device, detecting.classes)
    if detecting.detector.lower().endswith(".onnx"):
        from mvtrack.detect.yolo import YoloDetector

        return YoloDetector(Path(detecting.detector), detecting.image_size, device, detecting.classes)
    from mvtrack.detect.hub import HubDetector

    return HubDetector(detecting.detector, detecting.image_size, device, detecting.classes)
