"""A user's YOLO or RT-DETR detector, exported to ONNX."""

import ast
import logging
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.classes import DROPPED
from mvtrack.detect.class_choice import choose_classes
from mvtrack.detect.runtime.network import OnnxNetwork
from mvtrack.detect.yolo_output import COCO_CLASSES, OutputFormat
from mvtrack.errors import InputError
from mvtrack.fingerprint import fingerprint
from mvtrack.resizing import fit, size_of
from mvtrack.sources import Size

logger = logging.getLogger(__name__)

# For a file that takes any size, and does not state these. Pixels.
DEFAULT_SIDE = 640
DEFAULT_STRIDE = 64  # that of P6 models, which suits the others too
COCO = {0: "person", 1: "bicycle", 2: "car", 3: "motorcycle", 5: "bus", 7: "truck"}
LITERALS = ("names", "stride", "imgsz", "kpt_shape", "end2end")  # metadata that is written as Python


class YoloNetwork(OnnxNetwork):
    def outputs_of(self, row: int, outputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        if outputs[0].shape[1:] == (7,):  # v7's --end2end lists a whole batch: image, corners, class, score
            return [outputs[0][outputs[0][:, 0] == row][:, [1, 2, 3, 4, 6, 5]]]
        return super().outputs_of(row, outputs[:2])


class YoloDetector:
    strong, weak, small = 0.4, 0.1, 24.0

    def __init__(self, path: Path, image_size: int | None, device: str, wanted: Sequence[str] = ()) -> None:
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        try:
            self.network = YoloNetwork(path, device)
            metadata = _parse(self.network.session.get_modelmeta().custom_metadata_map)
            _, _, height, width = self.network.input.shape
            self.fixed = (width, height) if isinstance(width, int) and isinstance(height, int) else None
            self.side = image_size or int(np.max(metadata.get("imgsz", DEFAULT_SIDE)))
            self.stride = int(np.max(metadata.get("stride", DEFAULT_STRIDE)))
            canvas = self._canvas((self.side, self.side))
            [outputs] = self.network([np.zeros((1, 1, 3), np.uint8)], [(1, 1)], [canvas])
            self.format = OutputFormat.of(outputs, canvas, metadata)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"{path} is not a YOLO detector in ONNX: {error}") from error
        if self.fixed and image_size not in (None, max(self.fixed)):
            raise InputError(f"{path} takes only {width}x{height}: drop --image-size, or export it again")

        self.path, self.device = path, self.network.device
        self.any_size = not (self.fixed or self.format.fractions)
        if device != self.device:
            logger.warning(f"{path} runs on the CPU: for CUDA, replace onnxruntime with onnxruntime-gpu")
        names = metadata.get("names") or _make_up_names(path, self.format)
        self.labels, self.classes = choose_classes(names, wanted, str(path))
        self.key = fingerprint(path, self.device, self.side, self.labels.tobytes())

    def long_side(self, size: Size) -> int:
        if self.format.fractions:
            return max(self._canvas((self.side, self.side)))
        if self.fixed:
            return int(max(size) * min(self.fixed[0] / size[0], self.fixed[1] / size[1]) + 1e-6)
        return self.side

    def _input_size(self, size: Size, side: int | None) -> Size:
        """RT-DETR learns from frames that are stretched to fill its input, and YOLO from padded ones."""
        if self.format.fractions:
            return self._canvas((self.side, self.side))
        return fit(size, side or self.long_side(size))

    def _canvas(self, size: Size) -> Size:
        return self.fixed or (size[0] + -size[0] % self.stride, size[1] + -size[1] % self.stride)

    def __call__(self, images: Sequence[np.ndarray], sides: Sequence[int] = ()) -> list[Boxes]:
        given = [size_of(image) for image in images]
        sizes = [self._input_size(size, side) for size, side in zip_longest(given, sides)]
        try:
            outputs = self.network(images, sizes, [self._canvas(size) for size in sizes])
        except Exception as error:  # as above
            raise InputError(
                f"{self.path} fails on this footage; export it at a fixed size: {error}"
            ) from error
        return [self._decode(out[0], size, own) for out, size, own in zip(outputs, sizes, given, strict=True)]

    def _decode(self, output: np.ndarray, size: Size, frame: Size) -> Boxes:
        xyxy, score, number = self.format.decode(output, self._canvas(size))
        known = (number >= 0) & (number < len(self.labels))
        label = np.where(known, self.labels[number * known], DROPPED)
        return Boxes.of(0, xyxy * np.tile(np.divide(frame, size), 2), score=score, label=label)


def _parse(metadata: Mapping[str, str]) -> dict[str, Any]:
    parsed = {key: ast.literal_eval(text) if key in LITERALS else text for key, text in metadata.items()}
    names = parsed.get("names", [])
    by_number = {int(k): name for k, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    return parsed | {"names": [str(by_number.get(k, "")) for k in range(max(by_number, default=-1) + 1)]}


def _make_up_names(path: Path, layout: OutputFormat) -> list[str]:
    """v7 exports name no classes."""
    if layout.classes == COCO_CLASSES:
        logger.warning(f"{path} does not name its classes; taking them as COCO's")
        return [COCO.get(number, "") for number in range(COCO_CLASSES)]
    if layout.classes > 1:
        logger.warning(f"{path} has no 'names' metadata: its classes are class0 to class{layout.classes - 1}")
    return [f"class{number}" for number in range(layout.classes)]
