"""A user's re-identification model, as ONNX: crops of boxes in, one vector for each out."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from mvtrack.appearance.colour_histogram import visible_points
from mvtrack.boxes import Boxes
from mvtrack.detect.runtime.network import OnnxNetwork
from mvtrack.errors import InputError
from mvtrack.fingerprint import fingerprint
from mvtrack.resizing import resize, size_of

CROP = (128, 256)  # the width and height for a file that takes any
MEAN, DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # ImageNet's
BATCH = 16  # crops, for a file that takes any number
LONGEST = 8192  # values for a crop: more are a feature map, which was not pooled


class Embedder:
    def __init__(self, path: Path, device: str) -> None:
        if not path.is_file():
            raise InputError(f"--embedder {path}: no such file")
        if path.suffix.lower() != ".onnx":
            raise InputError(f"--embedder {path}: export the model to an .onnx file")
        self.path = path
        try:
            self.session = OnnxNetwork(path, device).session
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"--embedder {path} cannot be loaded as ONNX: {error}") from error
        self.input, *others = self.session.get_inputs()
        shape = [side if isinstance(side, int) and side > 0 else None for side in self.input.shape]
        if others or len(shape) != 4 or shape[1] not in (3, None):
            raise self._refusal(f"it takes {self.input.shape}, not only RGB crops (N, 3, height, width)")
        self.fixed_batch, self.size = shape[0], (shape[3] or CROP[0], shape[2] or CROP[1])
        self.length = self._run([np.zeros((*self.size[::-1], 3), np.uint8)]).shape[1]
        self.key = fingerprint(path, self.session.get_providers())

    def embed(self, frames: Iterable[tuple[np.ndarray, Boxes]]) -> np.ndarray:
        """Unit vectors for all images' boxes, or zeros for a box that is mostly hidden or outside."""
        clear: list[np.bool_] = []

        def crops() -> Iterator[np.ndarray]:
            for image, boxes in frames:
                shown = visible_points(size_of(image), boxes).any(axis=(1, 2))
                clear.extend(shown.flat)
                for left, top, right, bottom in boxes.xyxy[shown].clip(0).round().astype(int):
                    left, top = min(left, image.shape[1] - 1), min(top, image.shape[0] - 1)
                    yield resize(image[top : max(bottom, top + 1), left : max(right, left + 1)], self.size)

        waiting, parts = crops(), [np.zeros((0, self.length), np.float32)]
        while batch := list(islice(waiting, self.fixed_batch or BATCH)):
            parts.append(self._run(batch))
        vectors, embeddings = np.concatenate(parts), np.zeros((len(clear), self.length), np.float16)
        embeddings[clear] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return embeddings

    def _run(self, crops: list[np.ndarray]) -> np.ndarray:
        count = self.fixed_batch or len(crops)
        batch = np.zeros((count, 3, *self.size[::-1]), np.float16 if "float16" in self.input.type else "f4")
        batch[: len(crops)] = np.stack(crops).transpose(0, 3, 1, 2)
        batch -= MEAN[:, None, None]
        batch /= DEVIATION[:, None, None]
        try:
            output = np.asarray(self.session.run(None, {self.input.name: batch})[0], np.float32)
        except Exception as error:
            raise self._refusal(str(error)) from error
        length = output.size // count
        if output.shape[:1] != (count,) or length not in output.shape[1:] or not 1 < length <= LONGEST:
            raise self._refusal(f"it gives {list(output.shape)} for {count} crops, not one vector for each")
        if not np.isfinite(output := output.reshape(count, length)[: len(crops)]).all():
            raise self._refusal("it gives values that are not finite")
        return output

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"--embedder {self.path} is not a re-identification model: {reason}")
