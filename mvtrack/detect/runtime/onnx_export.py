"""Writing a torch module as an ONNX file, in float or in int8."""

import shutil
import warnings
from pathlib import Path

import onnx
import torch
from onnx import TensorProto, numpy_helper
from torch import nn

from mvtrack.errors import InputError
from mvtrack.sources import Size

TRACED_SIZE = (320, 256)
OPSET = 19


def export(module: nn.Module, path: Path, size: Size | None, bits: int | None) -> None:
    """Makes `path` whole or not at all, with weights of `bits` or in float. The caller holds its lock."""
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
        if size:
            to_single_precision(made)
        if bits:
            from mvtrack.detect.runtime.int8 import quantize

            made = quantize(made, bits)
        made.replace(path)
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"this network cannot be exported to ONNX, which the CPU needs: {reason}") from error
    finally:
        shutil.rmtree(scratch)


def to_single_precision(path: Path) -> None:
    """The tracer writes `linspace` in doubles, which spread to operators that onnxruntime lacks for them."""
    model = onnx.load(path)
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.t.data_type == TensorProto.DOUBLE:
                attribute.t.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(attribute.t).astype("f4")))
            elif node.op_type == "Cast" and attribute.i == TensorProto.DOUBLE:
                attribute.i = TensorProto.FLOAT
    onnx.save(model, path)
