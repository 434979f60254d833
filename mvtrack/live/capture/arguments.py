"""What the SOURCE arguments of a live run stand for: streams, recordings, or boxes alone."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from mvtrack.errors import InputError
from mvtrack.io.datasets.layouts import name_views
from mvtrack.io.file_names import IMAGE_SUFFIXES, VIDEO_SUFFIXES, check_exists, files_in
from mvtrack.io.mot.listing import SUFFIXES, listed_mot_files
from mvtrack.io.view_names import check_view_names

NAMED = re.compile(r"([^=:/\\?]+)=(.+)", re.DOTALL)
ADDRESS = re.compile(r"(?i)[a-z][a-z\d+]{1,15}:.+", re.DOTALL)  # one letter would be a drive
WEBCAM = re.compile(r"\d{1,2}|/dev/(video\d+|v4l/.+)|video=.+")


@dataclass(frozen=True)
class Sources:
    names: Sequence[str] = ()  # in the order given
    streams: Mapping[str, str] = field(default_factory=dict)
    recordings: Mapping[str, Path] = field(default_factory=dict)
    boxes: Path | None = None  # a folder of MOT files, which is then the only source

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> Self:
        """Each is `[NAME=]LOCATION`. A stream without a name is called by its place: view1, view2."""
        given = [_split(argument) for argument in arguments]
        files = [Path(location) for _, location in given if not _is_stream(location)]
        for path in files:
            check_exists(path)
        if boxes := [path for path in files if _holds_boxes(path)]:
            if len(given) > 1:
                raise InputError(
                    f"{boxes[0]} holds boxes: give one folder of MOT files alone, or videos with --detections"
                )
            return cls(boxes=boxes[0])
        if len(files) == len(given) == 1 and not given[0][0]:
            return cls(list(scene := name_views(files)), recordings=scene)
        unnamed = [Path(location) for name, location in given if not (name or _is_stream(location))]
        stems = iter(name_views(unnamed).items() if unnamed else ())
        views: list[tuple[str, str | Path]] = []
        for place, (name, location) in enumerate(given, 1):
            if _is_stream(location):
                views.append((name or f"view{place}", location))
            else:
                views.append((name, Path(location)) if name else next(stems))
        check_view_names(names := [name for name, _ in views])
        if len({name.casefold() for name in names}) < len(names):
            raise InputError(
                f"the views' names are not all different ({', '.join(names)}): write NAME=SOURCE"
            )
        streams = {name: own for name, own in views if isinstance(own, str)}
        return cls(names, streams, {name: own for name, own in views if isinstance(own, Path)})


def _split(argument: str) -> tuple[str, str]:
    named = NAMED.fullmatch(argument)
    return (named[1], named[2]) if named and not _exists(argument) else ("", argument)


def _is_stream(location: str) -> bool:
    if _exists(location):
        path = Path(location)
        return path.suffix == ".sdp" or not (path.is_file() or path.is_dir())
    return bool(ADDRESS.fullmatch(location) or WEBCAM.fullmatch(location))


def _exists(location: str) -> bool:
    return os.path.exists(location)  # noqa: PTH110 (a Path raises an error at an address with a long token)


def _holds_boxes(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in SUFFIXES
    return not files_in(path, IMAGE_SUFFIXES | VIDEO_SUFFIXES) and bool(listed_mot_files(path))
