"""Quantizing an exported detector to int8, with no data but a seed."""

import logging
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

PICTURES = 8
PICTURE_SIZE = (512, 384)
LEAVES = 3000


def quantize(source: Path, bits: int) -> Path:
    """An int8 copy beside `source`: the backbone with fixed ranges, the transformer with ranges per image."""
    folded, convolutions, result = (source.with_stem(stem) for stem in ("folded", "convolutions", "int8"))
    options = onnxruntime.SessionOptions()  # folds the batch norms into their convolutions
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
    nodes = onnx.load(folded).graph.node
    logging.disable(logging.WARNING)  # the quantizer gives its advice to the root logger
    try:
        quantization.quantize_static(
            folded,
            convolutions,
            Pictures(),
            quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Relu", "Add", "MaxPool"],
            nodes_to_quantize=[node.name for node in nodes if "/backbone/" in node.name],
            per_channel=True,
            reduce_range=bits == 7,
            activation_type=quantization.QuantType.QUInt8,
        )
        quantization.quantize_dynamic(
            convolutions,
            result,
            ["MatMul"],
            per_channel=True,
            reduce_range=bits == 7,
            nodes_to_quantize=[node.name for node in nodes if "/mlp/" in node.name],
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )
    finally:
        logging.disable(logging.NOTSET)
    return result


class Pictures(quantization.CalibrationDataReader):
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
