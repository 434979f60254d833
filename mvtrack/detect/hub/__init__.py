"""A transformers detector, from Hugging Face or from a folder. Once exported, the CPU needs no torch."""

import json
import os
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.classes import DROPPED, is_own, kind, label_of
from mvtrack.detect.class_choice import choose_classes
from mvtrack.detect.device import weight_bits
from mvtrack.detect.hub.download import WEIGHTS, download, has_weights
from mvtrack.detect.hub.processor import Processor
from mvtrack.detect.runtime.network import open_network
from mvtrack.errors import InputError
from mvtrack.fingerprint import fingerprint
from mvtrack.resizing import size_of
from mvtrack.settings import Detecting
from mvtrack.sources import Size

# Strong and weak scores. These models' softmax is overconfident; the others' sigmoid is not.
THRESHOLDS = {"detr": (0.95, 0.5), "yolos": (0.9, 0.3)}
SIGMOID_THRESHOLDS = (0.5, 0.2)
# The families whose ONNX traces hold at any size, and at one. Others run in torch.
ANY_SIZE = {"detr", "conditional_detr", "yolos"}
ONE_SIZE = {"rt_detr", "rt_detr_v2", "d_fine"}
SETTINGS = ("config.json", "preprocessor_config.json")
UNNAMED = {"0": "LABEL_0", "1": "LABEL_1"}  # transformers' default, which it leaves out of config.json
REVISION = 6  # of the exported graph: raise it when a change makes cached files stale


class HubDetector:
    small = 24.0

    def __init__(self, name: str, image_size: int | None, device: str, wanted: Sequence[str] = ()) -> None:
        folder = Path(name) if Path(name).is_dir() else download(name)
        config, settings = (read_json(folder / file, name) for file in SETTINGS)
        if not has_weights(folder):
            raise InputError(f"{name} holds no weights ({' or '.join(WEIGHTS)})")
        try:
            self.processor = processor = Processor.of(config, settings, image_size)
            by_number = config.get("id2label") or UNNAMED
            names = [str(by_number.get(str(k), "")) for k in range(max(map(int, by_number)) + 1)]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{name}: cannot make sense of {' or '.join(SETTINGS)} ({error!r})") from error
        self.name, self.device, family = name, device, config.get("model_type", "")
        self.any_size = not (processor.stretch or processor.bounds)
        self.strong, self.weak = THRESHOLDS.get(family, SIGMOID_THRESHOLDS)

        self.labels, self.classes = choose_classes(names, wanted, name)
        every = np.array([label_of(text) for text in names])
        built_in = (every > DROPPED) & ~is_own(every)
        self.contends = built_in | (self.labels != DROPPED)  # so a car is no bus under `--classes bus`
        self.kin = np.outer(built_in, built_in) & (kind(every)[:, None] == kind(every))
        np.fill_diagonal(self.kin, True)

        default = name == Detecting.detector and folder != Path(name)

        def build() -> Any:
            from mvtrack.detect.hub.transformer import load_transformer

            return load_transformer(folder, processor, name, plain_detr=default)

        # A download's folder is named after its commit, and stays the same in a copy of the cache.
        files = sorted(folder.glob("*.*")) if Path(name).is_dir() else [name, folder.name]
        model = fingerprint(REVISION, *files, processor.canvas)
        int8 = default and device == "cpu" and not os.environ.get("MVTRACK_FLOAT")  # measured on no other
        self.key = fingerprint(model, device, int8 and weight_bits(), image_size, self.labels.tobytes())
        exports = can_export(config, one_size=bool(processor.stretch))
        self.network = open_network(build, model, device, exports=exports, size=processor.stretch, int8=int8)

    def long_side(self, size: Size) -> int:
        return max(self.processor.input_size(size))

    def __call__(self, images: Sequence[np.ndarray], sides: Sequence[int] = ()) -> list[Boxes]:
        given = [size_of(image) for image in images]
        sizes = [self.processor.input_size(size, side) for size, side in zip_longest(given, sides)]
        try:
            outputs = self.network(images, sizes)
        except (RuntimeError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(
                "{} fails on an input of {}x{}: {}".format(self.name, *sizes[0], reason)
            ) from error
        return [
            self._decode(logits, boxes, np.multiply(own, self.processor.canvas or size) / size)
            for (logits, boxes), own, size in zip(outputs, given, sizes, strict=True)
        ]

    def _decode(self, logits: np.ndarray, boxes: np.ndarray, extent: np.ndarray) -> Boxes:
        """`boxes` are centres and sizes, as fractions of `extent`."""
        softmax = logits.shape[1] > len(self.labels)  # it has a last column for "no object"
        total = np.logaddexp.reduce(logits, axis=1, keepdims=True) if softmax else np.logaddexp(0, logits)
        chances = np.exp(logits - total)[:, : len(self.labels)] * self.contends
        best = chances.argmax(axis=1)
        # A van that is half car and half truck is surely a vehicle.
        score = (chances * self.kin[best]).sum(axis=1) if softmax else chances.max(axis=1)
        centre, half = boxes[:, :2], boxes[:, 2:] / 2
        xyxy = np.hstack([centre - half, centre + half]) * np.tile(extent, 2)
        return Boxes.of(0, xyxy, score=score, label=self.labels[best])


def can_export(config: dict[str, Any], one_size: bool) -> bool:
    """Whether an ONNX trace is known to hold. A transformer as the backbone may freeze the traced size."""
    stated = config.get("backbone_config") or {}
    backbone = config.get("backbone") or stated.get("backbone") or stated.get("model_type") or "resnet"
    family = config.get("model_type")
    return bool(re.search("resnet|hgnet", backbone)) and (
        family in ANY_SIZE or (one_size and family in ONE_SIZE)
    )


def read_json(path: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{name} is not a transformers detector: cannot read {path.name} ({error})"
        ) from error
