"""A user's YOLO detector, exported to ONNX."""

import ast
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.classes import DROPPED
from mvtrack.detect.labels import choose_classes
from mvtrack.detect.network import OnnxNetwork
from mvtrack.errors import InputError
from mvtrack.fingerprint import fingerprint
from mvtrack.io.video.view import Size, fit, size_of
from mvtrack.nets.design import padded

logger = logging.getLogger(__name__)

DEFAULT_SIDE = 640  # pixels, for a file that takes any size
COCO = {0: "person", 1: "bicycle", 2: "car", 3: "motorcycle", 5: "bus", 7: "truck"}
COCO_CLASSES = 80


class YoloDetector:
    strong, weak, small = 0.4, 0.1, 24.0

    def __init__(self, path: Path, image_size: int | None, device: str, wanted: Sequence[str] = ()) -> None:
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        self.path, self.side = path, image_size or DEFAULT_SIDE
        try:
            self.network = OnnxNetwork(path, device)
            _, _, height, width = self.network.input.shape
            self.canvas = (width, height) if isinstance(width, int) and isinstance(height, int) else None
            metadata = self.network.session.get_modelmeta().custom_metadata_map
            names = ast.literal_eval(metadata.get("names", "{}"))
            names = names if isinstance(names, dict) else dict(enumerate(names))
            blank = np.zeros((1, 1, 3), np.uint8)
            rows, columns = self.network([blank], [(1, 1)], [self._canvas((self.side,) * 2)])[0][0].shape
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"{path} is not a YOLO detector in ONNX: {error}") from error
        if self.canvas and image_size not in (None, max(self.canvas)):
            raise InputError(f"{path} takes only {width}x{height}: drop --image-size, or export it again")

        if device == "cuda" and "CUDAExecutionProvider" not in self.network.session.get_providers():
            logger.warning(f"{path} runs on the CPU: for CUDA, replace onnxruntime with onnxruntime-gpu")

        # v8 and v11 give (4 + classes, anchors). End-to-end models give (boxes, 6).
        self.end_to_end = columns == 6
        classes = len(names) or (COCO_CLASSES if self.end_to_end else rows - 4)
        if not self.end_to_end and (rows != 4 + classes or not 0 < classes < columns):
            raise InputError(f"{path} gives {rows}x{columns} values: not YOLO v8's layout, nor end-to-end")
        if not names and classes not in (1, COCO_CLASSES):
            raise InputError(f"{path} does not name its {classes} classes: export it with 'names' metadata")
        if not names and classes == COCO_CLASSES:
            logger.warning(f"{path} does not name its classes; taking them as COCO's")
        names = names or (COCO if classes > 1 else {0: ""})
        listed = [str(names.get(number, "")) for number in range(max(names) + 1)]
        self.labels, self.classes = choose_classes(listed, wanted, str(path))
        self.key = fingerprint(path, self.network.session.get_providers())

    def long_side(self, size: Size) -> int:
        if self.canvas is None:
            return self.side
        return int(max(size) * min(self.canvas[0] / size[0], self.canvas[1] / size[1]) + 1e-6)

    def _canvas(self, size: Size) -> Size:
        return self.canvas or (padded(size[0]), padded(size[1]))

    def __call__(self, images: Sequence[np.ndarray]) -> list[Boxes]:
        given = [size_of(image) for image in images]
        sizes = [fit(size, self.long_side(size)) for size in given]
        outputs = self.network(images, sizes, [self._canvas(size) for size in sizes])
        scales = np.tile(np.divide(given, sizes), 2)
        return [self._decode(out[0].astype(float), scale) for out, scale in zip(outputs, scales, strict=True)]

    def _decode(self, output: np.ndarray, scale: np.ndarray) -> Boxes:
        if self.end_to_end:
            xyxy, score, number = output[:, :4], output[:, 4], output[:, 5].astype(int)
        else:
            centre, half = output[:2].T, output[2:4].T / 2
            xyxy = np.hstack([centre - half, centre + half])
            score, number = output[4:].max(axis=0), output[4:].argmax(axis=0)
        known = (number >= 0) & (number < len(self.labels))
        label = np.where(known, self.labels[number * known], DROPPED)
        return Boxes.of(0, xyxy * scale, score=score, label=label)
