"""What the name of a file says about it."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from mvtrack.errors import URL, InputError


def suffixes(words: str) -> set[str]:
    return {f".{word}" for word in words.split()}


IMAGE_SUFFIXES = suffixes("bmp jfif jpe jpeg jpg pgm png ppm tif tiff webp")
VIDEO_SUFFIXES = suffixes(
    "264 265 3g2 3gp asf avc avi dav dv f4v flv h264 h265 hevc ivf m2t m2ts m2v m4v mjpeg mjpg mkv mov mp4 "
    "mpeg mpg mts mxf nut ogv qt ts vob webm wmv y4m"
)
STRAY = re.compile(
    r"(?i)(?<![a-z])(mask|roi|depth|thumb(nail)?|preview|calib(ration)?|background|screenshot|snapshot|plot|crop)"
    r"s?(?![a-z])"
)
NAMED = 3  # files in a message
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


def files_in(folder: Path, wanted: Collection[str]) -> list[Path]:
    paths = (path for path in entries(folder) if path.suffix.lower() in wanted and not path.is_dir())
    return sorted(paths, key=natural_order)


def folders_in(folder: Path) -> list[Path]:
    return sorted((path for path in entries(folder) if path.is_dir()), key=natural_order)


def is_output(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (RECORD, IDENTITIES))


def is_live(folder: Path) -> bool:
    """Whether a live run has written it, and may still be doing so."""
    return all((folder / name).is_file() for name in (RECORD, GROUND)) and not is_output(folder)


def listed(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - NAMED} more" * (len(paths) > NAMED)
    return ", ".join(path.name for path in paths[:NAMED]) + more


def check_exists(path: Path) -> None:
    if not path.exists():
        check_local(path)
        raise InputError(f"{path}: no such file or folder")


def check_local(path: Path) -> None:
    if URL.search(str(path)) and not path.exists():
        raise InputError(f"{path} is a URL, and this command reads files: `mvtrack live` reads streams")
