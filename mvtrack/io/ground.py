"""`ground.csv`: where each identity is at each step, in metres."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mvtrack import spool
from mvtrack.classes import CLASS_NAMES, label_of
from mvtrack.geometry.paths import GroundPaths
from mvtrack.io.csv_columns import Columns, header_of, read_blocks
from mvtrack.io.formatting import format_lines
from mvtrack.limits import MAX_DISTANCE, MAX_ID

HEADER = "frame,seconds,id,class,x,y,speed,views,group\n"
ROW = "%d,%.4f,%d,%s,%.3f,%.3f,%.3f,%d,%d\n"
NEEDED = ("frame", "id", "x", "y")
DEFAULTS = {"seconds": np.nan, "speed": np.nan, "views": 0, "group": 1}  # of the columns that truth may lack


def is_ground(path: Path) -> bool:
    """Whether a file holds positions, and not boxes, whose corner may be called x and y too."""
    header = header_of(path, NEEDED) if path.is_file() else []
    return bool(header) and not {"w", "width", "x2", "right"} & set(header)


def read_ground(path: Path | str) -> GroundPaths:
    """A run's paths, or true ones, which need only `frame,id,x,y`."""
    blocks = read_blocks(Path(path), NEEDED, ("class", *DEFAULTS), text={"class"})
    paths = spool.sort(spool.collect(map(_paths_in, blocks)), lambda own: own.frame)
    return spool.transform(paths, lambda own: GroundPaths.concatenate([own]), paths.frame)  # which sorts


def _paths_in(columns: Columns) -> GroundPaths:
    count = len(columns.lines)
    values = {name: np.full(count, default) for name, default in DEFAULTS.items()} | columns.values
    whole = {}
    for name in ("frame", "id", "views", "group"):
        good = (values[name] == values[name].round()) & (abs(values[name]) < MAX_ID)
        columns.require(good, name, "is no whole number of up to 15 digits")
        whole[name] = values[name].astype(np.int64)
    for name in "xy":
        columns.require(abs(values[name]) <= MAX_DISTANCE, name, f"is past the limit of {MAX_DISTANCE:,} m")
    classes = values.get("class", np.full(count, "")).tolist()
    labels = {name: _label(name.strip()) for name in set(classes)}
    label = np.array([labels[name] for name in classes], np.int64)
    xy = np.column_stack([values["x"], values["y"]])
    return GroundPaths(seconds=values["seconds"], label=label, xy=xy, speed=values["speed"], **whole)


def write_ground(path: Path | str, paths: GroundPaths, names: Mapping[int, str] = CLASS_NAMES) -> None:
    """`names` are those of the classes, as in `Result.class_names`."""
    with Path(path).open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.write(HEADER)
        file.writelines(format_ground(block, names) for block in spool.blocks(paths))


def format_ground(paths: GroundPaths, names: Mapping[int, str]) -> str:
    labels, which = np.unique(paths.label, return_inverse=True)
    words = np.array([_cell(names.get(label, str(label))) for label in labels.tolist()], str)[which]
    columns = paths.frame, paths.seconds, paths.id, words, *paths.xy.T, paths.speed, paths.views, paths.group
    return format_lines(ROW, columns)


def _cell(name: str) -> str:
    """A class's name on one line, as text that a spreadsheet does not run."""
    text = re.sub("^(?=[-=+@])", "'", " ".join(name.split()))
    return '"{}"'.format(text.replace('"', '""')) if re.search('[",;]', text) else text


def _label(cell: str) -> int:
    return int(cell) if re.fullmatch(r"\d{9}", cell) else label_of(re.sub("^'(?=[-=+@])", "", cell))
