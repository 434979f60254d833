"""The many layouts of a YOLO's output, told apart by its metadata and by its answer to a blank image."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mvtrack.sources import Size

PYRAMIDS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (4, 8, 16, 32, 64), (16, 32))  # the heads' strides
ANCHORS = (1, 3)  # in a cell: v8 and v6, or v5 and v7
COCO_CLASSES = 80
NOISE = 0.001  # the score under which a row is not worth decoding
FRACTION = 2.0  # boxes that never pass this are fractions of the input, not pixels


@dataclass(frozen=True)
class OutputFormat:
    """A row is a box, then its scores, then `extra` values: a mask's weights, key points or an angle."""

    classes: int
    extra: int
    transposed: bool  # the rows are the output's columns, as from v8 on
    final: bool  # a score and a class number follow the box, not a score for each class
    objectness: bool  # it comes before the classes' scores, and multiplies them
    fractions: bool  # of the input, as in RT-DETR
    oriented: bool

    @classmethod
    def of(cls, outputs: Sequence[np.ndarray], canvas: Size, metadata: Mapping[str, Any]) -> Self:
        """Raises ValueError for an output that is none of the known ones."""
        output, named = outputs[0], len(metadata.get("names", ()))
        shape = "x".join(map(str, output.shape))
        if output.ndim != 2:
            raise ValueError(f"its output is {shape}, not a table of boxes (export a v7 with --grid)")
        oriented = metadata.get("task") == "obb"
        masks = sum(len(prototypes) for prototypes in outputs[1:2] if prototypes.ndim == 3)
        extra = masks + math.prod(metadata.get("kpt_shape", [0])) + oriented

        dense = {
            anchors * sum((canvas[0] // stride) * (canvas[1] // stride) for stride in strides)
            for strides in PYRAMIDS
            for anchors in ANCHORS
        }
        rows, columns = output.shape
        wide = rows == 4 + named + extra if named else rows < columns
        transposed = wide and columns != 6 + extra
        table = output.T if transposed else output
        scores = table[:, 4 : table.shape[1] - extra]
        fractions = (
            metadata.get("head") == "RTDETRDecoder" or 0 < float(table[:, :4].max(initial=0)) < FRACTION
        )
        # Two columns are a score and a class, or else objectness and one class, or else two classes.
        numbered = scores.shape[1] == 2 and not transposed and (scores[:, 1] % 1 == 0).all()
        final = bool(numbered and (metadata.get("end2end") or rows not in dense))
        objectness = not (final or transposed) and (scores.shape[1] == named + 1 if named else not fractions)
        classes = named or COCO_CLASSES if final else scores.shape[1] - objectness

        chances = scores[:, :1] if final else scores
        if classes < 1 or named not in (0, classes):
            raise ValueError(f"its {shape} values are no known layout for {named} classes")
        in_cells = not final and (table[:, 2:4] < 0).any() and table[:, :2].max() < min(canvas) / 8  # YOLOX
        if in_cells or (np.abs(chances - 0.5) > 0.501).any():
            raise ValueError(f"its {shape} values are not decoded into boxes, and scores from 0 to 1")
        return cls(classes, extra, transposed, final, objectness, fractions, oriented)

    def decode(self, output: np.ndarray, canvas: Size) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Corners in the input's pixels, scores and class numbers."""
        table = output.T if self.transposed else output
        by_class = table[:, 4 + self.objectness : table.shape[1] - self.extra]
        score = table[:, 4] if self.final else by_class.max(axis=1) * (table[:, 4] if self.objectness else 1)
        kept = score > NOISE
        number = table[kept, 5].astype(int) if self.final else by_class[kept].argmax(axis=1)
        box = table[kept, :4].astype(float) * (np.tile(canvas, 2) if self.fractions else 1)
        if self.final and not (self.fractions or self.oriented):
            return box, score[kept], number
        centre, half = box[:, :2], box[:, 2:] / 2
        if self.oriented:  # the upright box around it
            angle = table[kept, -1:]
            half = np.abs(np.cos(angle)) * half + np.abs(np.sin(angle)) * half[:, ::-1]
        return np.hstack([centre - half, centre + half]), score[kept], number
