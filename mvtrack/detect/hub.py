"""A transformers detector, from Hugging Face or from a folder. Only exporting it or CUDA needs torch."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from mvtrack.boxes import Boxes
from mvtrack.classes import DROPPED, is_own, kind, label_of
from mvtrack.detect.device import has_vnni
from mvtrack.detect.labels import choose_classes
from mvtrack.detect.network import open_network
from mvtrack.errors import InputError
from mvtrack.fingerprint import fingerprint
from mvtrack.io.video.view import Size, fit, size_of
from mvtrack.nets.design import padded

LONG_SIDES = (480, 768)  # pixels: smaller frames are enlarged, and larger ones shrunk
# Strong and weak scores. These models' softmax is overconfident; the others' sigmoid is not.
THRESHOLDS = {"detr": (0.97, 0.3), "yolos": (0.9, 0.3)}
SIGMOID_THRESHOLDS = (0.5, 0.2)
ANY_SIZE = {"detr", "conditional_detr", "yolos"}  # the traces of others hold at one input size only
INT8_HOLDS = {"facebook/detr-resnet-50"}  # measured: see docs/detection.md
WEIGHTS = ("*.safetensors", "pytorch_model*.bin")  # by preference; the second is read without running code
SETTINGS = ("config.json", "preprocessor_config.json")
REVISION = 2  # of the exported graph: raise it when a change makes cached files stale


class HubDetector:
    small = 24.0

    def __init__(self, name: str, image_size: int | None, device: str, wanted: Sequence[str] = ()) -> None:
        if Path(name).is_file() or name.endswith((".pt", ".pth", ".safetensors")):
            raise InputError(f"{name}: export a YOLO to .onnx, or give a joint network as --weights")
        folder = Path(name) if Path(name).is_dir() else download(name)
        config, processing = (read_json(folder / file, name) for file in SETTINGS)
        if not has_weights(folder):
            raise InputError(f"{name} holds no weights ({' or '.join(WEIGHTS)})")
        by_number = config.get("id2label") or {
            "0": "LABEL_0",
            "1": "LABEL_1",
        }  # transformers omits its default
        names = [str(by_number.get(str(number), "")) for number in range(max(map(int, by_number)) + 1)]
        self.labels, self.classes = choose_classes(names, wanted, name)
        every = np.array([label_of(text) for text in names])
        built_in = (every > DROPPED) & ~is_own(every)
        self.contends = built_in | (self.labels != DROPPED)
        self.kin = np.outer(built_in, built_in) & (kind(every)[:, None] == kind(every)) | np.eye(
            len(names), dtype=bool
        )
        family = config.get("model_type", "")
        self.strong, self.weak = THRESHOLDS.get(family, SIGMOID_THRESHOLDS)
        self.image_size, self.fixed = image_size, fixed_size(processing, image_size)

        def build() -> Any:
            from mvtrack.detect.transformer import load_transformer

            return load_transformer(folder, processing, name)

        # A download's folder is named after its commit, and stays the same in a copy of the cache.
        files = sorted(folder.glob("*.*")) if Path(name).is_dir() else [name, folder.name]
        model = fingerprint(REVISION, *files)
        int8 = device == "cpu" and name in INT8_HOLDS and has_vnni() and not os.environ.get("MVTRACK_FLOAT")
        self.key = fingerprint(model, device, int8)
        self.network = open_network(build, model, device, family in ANY_SIZE, int8)

    def long_side(self, size: Size) -> int:
        return max(self.fixed) if self.fixed else self.image_size or int(np.clip(max(size), *LONG_SIDES))

    def __call__(self, images: Sequence[np.ndarray]) -> list[Boxes]:
        sizes = [size_of(image) for image in images]
        outputs = self.network(images, [self.fixed or fit(size, self.long_side(size)) for size in sizes])
        return [
            self._decode(logits, boxes, size) for (logits, boxes), size in zip(outputs, sizes, strict=True)
        ]

    def _decode(self, logits: np.ndarray, boxes: np.ndarray, size: Size) -> Boxes:
        exclusive = logits.shape[-1] > len(self.labels)  # it has a last column for "no object"
        chances = softmax(logits, axis=-1)[:, :-1] if exclusive else expit(logits)
        best = (chances * self.contends).argmax(axis=-1)
        # A van that is half car and half truck is surely a vehicle.
        score = (
            (chances * self.kin[best]).sum(axis=-1) if exclusive else (chances * self.contends).max(axis=-1)
        )
        centre, half = boxes[:, :2], boxes[:, 2:] / 2
        xyxy = np.hstack([centre - half, centre + half]) * np.tile(size, 2)
        return Boxes.of(0, xyxy, score=score, label=self.labels[best])


def fixed_size(processing: dict[str, Any], image_size: int | None) -> Size | None:
    """The size of a model that was trained on frames stretched to one shape, such as RT-DETR."""
    size = processing.get("size")
    if not isinstance(size, dict) or not (size.get("width") and size.get("height")):
        return None
    width, height = fit((size["width"], size["height"]), image_size or max(size["width"], size["height"]))
    return padded(width), padded(height)  # their feature pyramids need whole cells


def download(name: str) -> Path:
    """The model's folder in Hugging Face's cache. The network is used only if it is not there."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # they would garble ours, and ignore --quiet
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "preprocessor_config.json")  # fetched last
        if isinstance(cached, str) and has_weights(folder := Path(cached).parent):
            return folder
        for weights in WEIGHTS:
            if has_weights(Path(snapshot_download(name, allow_patterns=["config.json", weights]))):
                break
        return Path(snapshot_download(name, allow_patterns=["preprocessor_config.json", "*.index.json"]))
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's, and the system's
        cause = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
        raise InputError(
            f"the detector '{name}' is not a folder or an .onnx file, and cannot be downloaded from Hugging "
            f"Face{cause}. Check the name and the network, or fetch it on another machine "
            "with `hf download NAME --local-dir FOLDER` and give --detector FOLDER"
        ) from error


def has_weights(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in WEIGHTS)


def read_json(path: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{name} is not a transformers detector: cannot read {path.name}") from error
