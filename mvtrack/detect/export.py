"""Writing a torch module as an ONNX file, in float or in int8."""

import shutil
import warnings
from pathlib import Path

import torch
from torch import nn

from mvtrack.io.video import Size

TRACED_SIZE = (320, 256)
OPSET = 19


def export(module: nn.Module, path: Path, size: Size | None, int8: bool) -> None:
    """Makes `path` whole or not at all. The caller holds its lock."""
    scratch = path.with_suffix(".partial")
    scratch.mkdir(exist_ok=True)  # a killed run may have left it
    try:
        made = scratch / "float.onnx"
        width, height = size or TRACED_SIZE
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                module.eval(),
                (torch.zeros(1, 3, height, width),),
                made,
                input_names=["images"],
                dynamic_axes=None if size else {"images": {2: "height", 3: "width"}},
                opset_version=OPSET,
                dynamo=False,  # the tracer is several times quicker, and needs no further package
            )
        if int8:
            from mvtrack.detect.int8 import quantize

            made = quantize(made)
        made.replace(path)
    finally:
        shutil.rmtree(scratch)
