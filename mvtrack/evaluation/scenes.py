"""Which result belongs to which scene's truth."""

import logging
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path

from mvtrack.boxes import Boxes
from mvtrack.errors import InputError
from mvtrack.io.datasets.layouts import find_scenes, scene_of
from mvtrack.io.mot.arrays import BoxesLike, checked_boxes
from mvtrack.io.mot.listing import File, files_for, listed_mot_files, mot_files
from mvtrack.tables import Result

Views = Mapping[str, Path | Boxes]
Tracks = str | PathLike[str] | BoxesLike | Mapping[str, BoxesLike] | Result
NAMED = 8  # scenes that a message lists


def pair_scenes(truth: Tracks, result: Tracks) -> dict[str, tuple[Views, Views]]:
    """The truth and the result, under the same view names, of each scene that has both."""
    scenes = true_scenes(truth)
    if isinstance(result, str | PathLike):
        return _pair_files(scenes, Path(result))
    if len(scenes) > 1:
        raise InputError(f"{truth} holds {len(scenes)} scenes, and the result is one")
    return {name: (true, views_for(true, _views(result), "the result")) for name, true in scenes.items()}


def true_scenes(truth: Tracks) -> dict[str, Views]:
    if not isinstance(truth, str | PathLike):
        return {"scene": _views(truth)}
    scenes: dict[str, Views] = {s.name: s.truth_files for s in find_scenes(Path(truth)) if s.truth_files}
    if not scenes and (beside_pictures := listed_mot_files(Path(truth))):
        return {Path(truth).resolve().name: beside_pictures}
    if not scenes:
        raise InputError(f"{truth} holds no truth: expected one MOT file a view, in the folder or in its gt/")
    return scenes


def views_for(truth: Collection[str], result: Mapping[str, File], where: object) -> dict[str, File]:
    """The result under the truth's view names. One view is paired with one view, whatever their names."""
    if len(truth) == len(result) == 1:
        return dict(zip(truth, result.values(), strict=True))
    return files_for(truth, result, where)


def _views(tracks: BoxesLike | Mapping[str, BoxesLike] | Result) -> Mapping[str, Boxes]:
    if isinstance(tracks, Result):
        return tracks.tracks
    named = tracks if isinstance(tracks, Mapping) else {"view": tracks}
    return checked_boxes(named, on_doubt="ignore")


def _pair_files(scenes: Mapping[str, Views], result: Path) -> dict[str, tuple[Views, Views]]:
    """A result is in a folder named after its scene, or beside the others where view names allow."""
    flat = listed_mot_files(result) if result.is_dir() else mot_files(result)
    pairs: dict[str, tuple[Views, Views]] = {}
    for name, true in scenes.items():
        folder = result
        files = {view: flat[view] for view in true if view in flat and (view == name or scene_of(view))}
        if not files and (inner := listed_mot_files(result / name)) and not flat.keys() >= true.keys():
            folder, files = result / name, inner
        elif not files and (len(scenes) == 1 or result.resolve().name == name):
            files = flat
        if files:
            pairs[name] = true, views_for(true, files, folder)
    missing = [name for name in scenes if name not in pairs]
    names = ", ".join(missing[:NAMED]) + (", ..." if len(missing) > NAMED else "")
    if not pairs:
        expected = "<view>.txt" if len(scenes) == 1 else "<scene>/<view>.txt"
        raise InputError(f"{result} holds no result for {names}: expected {result / expected}")
    if missing:
        logging.getLogger(__name__).warning(
            f"{result} has no result for {names}: the scores cover {len(pairs)} of {len(scenes)} scenes"
        )
    return pairs
