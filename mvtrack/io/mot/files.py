"""MOT files: one row a box, `frame,id,left,top,width,height,score,class,visibility`, and one file a view."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mvtrack.boxes import NO_ID, Boxes, sizes
from mvtrack.classes import CLASS_NAMES, UNKNOWN
from mvtrack.errors import InputError
from mvtrack.io.bounds import check_view_count
from mvtrack.io.columns import BLOCK
from mvtrack.io.datasets.cvat import read_cvat
from mvtrack.io.datasets.divotrack import read_labels
from mvtrack.io.ground import is_ground
from mvtrack.io.mot.read_as import Reading, option, reading_of
from mvtrack.io.mot.rows import BOX, CLASS, COLUMNS, FAR, FRAME, ID, NEAR, SCORE, Rows, read_rows
from mvtrack.io.names import IDENTITIES, READY, files_in, is_output
from mvtrack.limits import MAX_BOXES_PER_FRAME, MAX_FRAME_NUMBER, MAX_FRAME_SIDE, MAX_ID

logger = logging.getLogger(__name__)

ROW = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.6g,%d,-1,-1\n"
MAX_COORDINATE = 4 * MAX_FRAME_SIDE  # pixels; a box may reach past its frame


def read_mot(path: Path | str, read_as: Sequence[str] = ()) -> Boxes:
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder, not a MOT file")
    return read_files({"": Path(path)}, read_as)[""]


def read_folder(folder: Path | str, read_as: Sequence[str] = ()) -> dict[str, Boxes]:
    """Each view's boxes, in name order."""
    return read_files(mot_files(Path(folder)), read_as)


def read_files(files: Mapping[str, Path], read_as: Sequence[str] = ()) -> dict[str, Boxes]:
    return {name: as_boxes(table) for name, table in read_tables(files, read_as).items()}


def write_mot(path: Path | str, boxes: Boxes, labels: bool = False) -> None:
    """Writes the class in column 8 only with `labels`: TrackEval refuses results that have classes."""
    table = boxes.to_mot()
    if not labels:
        table[:, CLASS] = UNKNOWN
    with Path(path).open("w", encoding="ascii", newline="\n") as file:
        for start in range(0, len(table), BLOCK):
            block = table[start : start + BLOCK]
            file.write(ROW * len(block) % tuple(block.ravel().tolist()))


def listed_mot_files(folder: Path) -> dict[str, Path]:
    """A folder's MOT files by view, in name order. Of `a.txt` and `a.csv`, the first counts."""
    if (folder / READY).exists():
        raise InputError(f"{folder}: a run was stopped while it put its files in place; run it again")
    sheets = [] if is_output(folder) else files_in(folder, {".csv"})
    paths = [path for path in sheets if path.name != IDENTITIES and not is_ground(path)]
    paths += files_in(folder, {".txt"})
    return dict(sorted({path.stem: path for path in paths if path.stem.lower() != "readme"}.items()))


def mot_files(folder: Path) -> dict[str, Path]:
    """Like `listed_mot_files`, for a folder that must have some. One file stands for a folder of it."""
    if not folder.exists():
        raise InputError(f"{folder}: no such folder")
    files = listed_mot_files(folder) if folder.is_dir() else {folder.stem: folder}
    if not files:
        inner = [folder / name for name in ("det", "gt") if listed_mot_files(folder / name)]
        hint = f"; did you mean {inner[0]}?" if inner else ""
        raise InputError(f"{folder}: no MOT files, which are named <view>.txt{hint}")
    return files


def read_tables(files: Mapping[str, Path], read_as: Sequence[str] = ()) -> dict[str, np.ndarray]:
    """One scene's views as tables of `COLUMNS`, sorted by frame, with frames from 1 and boxes as corners."""
    check_view_count(len(files))
    tables, first = {}, {}
    for name, path in files.items():
        try:
            reading = reading_of(path, read_as)
            tables[name] = _read(path, reading)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        if reading.first_frame is None and len(tables[name]):
            first[name] = tables[name][0, FRAME]

    # A view whose targets come late does not show how it counts, so the views of a scene count alike.
    if from_0 := [files[name] for name in first if first[name] == 0]:
        if from_1 := [files[name] for name in first if first[name] == 1]:
            raise InputError(
                f"{from_0[0]} starts at frame 0 and {from_1[0]} at frame 1: "
                f"say how the second counts with {option(from_1[0], 'from-1')} or from-0"
            )
        logger.warning(f"{from_0[0]} has a frame 0, so the frames of its scene are read as counted from 0")
        for name in first:
            tables[name][:, FRAME] += 1
    return tables


def as_boxes(table: np.ndarray) -> Boxes:
    """Takes columns 7 and 8 for a score and a class, unless they hold placeholders or something else."""
    score, label = table[:, SCORE], table[:, CLASS]
    return Boxes.of(
        table[:, FRAME],
        table[:, BOX],
        np.maximum(table[:, ID], NO_ID),
        1.0 if np.all(score == score[:1]) and np.all(score <= 0) else score,
        label if np.isin(label, list(CLASS_NAMES)).all() else UNKNOWN,
    )


def _read(path: Path, reading: Reading) -> np.ndarray:
    blocks, corners = [np.zeros((0, len(COLUMNS)))], reading.corners
    crowd = frame_counts()
    reader = read_labels if path.is_dir() else read_cvat if path.suffix.lower() == ".xml" else read_rows
    for rows in reader(path):
        check_rows(rows, reading.first_frame or 0, crowd)
        blocks.append(rows.values)
        if rows.corners and corners is None:
            corners = True
    table = np.concatenate(blocks)
    near, far = table[:, NEAR], table[:, FAR]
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
    table[:, BOX] = np.hstack([near, far if corners else near + far]) * np.tile(reading.scale or (1, 1), 2)
    table[:, FRAME] += reading.first_frame == 0
    order = np.argsort(table[:, FRAME], kind="stable")
    return table[order[have_size(path, table)[order]]]


def have_size(path: Path, table: np.ndarray) -> np.ndarray:
    """Which boxes have a width and a height. The others are reported as left out."""
    sized = sizes(table[:, BOX]).min(axis=1) > 0
    if not sized.all():
        frame = table[~sized, FRAME].min()
        logger.warning(f"{path}: left out {np.sum(~sized)} boxes of no size, the first in frame {frame:.0f}")
    return sized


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


def _look_like_corners(near: np.ndarray, far: np.ndarray) -> bool:
    """A right edge lies past the left one and moves with it. A width does neither for long."""
    if not len(near) or np.mean((far >= near).all(axis=1)) < 0.95:
        return False
    return bool(np.std(far[:, 0] - near[:, 0]) < 0.8 * np.std(far[:, 0]))
