"""What the name of a file says about it."""

import re
from collections.abc import Collection
from pathlib import Path

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {
    *(".3gp", ".asf", ".avi", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mjpeg", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".webm", ".wmv", ".y4m"),
}
DIGITS = re.compile(r"(\d+)")

# The parts of an output folder.
RECORD = "run.json"
IDENTITIES = "identities.csv"
GROUND = "ground.csv"
RIG = "rig.json"
PAGE = "report.html"
MOSAIC = "tracks.mp4"
PRIVATE = ".mvtrack"
READY = Path(PRIVATE, "ready")  # a finished run's files, while they are moved into place


def natural_order(file: Path) -> tuple[list[int | str], str]:
    parts = DIGITS.split(file.stem.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], file.name


def entries(folder: Path) -> list[Path]:
    """What a folder holds, but for hidden files. Nothing if it is no folder."""
    return [path for path in folder.iterdir() if not path.name.startswith(".")] if folder.is_dir() else []


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    paths = (path for path in entries(folder) if path.suffix.lower() in suffixes and not path.is_dir())
    return sorted(paths, key=natural_order)


def folders_in(folder: Path) -> list[Path]:
    return sorted((path for path in entries(folder) if path.is_dir()), key=natural_order)


def is_output(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (RECORD, IDENTITIES))
