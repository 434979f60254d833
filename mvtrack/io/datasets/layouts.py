"""Finds scenes and their views on disk: our own layout, DIVOTrack, MDMT, MOTChallenge and CityFlow."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mvtrack.boxes import Boxes
from mvtrack.errors import InputError
from mvtrack.io.datasets.divotrack import label_folders
from mvtrack.io.file_names import (
    IMAGE_SUFFIXES,
    RECORD,
    VIDEO_SUFFIXES,
    check_exists,
    check_local,
    files_in,
    folders_in,
    natural_order,
)
from mvtrack.io.folders import has_frames, holds_footage, inner_folders, views_in, warn_of_others
from mvtrack.io.limit_checks import check_view_count
from mvtrack.io.mot.checked_rows import in_canonical_order
from mvtrack.io.mot.conventions import read_tables
from mvtrack.io.mot.files import as_boxes
from mvtrack.io.mot.listing import DIVOTRACK_VIEW, files_for, listed_mot_files, mot_files, views_of_file
from mvtrack.io.mot.truth import read_truth
from mvtrack.io.view_names import folder_name, named_views, sequence_of
from mvtrack.limits import MAX_VIEWS

DEPTH = 4  # folders searched below the one given; DIVOTrack's views lie that deep
MDMT_VIEW = re.compile(r"(\d+)-([12])")
NUMBERED_VIEW = re.compile(r"(?i)(view|cam|camera|c|drone)[-_ ]?\d+")
MOTCHALLENGE_SEQUENCE = re.compile(r"MOT\d\d-\d\d.*")


@dataclass(frozen=True)
class Scene:
    name: str
    folder: Path  # in which the scene lies
    views: dict[str, Path] = field(default_factory=dict)  # a video or an image folder by view; may be empty
    truth_files: dict[str, Path] = field(default_factory=dict)

    def truth(self, read_as: Sequence[str] = ()) -> dict[str, Boxes]:
        """The true boxes that count, with the visible fraction as their score."""
        if not self.truth_files:
            raise InputError(
                f"scene {self.name} in {self.folder} has no truth: expected one file a view, gt/<view>.txt"
            )
        truth = read_truth(self.truth_files, read_as, "refuse")
        return {name: own.counted for name, own in truth.items()}


def find_scenes(path: Path) -> list[Scene]:
    """The scene that `path` is, or the scenes below it. A folder of MOT files is a scene with truth alone."""
    path = Path(path)
    check_exists(path)
    if path.is_file():
        name = folder_name(path.absolute().parent.parent) if path.stem == "gt" else path.stem
        if path.suffix.lower() in VIDEO_SUFFIXES | IMAGE_SUFFIXES:
            return [Scene(name, path, views={name: path})]
        return [Scene(name, path, truth_files=views_of_file(path, name))]
    scenes = [] if (path / RECORD).exists() else _merged(_footage(path, DEPTH))
    scenes = scenes or _merged(_bare_truth(path, DEPTH))
    if not scenes:
        raise InputError(f"{path} holds no scene: no videos, image folders or MOT files")
    names = Counter(scene.name for scene in scenes)  # DIVOTrack's splits share their scenes' names
    return [replace(s, name=f"{folder_name(s.folder)}/{s.name}") if names[s.name] > 1 else s for s in scenes]


def name_views(paths: Sequence[Path]) -> dict[str, Path]:
    """The views that VIEW arguments stand for, under names that differ, in the order given."""
    paths = [Path(path) for path in paths]
    for path in paths:
        check_local(path)
    if len(paths) == 1 and paths[0].is_dir():
        scenes = _merged(_footage(paths[0], DEPTH))
        if not (scenes := [scene for scene in scenes if scene.views]):
            warn_of_others(paths[0], [])
            raise InputError(f"{paths[0]} holds no videos and no images")
        if len(scenes) > 1:
            # A folder for each camera looks like a scene for each.
            apart = all(len(scene.views) == 1 for scene in scenes) and len(scenes) <= MAX_VIEWS
            views = [view for scene in (scenes if apart else scenes[:1]) for view in scene.views.values()]
            advice = "if they are cameras of one, give" if apart else "give one scene's views, such as"
            words = shlex.join(str(sequence_of(view)) for view in views)
            raise InputError(f"{paths[0]} holds {len(scenes)} scenes: {advice} {words}")
        paths = list(scenes[0].views.values())
    check_view_count(len(paths))
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise InputError(f"{path} is given twice")
    return named_views([path / "img1" if (path / "img1").is_dir() else path for path in paths])


def read_views(folder: Path, names: Iterable[str], read_as: Sequence[str] = ()) -> dict[str, Boxes]:
    """The labels of the named views from a folder of MOT files."""
    tables = read_tables(files_of_views(Path(folder), list(names)), read_as)
    return {view: in_canonical_order(boxes) for view, boxes in as_boxes(tables, "refuse").items()}


def files_of_views(folder: Path, views: Sequence[str]) -> dict[str, Path]:
    files = mot_files(folder)
    nameless = folder.is_file() or files.keys() <= {"det", "gt", "annotations", folder_name(folder)}
    if len(views) == len(files) == 1 and nameless:
        files = dict(zip(views, files.values(), strict=True))
    return files_for(views, files, folder)


def scene_of(view: str) -> str | None:
    """The scene to which a data set's name for a view belongs."""
    if match := DIVOTRACK_VIEW.fullmatch(view) or MDMT_VIEW.fullmatch(view):
        return match[1]
    return view if MOTCHALLENGE_SEQUENCE.fullmatch(view) else None


def _footage(folder: Path, depth: int) -> Iterator[Scene]:
    """The scenes with pixels or a gt/ folder. A data set's scene comes one view at a time."""
    name, parent = folder_name(folder), folder.absolute().parent
    if _is_sequence(folder):
        numbered = NUMBERED_VIEW.fullmatch(name)
        scene, home = (folder_name(parent), parent.parent) if numbered else (scene_of(name) or name, parent)
        footage = folder / "img1" if (folder / "img1").is_dir() else folder
        views = {name: footage} if holds_footage(footage) else {}
        truth = _first_file(
            name, [folder / "gt" / "gt.txt", *(label_folders(folder / "img1") if views else ())]
        )
        if views or truth:
            yield Scene(scene, home, views, truth)
        return
    if _is_mdmt(folder) and has_frames(folder):
        files = (root / "new_xml" / parent.name / f"{name}.xml" for root in parent.parents[:3])
        yield Scene(scene_of(name) or name, parent.parent, {name: folder}, _first_file(name, files))
        return
    inner = inner_folders(folder)
    found, truth = views_in(folder, list(filter(_is_image_view, inner))), listed_mot_files(folder / "gt")
    found = sorted({*found, *filter(_is_camera, inner)}, key=natural_order)
    if found or truth:
        cameras = [path for path in inner if _is_sequence(path) and NUMBERED_VIEW.fullmatch(path.name)]
        warn_of_others(folder, found + cameras)
        yield Scene(name, parent, named_views(found), truth)
        for camera in cameras:
            yield from _footage(camera, 0)
        return
    below = [scene for path in inner if depth for scene in _footage(path, depth - 1)]
    yield from below
    if not below and has_frames(folder):
        yield Scene(name, parent, named_views([folder]))


def _bare_truth(folder: Path, depth: int) -> Iterator[Scene]:
    files = listed_mot_files(folder) or {path.stem: path for path in files_in(folder, {".xml"})}
    for view, path in files.items():
        if all(map(scene_of, files)):
            home = folder.absolute().parent if _is_mdmt(path) else folder
            yield Scene(scene_of(view) or view, home, truth_files={view: path})
        else:
            home = folder.absolute().parent if folder_name(folder) == "gt" else folder
            yield Scene(folder_name(home), home.absolute().parent, truth_files={view: path})
    if depth and not files:
        for path in folders_in(folder):
            yield from _bare_truth(path, depth - 1)


def _merged(parts: Iterable[Scene]) -> list[Scene]:
    scenes: dict[tuple[Path, str], Scene] = {}
    for part in parts:
        whole = scenes.setdefault((part.folder, part.name), part)
        whole.views.update(part.views)
        whole.truth_files.update(part.truth_files)
    return [replace(s, views=dict(sorted(s.views.items(), key=_in_order))) for s in scenes.values()]


def _in_order(view: tuple[str, Path]) -> tuple:
    return natural_order(sequence_of(view[1]))


def _first_file(view: str, paths: Iterable[Path]) -> dict[str, Path]:
    return next(({view: path} for path in paths if path.exists()), {})


def _is_mdmt(path: Path) -> bool:
    match = MDMT_VIEW.fullmatch(path.stem)
    return match is not None and match[2] == path.absolute().parent.name


def _is_sequence(folder: Path) -> bool:
    """One camera's folder in MOTChallenge's manner."""
    return (folder / "img1").is_dir() or (folder / "gt" / "gt.txt").is_file()


def _is_camera(folder: Path) -> bool:
    """A folder such as c001 with one video or one folder of frames, and no truth of a scene of its own."""
    if not NUMBERED_VIEW.fullmatch(folder.name) or (folder / "gt").is_dir():
        return False
    return len(views_in(folder, list(filter(has_frames, inner_folders(folder))))) == 1


def _is_image_view(folder: Path) -> bool:
    """A folder of frames, and not a scene that has a stray picture."""
    scene = _is_mdmt(folder) or files_in(folder, VIDEO_SUFFIXES) or (folder / "gt").is_dir()
    return not scene and not _is_sequence(folder) and has_frames(folder)
