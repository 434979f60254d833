"""Running a torch module on images: as it is on CUDA, and on the CPU through ONNX, exported once."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from filelock import FileLock

from mvtrack.detect.device import cores
from mvtrack.errors import InputError
from mvtrack.io.video.images import resize

if TYPE_CHECKING:
    from torch import nn

    from mvtrack.io.video.view import Size

GREY = 114  # the padding of a letterbox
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
    build: Callable[[], nn.Module], key: str, device: str, any_size: bool = True, int8: bool = False
) -> Network:
    """The module that `build` makes, which on the CPU is called only if `key` is not in the cache.

    A module whose trace does not hold at `any_size` is exported once for each. `int8` concerns the CPU only.
    """
    if device == "cuda":
        from mvtrack.detect.cuda import TorchNetwork

        return TorchNetwork(build(), device)

    @cache
    def exported(size: Size | None) -> OnnxNetwork:
        path = cache_folder() / f"{key}{'-{}x{}'.format(*size) if size else ''}{'-int8' * int8}.onnx"
        if not path.exists():
            from mvtrack.detect.export import export

            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with FileLock(path.with_suffix(".lock")):  # of runs side by side, one exports and others wait
                    if not path.exists():
                        export(build(), path, size, int8)
            except OSError as error:
                raise OSError(f"{error}; set MVTRACK_CACHE to keep exported networks elsewhere") from error
        try:
            return OnnxNetwork(path)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"{path} cannot be loaded; if it is damaged, delete it. {error}") from error

    def by_size(
        images: Sequence[np.ndarray], sizes: Sequence[Size], canvases: Sequence[Size] | None = None
    ) -> list[list[np.ndarray]]:
        jobs = zip(images, sizes, canvases or sizes, strict=True)
        return [exported(canvas).run(image, size, canvas) for image, size, canvas in jobs]

    return exported(None) if any_size else by_size


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mvtrack"
    return Path(os.environ.get("MVTRACK_CACHE") or default)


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
        self.input = self.session.get_inputs()[0]

    def __call__(
        self, images: Sequence[np.ndarray], sizes: Sequence[Size], canvases: Sequence[Size] | None = None
    ) -> list[list[np.ndarray]]:
        # Two or more images at once fill the cores during each other's serial steps.
        with ThreadPoolExecutor(min(cores(), 1 + -(-cores() // THREADS_PER_IMAGE))) as pool:
            return list(pool.map(self.run, images, sizes, canvases or sizes))

    def run(self, image: np.ndarray, size: Size, canvas: Size) -> list[np.ndarray]:
        dtype = np.float16 if "float16" in self.input.type else np.float32
        batch = np.full((1, 3, canvas[1], canvas[0]), GREY, dtype)
        batch[0, :, : size[1], : size[0]] = resize(image, size).transpose(2, 0, 1)
        batch /= 255
        return [output[0] for output in self.session.run(None, {self.input.name: batch})]
