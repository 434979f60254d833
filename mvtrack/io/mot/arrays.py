"""Boxes that a Python caller holds in memory. They pass the same checks as a MOT file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.errors import InputError
from mvtrack.io.mot.checked_rows import (
    COLUMNS,
    FAR,
    MOST,
    NEAR,
    NEEDED,
    Rows,
    check_rows,
    frame_counts,
    have_size,
    in_frame_order,
    warn_of_no_size,
)
from mvtrack.io.mot.conventions import ViewRows
from mvtrack.io.mot.files import OnDoubt, as_boxes
from mvtrack.io.mot.read_as import reading_of

BoxesLike = Boxes | np.ndarray
"""An array holds MOT rows: frame from 1, id, left, top, width, height, and optionally score and class."""


def checked_boxes(
    views: Mapping[str, BoxesLike], read_as: Sequence[str] = (), on_doubt: OnDoubt = "warn"
) -> dict[str, Boxes]:
    """Of `read_as`, only what it says of classes applies."""
    given, tables = {}, {}
    for view, boxes in views.items():
        where = Path(f"the boxes of {view}")
        if isinstance(boxes, Boxes):
            values = np.column_stack([boxes.frame, boxes.id, boxes.xyxy, boxes.score])
        else:
            values = _values(where, boxes)
        check_rows(Rows(where, values, np.arange(1, len(values) + 1)), 1, frame_counts())
        if isinstance(boxes, Boxes):
            warn_of_no_size(where, values)
            given[view] = boxes[have_size(values)]
        else:
            tables[view] = ViewRows(where, in_frame_order(where, values), reading_of(where, read_as).legend)
    given |= as_boxes(tables, on_doubt)
    return {view: given[view] for view in views}


def _values(where: Path, rows: np.ndarray) -> np.ndarray:
    rows = np.asarray(rows, float) if np.size(rows) else np.zeros((0, NEEDED))
    if rows.ndim != 2 or not NEEDED <= rows.shape[1] <= MOST:
        raise InputError(
            f"{where} have the shape {rows.shape}: give Boxes, or MOT rows of {NEEDED} to {MOST} columns"
        )
    values = np.pad(rows, ((0, 0), (0, MOST)), constant_values=-1)[:, : len(COLUMNS)]
    values[:, FAR] += values[:, NEAR]
    return values
