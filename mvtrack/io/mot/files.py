"""MOT files: one row a box, `frame,id,left,top,width,height,score,class,visibility`, and one file a view."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from mvtrack import spool
from mvtrack.boxes import NO_ID, Boxes, sizes
from mvtrack.classes import UNKNOWN
from mvtrack.errors import InputError
from mvtrack.io.formatting import format_lines
from mvtrack.io.mot.checked_rows import BOX, CLASS, FRAME, ID, SCORE
from mvtrack.io.mot.class_numbers import FROM_0, NO_CLASSES, OURS, Legend, guess_legend
from mvtrack.io.mot.conventions import ViewRows, read_tables
from mvtrack.io.mot.listing import mot_files

logger = logging.getLogger(__name__)

OnDoubt = Literal["ignore", "warn", "refuse"]
ROW = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.6g,%d,-1,-1\n"


def read_mot(path: Path | str, read_as: Sequence[str] = ()) -> Boxes:
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder, not a MOT file")
    return read_files({"": Path(path)}, read_as)[""]


def read_folder(folder: Path | str, read_as: Sequence[str] = ()) -> dict[str, Boxes]:
    """Each view's boxes, in name order."""
    return read_files(mot_files(Path(folder)), read_as)


def read_files(files: Mapping[str, Path], read_as: Sequence[str] = ()) -> dict[str, Boxes]:
    return as_boxes(read_tables(files, read_as))


def write_mot(path: Path | str, boxes: Boxes, labels: bool = False) -> None:
    """Writes the class in column 8 only with `labels`: TrackEval refuses results that have classes."""
    with Path(path).open("w", encoding="ascii", newline="\n") as file:
        file.writelines(format_mot(block, labels) for block in spool.blocks(boxes))


def format_mot(boxes: Boxes, labels: bool = False) -> str:
    label = boxes.label if labels else np.full(len(boxes), UNKNOWN)
    box = *boxes.xyxy[:, :2].T, *sizes(boxes.xyxy).T
    return format_lines(ROW, [boxes.frame, boxes.id, *box, boxes.score, label])


def as_boxes(tables: Mapping[str, ViewRows], on_doubt: OnDoubt = "warn") -> dict[str, Boxes]:
    """One scene's views. Class numbers that can be read in several ways become unknown, or are refused."""
    open_ones = [table for table in tables.values() if table.legend is None]
    guess = guess_legend([table.values for table in open_ones]) if open_ones else OURS
    if guess in (None, FROM_0) and on_doubt != "ignore":
        path = open_ones[0].path
        choices = "--read-as classes-from-0 (YOLO), classes-from-1, no-classes, or names: 0:person,1:forklift"
        if guess is None and on_doubt == "refuse":
            raise InputError(f"{path}: its class numbers can be read in several ways: give {choices}")
        how = "as YOLO's, with 0 for a person and 2 for a car" if guess else "as unknown, being ambiguous"
        logger.warning(f"{path}: class numbers are read {how}; to say otherwise, give {choices}")
    return {name: _boxes(table.values, table.legend or guess or NO_CLASSES) for name, table in tables.items()}


def _boxes(values: np.ndarray, legend: Legend) -> Boxes:
    scored = not all(
        np.isin(block, (0, -1)).all() for block in spool.blocks(values[:, SCORE])
    )  # placeholders

    def convert(rows: np.ndarray) -> Boxes:
        ids, score = np.maximum(rows[:, ID], NO_ID), rows[:, SCORE] if scored else 1.0
        return Boxes.of(rows[:, FRAME], rows[:, BOX], ids, score, legend.labels(rows[:, CLASS]))

    return spool.transform(values, convert)
