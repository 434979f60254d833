"""Quantizing an exported detector to int8, with no data but a seed."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

PICTURES = 8
PICTURE_SIZE = (512, 384)
LEAVES = 3000
CENTERNET = re.compile(r"^/trunk/|^/hm/hm\.[01]/")  # all of our own detector but its outputs
TRANSFORMER = re.compile(r"/(mlp|own|cross)/")  # DETR's layers; only products with weights are quantized
HEADROOM = 4.0  # over the pictures' range, since past its backbone a detector answers weakly to no target
OPERATORS = ["Conv", "Relu", "Clip", "Add", "MaxPool", "Resize"]

Ranges = dict[str, list[dict[str, np.float32]]]


def quantize(source: Path, bits: int) -> Path:
    """An int8 copy beside `source`: convolutions with fixed ranges, a transformer with ranges per image."""
    folded, convolutions, result = (source.with_stem(stem) for stem in ("folded", "convolutions", "int8"))
    options = onnxruntime.SessionOptions()  # folds the batch norms into their convolutions
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
    nodes = onnx.load(folded).graph.node
    # The quantizer gives its advice to the root logger, which sets up a handler for good if it has none.
    logging.root.addHandler(mute := logging.NullHandler())
    logging.disable(logging.WARNING)
    try:
        if own := [node for node in nodes if CENTERNET.search(node.name)]:
            _fix_ranges(folded, result, own, bits, _widen_ranges(folded, own))
            return result
        _fix_ranges(folded, convolutions, [node for node in nodes if "/backbone/" in node.name], bits)
        quantization.quantize_dynamic(
            convolutions,
            result,
            ["MatMul"],
            per_channel=True,
            reduce_range=bits == 7,
            nodes_to_quantize=[node.name for node in nodes if TRANSFORMER.search(node.name)],
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )
    finally:
        logging.disable(logging.NOTSET)
        logging.root.removeHandler(mute)
    return result


def _fix_ranges(
    source: Path, result: Path, nodes: Sequence[onnx.NodeProto], bits: int, ranges: Ranges | None = None
) -> None:
    quantization.quantize_static(
        source,
        result,
        CalibrationImages(),
        quantization.QuantFormat.QOperator,
        op_types_to_quantize=OPERATORS,
        nodes_to_quantize=[node.name for node in nodes],
        per_channel=True,
        reduce_range=bits == 7,
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"TensorQuantOverrides": ranges or {}},
    )


def _widen_ranges(source: Path, nodes: Sequence[onnx.NodeProto]) -> Ranges:
    """For the tensors past the backbone, which ReLUs keep from being negative."""
    calibrator = quantization.create_calibrator(source, OPERATORS, str(source.with_stem("probed")))
    calibrator.collect_data(CalibrationImages())
    seen = calibrator.compute_data()
    names = [node.output[0] for node in nodes if "/base/" not in node.name and node.op_type in OPERATORS]
    highest = {name: np.float32(HEADROOM * seen[name].range_value[1].max()) for name in names if name in seen}
    return {name: [{"rmin": np.float32(0), "rmax": value}] for name, value in highest.items()}


class CalibrationImages(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        self.pictures = (dead_leaves(np.random.default_rng(seed)) for seed in range(PICTURES))

    def get_next(self) -> dict[str, np.ndarray] | None:
        picture = next(self.pictures, None)
        return None if picture is None else {"images": picture.transpose(2, 0, 1)[None] / np.float32(255)}


def dead_leaves(random: np.random.Generator) -> np.ndarray:
    """Overlapping shapes of every size, which have the edges and contrasts of a photograph."""
    picture = np.full((*PICTURE_SIZE[::-1], 3), 128, np.uint8)
    saturation = random.uniform(10, 50)
    for radius in np.sort(3 / np.sqrt(random.uniform(1e-4, 1, LEAVES)))[::-1]:
        colour = np.clip(random.uniform(0, 255) + random.normal(0, saturation, 3), 0, 255).tolist()
        centre, axes = random.uniform(0, PICTURE_SIZE), radius * random.uniform(0.5, 4, 2)
        shape = centre.tolist(), axes.tolist(), random.uniform(0, 180)
        if random.random() < 0.5:
            cv2.ellipse(picture, shape, colour, cv2.FILLED, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(shape).astype(np.int32), colour, cv2.LINE_AA)
    return cv2.GaussianBlur(picture, (0, 0), random.uniform(0.3, 1))
