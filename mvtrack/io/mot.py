"""MOT files: one row a box, `frame,id,left,top,width,height,score,class,...`, and one file a view."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mvtrack.boxes import NO_ID, Boxes, sizes
from mvtrack.classes import CLASS_NAMES, UNKNOWN
from mvtrack.errors import InputError
from mvtrack.io.reading import Reading, option, reading_of
from mvtrack.io.rows import BLOCK, CLASS, SCORE, Rows, read_rows
from mvtrack.limits import MAX_BOXES_PER_FRAME, MAX_FRAME_NUMBER, MAX_FRAME_SIDE, MAX_VIEWS

logger = logging.getLogger(__name__)

SUFFIXES = (".txt", ".csv")
MAX_ID = 2**53  # the last whole number that a float holds exactly
MAX_COORDINATE = 4 * MAX_FRAME_SIDE  # pixels; a box may reach past its frame


def read_mot(path: Path, read_as: Sequence[str] = ()) -> Boxes:
    return as_detected(read_files({"": Path(path)}, read_as)[""])


def read_folder(folder: Path, read_as: Sequence[str] = ()) -> dict[str, Boxes]:
    """Each view's boxes, in name order."""
    return {name: as_detected(boxes) for name, boxes in read_files(mot_files(folder), read_as).items()}


def write_mot(path: Path, boxes: Boxes, labels: bool = False) -> None:
    """Writes the class in column 8 only with `labels`, because TrackEval refuses results that have classes."""
    label = boxes.label if labels else np.full(len(boxes), UNKNOWN)
    table = np.column_stack([boxes.frame, boxes.id, boxes.xyxy[:, :2], sizes(boxes.xyxy), boxes.score, label])
    with Path(path).open("w", encoding="ascii", newline="\n") as file:
        for start in range(0, len(table), BLOCK):
            block = table[start : start + BLOCK]
            file.write(
                "%d,%d,%.2f,%.2f,%.2f,%.2f,%.6g,%d,-1,-1\n" * len(block) % tuple(block.ravel().tolist())
            )


def files_in(folder: Path, suffixes: Sequence[str] = SUFFIXES) -> list[Path]:
    """The files in a folder that may hold boxes."""
    paths = sorted(Path(folder).iterdir()) if Path(folder).is_dir() else []
    paths = [path for path in paths if path.suffix.lower() in suffixes and not path.is_dir()]
    return [path for path in paths if not path.name.startswith(".") and path.name != "identities.csv"]


def mot_files(folder: Path) -> dict[str, Path]:
    """A folder's MOT files by view name. One file stands for a folder that holds it alone."""
    folder = Path(folder)
    if not folder.exists():
        raise InputError(f"{folder}: no such folder")
    paths = (files_in(folder, [".txt"]) or files_in(folder)) if folder.is_dir() else [folder]
    if not paths:
        inner = [name for name in ("det", "gt") if files_in(folder / name)]
        hint = f"; did you mean {folder / inner[0]}?" if inner else ""
        raise InputError(f"{folder}: no MOT files, which are named <view>.txt{hint}")
    return {path.stem: path for path in sorted(paths, key=lambda path: path.stem)}


def read_files(files: Mapping[str, Path], read_as: Sequence[str] = ()) -> dict[str, Boxes]:
    """The views of one scene, with columns 7 and 8 as written: in truth they are not a score and our class."""
    if len(files) > MAX_VIEWS:
        folder = next(iter(files.values())).parent
        raise InputError(f"{folder}: {len(files)} views, and the limit is {MAX_VIEWS}")
    views, unsure = {}, {}
    for name, path in files.items():
        if not path.exists():
            raise InputError(f"{path}: no such file")
        reading = reading_of(path, read_as)
        try:
            views[name] = _read(path, reading)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        if reading.first_frame is None and len(views[name]):
            unsure[name] = views[name].frame[0]

    # A view whose targets come late does not show how it counts, so the views of a scene count alike.
    if from_0 := [files[name] for name, first in unsure.items() if first == 0]:
        if from_1 := [files[name] for name, first in unsure.items() if first == 1]:
            raise InputError(
                f"{from_0[0]} starts at frame 0 and {from_1[0]} at frame 1: "
                f"say how the second counts with {option(from_1[0], 'from-1')} or from-0"
            )
        logger.warning("%s has a frame 0, so the frames of its scene are read as counted from 0", from_0[0])
        views |= {name: replace(views[name], frame=views[name].frame + 1) for name in unsure}
    return views


def as_detected(boxes: Boxes) -> Boxes:
    """Reads columns 7 and 8 as a score and a class, unless they hold placeholders or something else."""
    if len(boxes) and boxes.score.min() == boxes.score.max() <= 0:
        boxes = replace(boxes, score=np.ones(len(boxes)))
    if not np.isin(boxes.label, list(CLASS_NAMES)).all():
        boxes = replace(boxes, label=np.full(len(boxes), UNKNOWN))
    return boxes


def _read(path: Path, reading: Reading) -> Boxes:
    blocks, corners = [np.zeros((0, CLASS + 1))], reading.corners
    crowd = np.zeros(MAX_FRAME_NUMBER + 1, np.int32)
    for rows in read_rows(path):
        _check(path, rows, reading, crowd)
        blocks.append(rows.values)
        if rows.corners and corners is None:
            corners = True
    table = np.concatenate(blocks)
    near, far = table[:, 2:4], table[:, 4:6]
    if corners is None and _look_like_corners(near, far):
        raise InputError(
            f"{path}: columns 5 and 6 look like the right and bottom edges, not a width and a height: "
            f"say which with {option(path.parent, 'corners')} or sizes"
        )
    if reading.scale is None and len(table) and 0 < far.max() < 1 and near.max() <= 1:
        raise InputError(
            f"{path}: the boxes are fractions of the frame, not pixels: "
            f"give the frame's size, as in {option(path, '1x1:1920x1080')}"
        )
    xyxy = np.hstack([near, far if corners else near + far]) * np.tile(reading.scale or (1, 1), 2)
    # MOT15 has a position in metres in column 8.
    label = table[:, CLASS] if np.isin(table[:, CLASS], np.arange(-1, 1000)).all() else UNKNOWN
    frame = table[:, 0] + (reading.first_frame == 0)
    boxes = Boxes.of(frame, xyxy, np.maximum(table[:, 1], NO_ID), table[:, SCORE], label)
    sized = (sizes(boxes.xyxy) > 0).all(axis=1)
    if sized.all():
        return boxes
    logger.warning(
        "%s: left out %d boxes of no size, the first in frame %d",
        path,
        np.sum(~sized),
        boxes.frame[~sized][0],
    )
    return boxes[sized]


def _check(path: Path, rows: Rows, reading: Reading, crowd: np.ndarray) -> None:
    """Refuses the first impossible row. `crowd` counts each frame's boxes so far."""

    def require(good: np.ndarray, values: np.ndarray, problem: str) -> None:
        if not good.all():
            row = int(good.argmin())
            raise InputError(f"{path}, line {rows.lines[row]}: {problem.format(f'{values[row]:.15g}')}")

    frame, ids, score = rows.values[:, 0], rows.values[:, 1], rows.values[:, SCORE]
    reach = np.abs(rows.values[:, 2:6]).max(axis=1)
    first = reading.first_frame or 0
    require(
        (frame == frame.round()) & (frame >= first),
        frame,
        f"frame {{}} is not a whole number from {first} up",
    )
    require(frame <= MAX_FRAME_NUMBER, frame, f"frame {{}} is past the limit of {MAX_FRAME_NUMBER:,}")
    require(
        (ids == ids.round()) & (np.abs(ids) < MAX_ID), ids, "id {} is not a whole number of at most 15 digits"
    )
    require(
        reach <= MAX_COORDINATE,
        reach,
        f"{{}} is not a position or size in a frame of at most {MAX_FRAME_SIDE:,} pixels a side",
    )
    require(np.isfinite(score), score, "the score is {}")
    frames, which, counts = np.unique(frame.astype(int), return_inverse=True, return_counts=True)
    crowd[frames] += counts
    require(
        crowd[frames][which] <= MAX_BOXES_PER_FRAME,
        frame,
        f"frame {{}} has more boxes than the limit of {MAX_BOXES_PER_FRAME:,}",
    )


def _look_like_corners(near: np.ndarray, far: np.ndarray) -> bool:
    """A right edge lies past the left one and moves with it. A width does neither for long."""
    if not len(near) or np.mean((far >= near).all(axis=1)) < 0.95:
        return False
    return bool(np.std(far[:, 0] - near[:, 0]) < 0.8 * np.std(far[:, 0]))
