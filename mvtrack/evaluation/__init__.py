"""Scoring a result: pair it with its truth, check that the two belong together, then measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from mvtrack.errors import InputError, require_within
from mvtrack.evaluation.on_ground import WITHIN, area_of, evaluate_ground
from mvtrack.evaluation.reference import Reference
from mvtrack.evaluation.scenes import Tracks, pair_scenes
from mvtrack.geometry.paths import GroundPaths
from mvtrack.io.file_names import GROUND
from mvtrack.io.ground import is_ground
from mvtrack.io.view_names import folder_name
from mvtrack.limits import WITHIN_RANGE
from mvtrack.metrics import Scores, combined
from mvtrack.progress import Progress, silent
from mvtrack.settings import check_frames


@dataclass(frozen=True)
class Evaluation:
    overall: dict[str, float]  # the unweighted mean over scenes
    scenes: dict[str, Scores]


def evaluate(
    truth: Tracks | GroundPaths,
    result: Tracks | GroundPaths,
    frames: tuple[int, int] | None = None,
    read_as: Sequence[str] = (),
    progress: Progress = silent,
    within: float | None = None,
    zones: Path | str | None = None,
) -> Evaluation:
    """Scores one scene, given as paths or as boxes by view, or a folder of scenes.

    `frames` is a range from 1 with both ends included, and `read_as` takes the entries of `--read-as`.
    If the truth is a `ground.csv` or `GroundPaths`, positions are scored: they match `within` 1 m by default,
    and count where the GeoJSON file `zones` keeps them.
    Input that would give a wrong score raises InputError, and doubtful input is logged as a warning.
    """
    check_frames(frames)
    require_within("--within", within, *WITHIN_RANGE)
    if isinstance(truth, GroundPaths) or (isinstance(truth, str | PathLike) and _names_ground(Path(truth))):
        scores = evaluate_ground(truth, result, frames, within or WITHIN, area_of(zones) if zones else None)
        name = "scene" if isinstance(truth, GroundPaths) else folder_name(Path(truth).parent)
        return Evaluation(scores, {name: Scores(scores, {})})
    if within is not None or zones or isinstance(result, GroundPaths):
        raise InputError(f"to score positions, as --within and --zones do, give a {GROUND} as the truth")
    pairs, scenes = pair_scenes(truth, result), {}
    for name, (true, reported) in pairs.items():
        reference = Reference.read(true, frames, read_as)
        scenes[name] = reference.score(reference.check(reported, read_as))
        if len(pairs) > 1:
            progress("scoring scenes", len(scenes), len(pairs))
    return Evaluation(combined(scores.overall for scores in scenes.values()), scenes)


def _names_ground(path: Path) -> bool:
    return path.name == GROUND or is_ground(path)
