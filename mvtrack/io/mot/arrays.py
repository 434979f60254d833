"""Boxes that a Python caller holds in memory. They pass the same checks as a MOT file."""

from pathlib import Path

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.errors import InputError
from mvtrack.io.mot.files import as_boxes, check_rows, frame_counts, have_size
from mvtrack.io.mot.rows import COLUMNS, FAR, MOST, NEAR, NEEDED, Rows

BoxesLike = Boxes | np.ndarray
"""An array holds MOT rows: frame from 1, id, left, top, width, height, and optionally score and class."""


def checked_boxes(view: str, boxes: BoxesLike) -> Boxes:
    where = Path(f"the boxes of {view}")
    if isinstance(boxes, Boxes):
        table = np.column_stack([boxes.frame, boxes.id, boxes.xyxy, boxes.score])
    else:
        table = _table(where, boxes)
    check_rows(Rows(where, table, np.arange(1, len(table) + 1), corners=True), 1, frame_counts())
    kept = have_size(where, table)
    return boxes[kept] if isinstance(boxes, Boxes) else as_boxes(table[kept])


def _table(where: Path, rows: np.ndarray) -> np.ndarray:
    rows = np.asarray(rows, float) if np.size(rows) else np.zeros((0, NEEDED))
    if rows.ndim != 2 or not NEEDED <= rows.shape[1] <= MOST:
        raise InputError(
            f"{where} have the shape {rows.shape}: give Boxes, or MOT rows of {NEEDED} to {MOST} columns"
        )
    table = np.pad(rows, ((0, 0), (0, MOST)), constant_values=-1)[:, : len(COLUMNS)]
    table[:, FAR] += table[:, NEAR]
    return table
