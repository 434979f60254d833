"""Scoring a result: pair it with its truth, check that the two belong together, then measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.errors import InputError, require_within
from mvtrack.evaluation.checks import Side, check_scene
from mvtrack.evaluation.ground import WITHIN, evaluate_ground
from mvtrack.evaluation.pairing import Tracks, Views, pair_scenes, views_for
from mvtrack.geometry.paths import GroundPaths
from mvtrack.io.ground import is_ground
from mvtrack.io.mot.files import read_files
from mvtrack.io.mot.truth import Truth, read_truth
from mvtrack.io.names import GROUND
from mvtrack.io.view_names import folder_name
from mvtrack.limits import WITHIN_RANGE
from mvtrack.metrics import Scores, combined, in_frames, score_scene
from mvtrack.metrics.matching import Overlaps
from mvtrack.progress import Progress, silent
from mvtrack.settings import check_frames


@dataclass(frozen=True)
class Evaluation:
    overall: dict[str, float]  # the unweighted mean over scenes
    scenes: dict[str, Scores]


@dataclass(frozen=True)
class Reference:
    """One scene's truth over the frames that are scored."""

    truth: dict[str, Truth]
    files: dict[str, Path]  # empty for truth that was given as boxes
    frames: tuple[int, int] | None

    @classmethod
    def read(cls, views: Views, frames: tuple[int, int] | None, read_as: Sequence[str]) -> Self:
        given = {view: Truth.of(boxes) for view, boxes in _boxes(views).items()}
        return cls(read_truth(_files(views), read_as) | given, _files(views), frames)

    @property
    def counted(self) -> dict[str, Boxes]:
        return {view: in_frames(truth.counted, self.frames) for view, truth in self.truth.items()}

    def scored(self, result: Mapping[str, Boxes]) -> dict[str, Boxes]:
        """The reported boxes that count."""
        paired = views_for(self.truth, result, "the result")
        return {
            view: _without_distractors(in_frames(paired[view], self.frames), truth)
            for view, truth in self.truth.items()
        }

    def checked(self, result: Views, read_as: Sequence[str] = ()) -> dict[str, Boxes]:
        """Like `scored`, for a result that has yet to be seen to belong to this truth."""
        files = _files(result)
        reported = self.scored(read_files(files, read_as) | _boxes(result))
        sides = [
            (
                Side(boxes, f"the truth of {view}", self.files.get(view)),
                Side(reported[view], f"view {view}", files.get(view)),
            )
            for view, boxes in self.counted.items()
        ]
        check_scene(sides, self.frames)
        return reported


def evaluate(
    truth: Tracks | GroundPaths,
    result: Tracks | GroundPaths,
    frames: tuple[int, int] | None = None,
    read_as: Sequence[str] = (),
    progress: Progress = silent,
    within: float | None = None,
) -> Evaluation:
    """Scores one scene, given as paths or as boxes by view, or a folder of scenes.

    `frames` is a range from 1 with both ends included, and `read_as` takes the entries of `--read-as`.
    If the truth is a `ground.csv` or `GroundPaths`, positions are scored, and match `within` 1 m by default.
    Input that would give a wrong score raises InputError, and doubtful input is logged as a warning.
    """
    check_frames(frames)
    require_within("--within", within, *WITHIN_RANGE)
    if isinstance(truth, GroundPaths) or (isinstance(truth, str | PathLike) and _names_ground(Path(truth))):
        scores = evaluate_ground(truth, result, frames, within or WITHIN)
        name = "scene" if isinstance(truth, GroundPaths) else folder_name(Path(truth).parent)
        return Evaluation(scores, {name: Scores(scores, {})})
    if within is not None or isinstance(result, GroundPaths):
        raise InputError(f"to score positions, give a {GROUND} as the truth")
    pairs, scenes = pair_scenes(truth, result), {}
    for name, (true, reported) in pairs.items():
        reference = Reference.read(true, frames, read_as)
        scenes[name] = score_scene(reference.counted, reference.checked(reported, read_as))
        if len(pairs) > 1:
            progress("scoring scenes", len(scenes), len(pairs))
    return Evaluation(combined(scores.overall for scores in scenes.values()), scenes)


def _names_ground(path: Path) -> bool:
    return path.name == GROUND or is_ground(path)


def _without_distractors(result: Boxes, truth: Truth) -> Boxes:
    """TrackEval counts a reported box that matches a distractor neither as right nor as wrong."""
    if not truth.distractor.any():
        return result
    close = Overlaps.of(truth.rows, result).close()
    excused = close.match(close.iou)[truth.distractor]
    return result[~np.isin(np.arange(len(result)), excused)]


def _files(views: Views) -> dict[str, Path]:
    return {view: path for view, path in views.items() if isinstance(path, Path)}


def _boxes(views: Views) -> dict[str, Boxes]:
    return {view: boxes for view, boxes in views.items() if isinstance(boxes, Boxes)}
