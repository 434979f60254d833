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
    """One that has `any_size = True` also takes a long side for each image, and costs less on small ones."""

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
    """It returns quickly: networks load at their first call."""
    path = linking.weights or Path(detecting.detector)
    options = detecting.image_size, choose_device(linking.device), detecting.classes
    if linking.weights:
        from mvtrack.detect.joint_detector import JointDetector

        try:
            return JointDetector(path, *options)
        except InputError as error:
            if path.suffix.lower() in (".pt", ".onnx"):
                raise InputError(f"{error}. {_yolo_advice(path)}") from error
            raise
    if path.suffix.lower() == ".onnx":
        from mvtrack.detect.yolo import YoloDetector

        return YoloDetector(path, *options)
    if path.suffix.lower() == ".pt":
        raise InputError(f"{path} is a pickle, and loading it would run its code. {_yolo_advice(path)}")
    if path.is_file() or path.suffix.lower() in (".pth", ".safetensors"):
        raise InputError(f"{path}: export a YOLO to .onnx, or give a joint network as --weights")
    from mvtrack.detect.hub import HubDetector

    return HubDetector(detecting.detector, *options)


def _yolo_advice(path: Path) -> str:
    given, exported = (shlex.quote(str(file)) for file in (path, path.with_suffix(".onnx")))
    export = (
        f"export it with `yolo export model={given} format=onnx` (in YOLOv5 or v7's folder, "
        f"`python export.py --weights {given}` with `--include onnx` or `--grid`), then "
    )
    return f"If it is a YOLO, {export if given != exported else ''}give --detector {exported}"
