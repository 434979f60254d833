"""`ground.csv`: where each identity is at each step, in metres."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mvtrack.classes import CLASS_NAMES, label_of
from mvtrack.geometry.paths import GroundPaths
from mvtrack.io.columns import BLOCK, header_of, read_columns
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
    columns = read_columns(Path(path), NEEDED, ("class", *DEFAULTS), text={"class"})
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
    paths = GroundPaths(seconds=values["seconds"], label=label, xy=xy, speed=values["speed"], **whole)
    return GroundPaths.concatenate([paths])  # which sorts


def write_ground(path: Path | str, paths: GroundPaths, names: Mapping[int, str] = CLASS_NAMES) -> None:
    """`names` are those of the classes, as in `Result.class_names`."""
    with Path(path).open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.write(HEADER)
        for start in range(0, len(paths), BLOCK):
            file.write(format_ground(paths[start : start + BLOCK], names))


def format_ground(paths: GroundPaths, names: Mapping[int, str]) -> str:
    labels = paths.label.tolist()
    cells = {label: _cell(names.get(label, str(label))) for label in set(labels)}
    words = np.array([cells[label] for label in labels], object)
    columns = paths.frame, paths.seconds, paths.id, words, *paths.xy.T, paths.speed, paths.views, paths.group
    return ROW * len(paths) % tuple(np.column_stack(columns).ravel())


def _cell(name: str) -> str:
    """A class's name on one line, as text that a spreadsheet does not run."""
    text = re.sub("^(?=[-=+@])", "'", " ".join(name.split()))
    return '"{}"'.format(text.replace('"', '""')) if re.search('[",;]', text) else text


def _label(cell: str) -> int:
    return int(cell) if re.fullmatch(r"\d{9}", cell) else label_of(re.sub("^'(?=[-=+@])", "", cell))
