"""Finding targets in images. A detector is one file behind `Detector`, chosen in `load_detector`."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.detect.device import choose_device
from mvtrack.errors import InputError
from mvtrack.settings import Detecting, Linking

# onnxruntime reports its use to its makers unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class Detector(Protocol):
    key: str  # changes whenever the results may: with the model's files, the device and the precision
    strong: float  # the score from which a box can start a tracklet
    weak: float  # the score under which a box is noise
    small: float  # input pixels: targets whose longer side is under this call for tiles; 0 for never
    classes: tuple[str, ...]  # the names of the own classes among its boxes
    device: str  # where the network runs: cpu or cuda

    def long_side(self, size: tuple[int, int]) -> int:
        """The long side to which an image of this width and height is scaled."""

    def __call__(self, images: Sequence[np.ndarray]) -> list[Boxes]:
        """The boxes in each RGB image, in that image's pixels. Sizes may differ; `frame` is ignored."""


def load_detector(detecting: Detecting, linking: Linking) -> Detector:
    device = choose_device(linking.device)
    if linking.weights:
        from mvtrack.detect.joint import JointDetector

        return JointDetector(linking.weights, detecting.image_size, device, detecting.classes)
    if detecting.detector.lower().endswith(".onnx"):
        from mvtrack.detect.yolo import YoloDetector

        return YoloDetector(Path(detecting.detector), detecting.image_size, device, detecting.classes)
    _refuse_other_files(Path(detecting.detector))
    from mvtrack.detect.hub import HubDetector

    return HubDetector(detecting.detector, detecting.image_size, device, detecting.classes)


def _refuse_other_files(path: Path) -> None:
    if path.suffix.lower() == ".pt":
        quoted = shlex.quote(str(path))
        raise InputError(
            f"{path} is a pickle, and loading it would run its code. Export it with "
            f"`yolo export model={quoted} format=onnx` (in YOLOv5 or v7's folder: "
            f"`python export.py --weights {quoted}` with `--include onnx` or `--grid`), "
            f"then give --detector {path.with_suffix('.onnx')}"
        )
    if path.is_file() or path.suffix.lower() in (".pth", ".safetensors"):
        raise InputError(f"{path}: export a YOLO to .onnx, or give a joint network as --weights")
