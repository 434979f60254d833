"""Boxes as YOLO tools save them: `<video>_<frame>.txt`, with rows of class, centre and size as fractions.

A score, an ID or both may follow.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mvtrack.errors import InputError
from mvtrack.io.csv_columns import LONGEST, open_text
from mvtrack.io.file_names import files_in
from mvtrack.io.mot.checked_rows import COLUMNS, Rows

NAME = re.compile(r"(.*?)[-_ .]?(\d+)")
ROW = re.compile(r"\s*\d+(?=\s+\d\.)(\s+([01](\.\d*)?|[\d.]+e-\d+)){4}(\s+[\d.e-]+){0,2}\s*")
SUBFOLDERS = ("", "labels", "obj_train_data")


def find_frame_files(folder: Path) -> Path | None:
    """The folder, or the one in it, that has such files."""
    for place in (folder / name for name in SUBFOLDERS):
        for path in files_in(place, {".txt"}):
            if NAME.fullmatch(path.stem) and path.stat().st_size:
                with open_text(path) as file:
                    if ROW.fullmatch(file.readline(LONGEST)):
                        return place
                break
    return None


def videos_in(folder: Path) -> list[str]:
    return list(dict.fromkeys(video for video, _, _ in _files(folder)))


def read_frame_files(folder: Path) -> Iterator[Rows]:
    files = _files(folder)
    from_0 = {video for video, frame, _ in files if frame == 0}  # whose file may be empty
    for video, frame, path in files:
        with open_text(path) as file:
            lines = {number: line for number, line in enumerate(file, 1) if line.strip()}
        rows = [[frame + (video in from_0), *_row(f"{path}, line {n}", line)] for n, line in lines.items()]
        yield Rows(path, np.array(rows).reshape(-1, len(COLUMNS)), np.array(list(lines)), False, (), video)


def _files(folder: Path) -> list[tuple[str, int, Path]]:
    matches = ((NAME.fullmatch(path.stem), path) for path in files_in(folder, {".txt"}))
    return [(match[1], int(match[2]), path) for match, path in matches if match]


def _row(where: str, line: str) -> list[float]:
    cells = line.split()
    # A score is written with a point, and an ID without one.
    identity = cells.pop() if len(cells) == 7 or (len(cells) == 6 and cells[5].isdigit()) else "-1"
    try:
        number, x, y, width, height, score = map(float, cells if len(cells) > 5 else [*cells, "-1"])
        return [float(identity), x - width / 2, y - height / 2, width, height, score, number, -1]
    except ValueError:
        raise InputError(
            f"{where}: expected class, x, y, width, height, and perhaps a score and an ID"
        ) from None
