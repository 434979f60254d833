"""The Python API: a function for each command, and the types that they take and return.

It is a module of its own because `mvtrack.track`, `mvtrack.associate` and `mvtrack.train` are packages.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mvtrack.backends import ASSOCIATORS, TRACKERS
from mvtrack.boxes import FILLED_SCORE, NO_ID, RECOVERED_SCORE, Boxes
from mvtrack.classes import CLASSES
from mvtrack.edits import Edit
from mvtrack.errors import InputError
from mvtrack.evaluation import Evaluation, evaluate
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.rig import Rig, Scale
from mvtrack.io.ground import read_ground
from mvtrack.io.mot.files import read_folder, read_mot, write_mot
from mvtrack.io.output.export import export
from mvtrack.io.output.reading import read_result
from mvtrack.io.rig import read_rig, write_rig
from mvtrack.live.live_tracker import LiveTracker
from mvtrack.live.steps import Link, Merge, Step, Target
from mvtrack.pipeline import associate, track
from mvtrack.progress import Progress, silent
from mvtrack.report.editing import edit_output, read_edits
from mvtrack.report.outputs import render_output as render
from mvtrack.settings import Detecting, Linking
from mvtrack.simulate.dropout import simulate_dropout
from mvtrack.simulate.settings import Damage
from mvtrack.tables import Association, Edges, Observation, PairLink, Result
from mvtrack.train.recipe import Training
from mvtrack.zones.events import Counts, Crossing, Visit
from mvtrack.zones.shapes import Zone

if TYPE_CHECKING:
    from mvtrack.evaluation.detector import DetectorScores
    from mvtrack.train.run import Trained

__all__ = [
    "ASSOCIATORS",
    "CLASSES",
    "FILLED_SCORE",
    "NO_ID",
    "RECOVERED_SCORE",
    "TRACKERS",
    "Association",
    "Boxes",
    "Camera",
    "Counts",
    "Crossing",
    "Damage",
    "Detecting",
    "Edges",
    "Edit",
    "Evaluation",
    "GroundPaths",
    "InputError",
    "Link",
    "Linking",
    "LiveTracker",
    "Merge",
    "Observation",
    "PairLink",
    "Progress",
    "Result",
    "Rig",
    "Scale",
    "Step",
    "Target",
    "Training",
    "Visit",
    "Zone",
    "associate",
    "edit",
    "evaluate",
    "evaluate_detector",
    "export",
    "read_edits",
    "read_folder",
    "read_ground",
    "read_mot",
    "read_result",
    "read_rig",
    "render",
    "simulate_dropout",
    "track",
    "train",
    "write_mot",
    "write_rig",
]


def edit(
    out: Path | str,
    merge: Sequence[Sequence[int]] = (),
    split: Sequence[tuple[int, int]] = (),
    drop: Sequence[int] = (),
    undo: bool = False,
    reset: bool = False,
    render: bool | None = None,
    progress: Progress = silent,
) -> list[Edit]:
    """Corrects the identities of a finished run, writes its outputs again, and returns all its edits."""
    return edit_output(Path(out), merge, split, drop, undo, reset, render, progress)[1]


def evaluate_detector(images: Path | str, model: Path | str, progress: Progress = silent) -> "DetectorScores":
    """The average precision of a detector on a set of labelled images."""
    from mvtrack.evaluation import detector  # loads OpenCV

    return detector.evaluate_detector(images, model, progress)


def train(
    scenes: Sequence[Path | str],
    out: Path | str,
    training: Training = Training(),  # noqa: B008 (frozen)
    labels: Path | str | None = None,
    validation: Sequence[Path | str] = (),
    progress: Progress = silent,
) -> "Trained | None":
    """Trains a network on image sets, or on scenes with gt/ or `labels`, and writes the best to `out`."""
    from mvtrack.train import run  # loads torch

    labelled, held_out = ([Path(scene) for scene in group] for group in (scenes, validation))
    return run.train(labelled, Path(out), training, Path(labels) if labels else None, held_out, progress)
