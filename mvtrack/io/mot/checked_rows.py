"""What every reader of boxes yields, whatever the format, and the checks that all of it passes."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes, sizes
from mvtrack.classes import DROPPED, label_of, plain_name
from mvtrack.errors import InputError
from mvtrack.limits import MAX_BOXES_PER_FRAME, MAX_FRAME_NUMBER, MAX_FRAME_SIDE, MAX_ID

COLUMNS = ("frame", "id", "left", "top", "width", "height", "score", "class", "visibility")
NEEDED, MOST = 6, 10  # columns of a MOT row
FRAME, ID, SCORE, CLASS, VISIBILITY = 0, 1, 6, 7, 8
BOX, NEAR, FAR = slice(2, 6), slice(2, 4), slice(4, 6)
MAX_COORDINATE = 4 * MAX_FRAME_SIDE  # pixels; a box may reach past its frame
REGIONS = ("dontcare", "ignore", "ignored", "ignoreregion", "ignoredregion", "ignoredregions")


@dataclass(frozen=True)
class Rows:
    """Some rows of one camera."""

    path: Path
    values: np.ndarray  # (N, 9) in the order of COLUMNS; -1 for a column that the file lacks
    lines: np.ndarray  # (N,) line numbers
    corners: bool | None = None  # whether columns 5 and 6 are the right and the bottom, if the file says
    names: tuple[str, ...] = ()  # of the classes, if the file names them: then column 8 holds our labels
    camera: str = ""  # in a file that holds several


def label_of_word(word: str) -> int:
    """Like `label_of`, but a region to ignore is no target."""
    return DROPPED if plain_name(word) in REGIONS else label_of(word)


def frame_counts() -> np.ndarray:
    return np.zeros(MAX_FRAME_NUMBER + 1, np.int32)


def check_rows(rows: Rows, first: int, crowd: np.ndarray) -> None:
    """Refuses the first impossible row. `crowd` counts each frame's boxes so far, from `frame_counts`."""

    def require(good: np.ndarray, name: str, values: np.ndarray, problem: str) -> None:
        if not good.all():
            row = int(good.argmin())
            raise InputError(f"{rows.path}, line {rows.lines[row]}: {name} {values[row]:.15g} {problem}")

    frame, ids, score = rows.values[:, FRAME], rows.values[:, ID], rows.values[:, SCORE]
    reach = np.abs(rows.values[:, BOX]).max(axis=1)
    require((frame == frame.round()) & (frame >= first), "frame", frame, f"is no whole number from {first}")
    require(frame <= MAX_FRAME_NUMBER, "frame", frame, f"is past the limit of {MAX_FRAME_NUMBER:,}")
    require((ids == ids.round()) & (abs(ids) < MAX_ID), "id", ids, "is no whole number of up to 15 digits")
    require(np.isfinite(reach), "the box's", reach, "is not a number of pixels")
    require(reach <= MAX_COORDINATE, "the box's", reach, f"is past the limit of {MAX_COORDINATE:,} pixels")
    require(np.isfinite(score), "the score", score, "is not a finite number")
    frames, which, counts = np.unique(frame.astype(int), return_inverse=True, return_counts=True)
    crowd[frames] += counts
    roomy = crowd[frames][which] <= MAX_BOXES_PER_FRAME
    require(roomy, "frame", frame, f"has more boxes than the limit of {MAX_BOXES_PER_FRAME:,}")


def have_size(table: np.ndarray) -> np.ndarray:
    """Which boxes have a width and a height."""
    return sizes(table[:, BOX]).min(axis=1) > 0


def warn_of_no_size(path: Path, table: np.ndarray) -> None:
    if len(frames := spool.transform(table, lambda block: block[~have_size(block), FRAME])):
        logging.getLogger(__name__).warning(
            f"{path}: left out {len(frames)} boxes of no size, the first in frame {frames.min():.0f}"
        )


def in_frame_order(path: Path, table: np.ndarray) -> np.ndarray:
    """The rows whose boxes have a size. The others are reported as left out."""
    warn_of_no_size(path, table)
    return spool.sort(spool.select(table, have_size), lambda rows: rows[:, FRAME])


def in_canonical_order(boxes: Boxes) -> Boxes:
    """Each frame's boxes from left to right, so that the order in which they were given changes nothing."""
    return spool.transform(boxes, _left_to_right, boxes.frame)


def _left_to_right(boxes: Boxes) -> Boxes:
    key = boxes.frame * 4.0 * MAX_COORDINATE + boxes.xyxy[:, 0]  # one key sorts five times as fast as eight
    order = np.argsort(key, kind="stable")
    same = np.diff(key[order]) == 0
    tied = np.append(same, False)[: len(key)] | np.append(False, same)[: len(key)]
    rows = order[tied]
    columns = (
        boxes.id[rows],
        boxes.label[rows],
        boxes.score[rows],
        *boxes.xyxy[rows].T[::-1],
        boxes.frame[rows],
    )
    order[tied] = rows[np.lexsort(columns)]
    return boxes[order]
