"""One scene's files as tables in one convention: frames from 1, and boxes as corners in pixels."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mvtrack import spool
from mvtrack.errors import InputError
from mvtrack.io.datasets import cvat
from mvtrack.io.datasets.divotrack import LABEL_FOLDERS, read_divotrack
from mvtrack.io.datasets.frame_files import read_frame_files
from mvtrack.io.file_names import is_output
from mvtrack.io.limit_checks import check_view_count
from mvtrack.io.mot.checked_rows import (
    BOX,
    COLUMNS,
    FAR,
    FRAME,
    NEAR,
    Rows,
    check_rows,
    frame_counts,
    in_frame_order,
)
from mvtrack.io.mot.class_numbers import OURS, Legend, legend_beside, read_classes
from mvtrack.io.mot.listing import name_among
from mvtrack.io.mot.parsing import read_rows
from mvtrack.io.mot.read_as import Reading, option, reading_of
from mvtrack.sources import Size


@dataclass(frozen=True)
class ViewRows:
    """One view's rows, sorted by frame."""

    path: Path
    values: np.ndarray  # (N, 9) in the order of COLUMNS
    legend: Legend | None = None  # None where nothing says what the class numbers mean
    names: tuple[str, ...] = ()  # of its classes, where they are known
    scaled: bool = False  # whether the size of its frames has been settled


def read_tables(
    files: Mapping[str, Path], read_as: Sequence[str] = (), sizes: Mapping[str, Size | None] | None = None
) -> dict[str, ViewRows]:
    """The views' `sizes` turn fractions of the frame into pixels."""
    check_view_count(len(files))
    tables, first = {}, {}
    for path in dict.fromkeys(files.values()):
        try:
            reading = reading_of(path, read_as)
            cameras = _read(path, reading)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        for view in (views := [view for view in files if files[view] == path]):
            camera = name_among(view, cameras) if len(cameras) > 1 else next(iter(cameras), "")
            if camera is None:
                raise InputError(
                    f"{path} holds the cameras {', '.join(cameras)}: give it in place of a folder"
                )
            rows = cameras[camera]
            if len(views) > len(cameras):  # they share rows, which are about to be changed in place
                rows = replace(rows, values=spool.transform(rows.values, np.copy))
            tables[view] = _table(path, rows, reading, (sizes or {}).get(view))
            if reading.first_frame is None and len(tables[view].values):
                first[view] = tables[view].values[0, FRAME]

    # A view whose targets come late does not show how it counts, so the views of a scene count alike.
    if from_0 := [files[view] for view in first if first[view] == 0]:
        if from_1 := [files[view] for view in first if first[view] == 1 and files[view] not in from_0]:
            raise InputError(
                f"{from_0[0]} starts at frame 0 and {from_1[0]} at frame 1: "
                f"say how the second counts with {option(from_1[0], 'from-1')} or from-0"
            )
        logging.getLogger(__name__).warning(
            f"{from_0[0]} has a frame 0, so the frames of its scene are read as counted from 0"
        )
        for view in first:
            for block in spool.blocks(tables[view].values):
                block[:, FRAME] += 1
    return {view: tables[view] for view in files}


def _read(path: Path, reading: Reading) -> dict[str, Rows]:
    """By camera, less the line numbers. Each block is checked as it comes, so a bad file stops early."""
    cameras: dict[str, Rows] = {}
    spools: dict[str, spool.Spool[np.ndarray]] = defaultdict(spool.Spool)
    crowds: dict[str, np.ndarray] = defaultdict(frame_counts)
    for rows in _rows(path):
        check_rows(rows, reading.first_frame or 0, crowds[rows.camera])
        spools[rows.camera].append(rows.values.astype(float, copy=False))
        first = cameras.get(rows.camera, rows)
        cameras[rows.camera] = replace(first, names=tuple(dict.fromkeys(first.names + rows.names)))
        check_view_count(len(cameras))
    whole = {name: replace(rows, values=spools[name].close()) for name, rows in cameras.items()}
    return whole or {"": Rows(path, np.zeros((0, len(COLUMNS))), np.zeros(0, int))}


def _rows(path: Path) -> Iterator[Rows]:
    if path.is_dir():
        return read_divotrack(path) if set(LABEL_FOLDERS) & set(path.parts) else read_frame_files(path)
    return cvat.read_cvat(path) if path.suffix.lower() in cvat.SUFFIXES else read_rows(path)


def _table(path: Path, rows: Rows, reading: Reading, size: Size | None) -> ViewRows:
    values, typical = rows.values, spool.sample(rows.values[:, BOX])
    near, far = typical[:, :2], typical[:, 2:]
    corners = rows.corners if reading.corners is None else reading.corners
    if corners is None and _look_like_corners(near, far):
        raise InputError(
            f"{path}: columns 5 and 6 look like the right and bottom edges, not a width and a height: "
            f"say which with {option(path.parent, 'corners')} or sizes"
        )
    scale = reading.scale
    if scale is None and len(values) and 0 < far.max() <= 1 and far.min() < 1 and near.max() <= 1:
        if size is None:
            raise InputError(
                f"{path}: the boxes are fractions of the frame, not pixels: "
                f"give the frame's size, as in {option(path, '1x1:1920x1080')}"
            )
        scale = size
    for block in spool.blocks(values):
        block[:, FAR] += 0 if corners else block[:, NEAR]
        block[:, BOX] *= np.tile(scale or (1, 1), 2)
        block[:, FRAME] += reading.first_frame == 0
    table = ViewRows(path, in_frame_order(path, values), scaled=scale is not None)
    if rows.names:
        return replace(table, legend=OURS, names=rows.names)
    if is_output(path.parent) or (path.parent.name == "det" and is_output(path.parent.parent)):
        return replace(table, legend=OURS, names=read_classes(path.parent))
    legend = reading.legend or legend_beside(path)
    return replace(table, legend=legend, names=(*read_classes(path.parent), *(legend or OURS).names.values()))


def _look_like_corners(near: np.ndarray, far: np.ndarray) -> bool:
    """A right edge lies past the left one and moves with it. A width does neither for long."""
    if not len(near) or np.mean((far >= near).all(axis=1)) < 0.95:
        return False
    return bool(np.std(far[:, 0] - near[:, 0]) < 0.8 * np.std(far[:, 0]))
