"""Running a network on images: in torch on CUDA, and on the CPU in onnxruntime, exported once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from mvtrack.detect.device import cores, weight_bits
from mvtrack.detect.letterbox import letterbox
from mvtrack.detect.runtime.cache import cached_file

if TYPE_CHECKING:
    from torch import nn

    from mvtrack.sources import Size

THREADS_PER_IMAGE = 4  # beyond this, cores do more on images of their own


class Network(Protocol):
    def __call__(
        self, images: Sequence[np.ndarray], sizes: Sequence[Size], canvases: Sequence[Size] | None = None
    ) -> list[list[np.ndarray]]:
        """For each RGB image, the module's outputs without their batch axis.

        An image is scaled to its size, then padded with grey on the right and below to its canvas.
        The module takes (B, 3, H, W) floats from 0 to 1, and returns a tuple of tensors with B rows.
        """


def open_network(
    build: Callable[[], nn.Module],
    key: str,
    device: str,
    *,
    exports: bool = True,
    size: Size | None = None,
    int8: bool = False,
) -> Network:
    """The module that `build` makes. It is loaded at the first call, so that decoding can start before.

    On the CPU, a module that `exports` to ONNX is built only if `key` is not in the cache. Give `size` if its
    trace holds at that size alone. `int8` concerns the exported form only.
    """
    bits = weight_bits() if int8 else None

    def write(path: Path) -> None:
        from mvtrack.detect.runtime.onnx_export import export

        export(build(), path, size, bits)

    @cache
    def load() -> Network:
        if device == "cuda" or not exports:
            from mvtrack.detect.runtime.torch_network import TorchNetwork

            return TorchNetwork(build(), device)
        variant = ("-{}x{}".format(*size) if size else "") + (f"-int{bits}" if bits else "")
        return OnnxNetwork(cached_file(f"{key}{variant}.onnx", write))

    return lambda images, sizes, canvases=None: load()(images, sizes, canvases) if len(images) else []


class OnnxNetwork:
    def __init__(self, path: Path, device: str = "cpu") -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cores()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the decoder needs cores
        options.log_severity_level = 4  # errors are raised, and need no second telling
        offered = onnxruntime.get_available_providers()
        gpu = ["CUDAExecutionProvider"] if device == "cuda" and "CUDAExecutionProvider" in offered else []
        self.session = onnxruntime.InferenceSession(path, options, [*gpu, "CPUExecutionProvider"])
        self.device = "cuda" if "CUDAExecutionProvider" in self.session.get_providers() else "cpu"
        self.input = self.session.get_inputs()[0]
        rows = self.input.shape[0]
        self.batch = rows if isinstance(rows, int) and rows > 0 else 1  # a user's file may have fixed it

    def __call__(
        self, images: Sequence[np.ndarray], sizes: Sequence[Size], canvases: Sequence[Size] | None = None
    ) -> list[list[np.ndarray]]:
        jobs = zip(images, sizes, canvases or sizes, strict=True)
        alike = [list(group) for _, group in groupby(jobs, lambda job: job[2])]
        batches = [group[k : k + self.batch] for group in alike for k in range(0, len(group), self.batch)]
        # Two or more batches at once fill the cores during each other's serial steps.
        with ThreadPoolExecutor(min(cores(), 1 + -(-cores() // THREADS_PER_IMAGE))) as pool:
            return [outputs for batch in pool.map(self._run, batches) for outputs in batch]

    def _run(self, jobs: Sequence[tuple[np.ndarray, Size, Size]]) -> list[list[np.ndarray]]:
        width, height = jobs[0][2]
        batch = np.zeros((self.batch, 3, height, width), "f2" if "float16" in self.input.type else "f4")
        for (image, size, _), canvas in zip(jobs, batch, strict=False):
            letterbox(image, size, canvas)
        outputs = self.session.run(None, {self.input.name: batch})
        return [self.outputs_of(row, outputs) for row in range(len(jobs))]

    def outputs_of(self, row: int, outputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """One image's part of a batch's outputs."""
        return [output[row] for output in outputs]
