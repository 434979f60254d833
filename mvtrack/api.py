"""The Python API: a function for each command, and the types that they take and return.

It is a module of its own because `mvtrack.track`, `mvtrack.associate` and `mvtrack.train` are packages.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mvtrack.backends import ASSOCIATORS, TRACKERS
from mvtrack.boxes import FILLED_SCORE, NO_ID, RECOVERED_SCORE, Boxes
from mvtrack.classes import CLASSES
from mvtrack.errors import InputError
from mvtrack.evaluation import Evaluation, evaluate
from mvtrack.io.mot.files import read_folder, read_mot, write_mot
from mvtrack.io.output.reading import read_result
from mvtrack.pipeline import associate, track
from mvtrack.progress import Progress, silent
from mvtrack.settings import Detecting, Linking
from mvtrack.simulate.dropout import simulate_dropout
from mvtrack.simulate.settings import Damage
from mvtrack.tables import Association, Edges, Observation, PairLink, Result
from mvtrack.train.recipe import Training

if TYPE_CHECKING:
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
    "Damage",
    "Detecting",
    "Edges",
    "Evaluation",
    "InputError",
    "Linking",
    "Observation",
    "PairLink",
    "Progress",
    "Result",
    "Training",
    "associate",
    "evaluate",
    "read_folder",
    "read_mot",
    "read_result",
    "render",
    "simulate_dropout",
    "track",
    "train",
    "write_mot",
]


def render(out: Path | str, progress: Progress = silent) -> Path:
    """Adds the video of all views to the output folder of a finished run, and returns its path."""
    from mvtrack.report.video import render_output  # loads PyAV and OpenCV

    return render_output(out, progress)


def train(
    scenes: Sequence[Path | str],
    out: Path | str,
    training: Training = Training(),  # noqa: B008 (frozen)
    labels: Path | str | None = None,
    validation: Sequence[Path | str] = (),
    progress: Progress = silent,
) -> "Trained | None":
    """Trains a network on scenes with gt/, or with `labels`, and writes the best to the file `out`."""
    from mvtrack.train import run  # loads torch

    labelled, held_out = ([Path(scene) for scene in group] for group in (scenes, validation))
    return run.train(labelled, Path(out), training, Path(labels) if labels else None, held_out, progress)
