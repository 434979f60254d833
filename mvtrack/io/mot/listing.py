"""Which file holds which view's boxes. Several views may share one that names their cameras."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from mvtrack.classes import plain_name
from mvtrack.errors import InputError
from mvtrack.io.datasets import cvat
from mvtrack.io.datasets.frame_files import find_frame_files, videos_in
from mvtrack.io.file_names import (
    IDENTITIES,
    READY,
    check_local,
    files_in,
    folders_in,
    is_live,
    is_output,
    natural_order,
)
from mvtrack.io.ground import is_ground
from mvtrack.io.mot.class_numbers import is_legend
from mvtrack.io.mot.parsing import has_cameras, read_rows
from mvtrack.io.view_names import check_view_names, folder_name

logger = logging.getLogger(__name__)
File = TypeVar("File")

SUFFIXES = (".txt", ".csv", ".zip", ".xml")  # of a view's files, the first counts
DIVOTRACK_VIEW = re.compile(r"(.+)_View\d+")


def listed_mot_files(folder: Path) -> dict[str, Path]:
    """A folder's files of boxes by view, in name order."""
    if (folder / READY).exists():
        raise InputError(f"{folder}: a run was stopped while it put its files in place; run it again")
    if place := find_frame_files(folder):
        videos = videos_in(place)
        return dict.fromkeys([folder_name(folder)] if videos in ([""], ["frame"]) else videos, place)
    files: dict[str, Path] = {}
    for suffix in [".txt"] if is_output(folder) or is_live(folder) else SUFFIXES:
        for path in filter(_is_view, files_in(folder, {suffix})):
            if files.setdefault(path.stem, path) != path:
                logger.warning(f"{folder}: left out {path.name}, and took {files[path.stem].name}")
    if len(files) == 1:
        [(name, path)] = files.items()
        return views_of_file(path, name)
    return dict(sorted(files.items()))


def mot_files(folder: Path) -> dict[str, Path]:
    """Like `listed_mot_files`, for a folder that must have some. One file stands for a folder of it."""
    if not folder.exists():
        check_local(folder)
        raise InputError(f"{folder}: no such folder")
    if not folder.is_dir():
        return views_of_file(folder, folder.stem)
    files = listed_mot_files(folder)
    files = files or {path.name: place for path in folders_in(folder) if (place := find_frame_files(path))}
    if not files:
        inner = [folder / name for name in ("det", "gt") if listed_mot_files(folder / name)]
        hint = f"; did you mean {inner[0]}?" if inner else ""
        raise InputError(f"{folder}: no MOT files, which are named <view>.txt{hint}")
    return files


def views_of_file(path: Path, name: str) -> dict[str, Path]:
    """Its cameras, if it has several, and else the one view `name`."""
    if path.suffix.lower() not in cvat.SUFFIXES and has_cameras(path):
        cameras = {rows.camera for rows in read_rows(path)}
        if len(cameras) > 1:
            check_view_names(cameras)
            if len(set(map(plain_name, cameras))) < len(cameras):
                raise InputError(f"{path} spells one camera in two ways: {', '.join(sorted(cameras))}")
            return dict.fromkeys(sorted(cameras, key=lambda camera: natural_order(Path(camera))), path)
    return {name: path}


def files_for(views: Iterable[str], files: Mapping[str, File], folder: object) -> dict[str, File]:
    """Each view's file among those of one scene."""
    found: dict[str, str] = {}
    for view in (views := list(views)):
        name = name_among(view, files)
        if name is None or (name != view and (name in views or name in found.values())):
            raise InputError(
                f"view '{view}' is missing from {folder}, which has {', '.join(files)}: "
                f"add {view}.txt, an empty one if nothing was found in that view"
            )
        found[view] = name
    if others := [name for name in files if name not in found.values()]:
        logger.warning(f"{folder}: left out {', '.join(others)}: no view has that name")
    return {view: files[name] for view, name in found.items()}


def name_among(view: str, names: Collection[str]) -> str | None:
    """CrossMOT writes View1 for Circle_View1, and a column of cameras has 1 for c001."""
    short = view.rpartition("_")[2] if DIVOTRACK_VIEW.fullmatch(view) else view
    if view in names or short in names:
        return view if view in names else short
    alike = [n for n in names if (n.isdecimal() or view.isdecimal()) and _number(n) == _number(view)]
    return alike[0] if len(alike) == 1 else None


def _number(name: str) -> str | None:
    return match[1] if (match := re.fullmatch(r"\D*0*(\d+)", name)) else None


def _is_view(path: Path) -> bool:
    if path.suffix.lower() in cvat.SUFFIXES:
        return cvat.is_cvat(path)
    if path.suffix.lower() == ".csv" and (path.name == IDENTITIES or is_ground(path)):
        return False
    return path.stem.lower() != "readme" and not is_legend(path)
