"""`--read-as`: what a user says about MOT files that can be read in more than one way."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mvtrack.errors import InputError
from mvtrack.io.file_names import is_output
from mvtrack.io.mot.class_numbers import FROM_0, NO_CLASSES, OURS, VISDRONE, Legend


@dataclass(frozen=True)
class Reading:
    """How to read one file. `None` leaves it to the file."""

    corners: bool | None = None  # whether columns 5 and 6 are the right and the bottom
    first_frame: int | None = None
    scale: tuple[float, float] | None = None  # applied to x and y
    rules: str | None = None  # which rows of truth count
    legend: Legend | None = None  # what the class numbers mean


WORDS: dict[str, dict[str, Any]] = {
    "sizes": {"corners": False},
    "corners": {"corners": True},
    "from-0": {"first_frame": 0},
    "from-1": {"first_frame": 1},
    "all-rows": {"rules": "all-rows"},
    "mot15": {"rules": "mot15"},
    "mot17": {"rules": "mot17"},
    "mot20": {"rules": "mot20"},
    "visdrone": {"rules": "regions", "legend": VISDRONE},
    "classes-from-0": {"legend": FROM_0},
    "classes-from-1": {"legend": OURS},
    "no-classes": {"legend": NO_CLASSES},
}
RESIZE = re.compile(r"([1-9]\d{0,5})x([1-9]\d{0,5}):([1-9]\d{0,5})x([1-9]\d{0,5})")
NAMED_CLASS = re.compile(r"(\d{1,9}):(\D.*)")


def reading_of(path: Path, read_as: Sequence[str]) -> Reading:
    """What the `[PATH=]WORD,...` entries say about one file. A later entry wins.

    An entry without a path is never about mvtrack's own tracks.
    """
    reading = Reading()
    for scope, meaning in parse_entries(read_as):
        if _holds(Path(scope), path) if scope else not is_output(path.parent):
            reading = replace(reading, **meaning)
    return reading


def parse_entries(read_as: Sequence[str]) -> list[tuple[str, dict[str, Any]]]:
    """Each word's path, which may be empty, and the fields of `Reading` that it sets."""
    meanings = []
    for entry in read_as:
        scope, _, words = entry.rpartition("=")
        if scope and not Path(scope).exists():
            raise InputError(f"--read-as {entry}: there is no file or folder {scope}")
        names = {}
        for word in map(str.strip, words.lower().split(",")):
            if match := NAMED_CLASS.fullmatch(word):
                names[int(match[1])] = match[2].strip()
            meanings.append((scope, {"legend": Legend(names)} if match else _meaning(entry, word)))
    return meanings


def option(path: Path, word: str) -> str:
    """The option that says `word` of `path`, for messages."""
    return f"--read-as {shlex.quote(f'{path}={word}')}"


def _holds(scope: Path, path: Path) -> bool:
    return path.exists() and any(map(scope.samefile, (path, *path.resolve().parents, path.parent)))


def _meaning(entry: str, word: str) -> dict[str, Any]:
    if match := RESIZE.fullmatch(word):
        width, height, new_width, new_height = map(int, match.groups())
        return {"scale": (new_width / width, new_height / height)}
    if word not in WORDS:
        raise InputError(
            f"--read-as {entry}: '{word}' is not one of {', '.join(WORDS)}, "
            "a change of size such as 3640x2048:1920x1080, or a class such as 0:person"
        )
    return WORDS[word]
