"""`mvtrack evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mvtrack.cli.console import showing_progress
from mvtrack.cli.options import Frames, Json, Quiet, ReadAs, frame_range
from mvtrack.cli.scores import print_json, print_table
from mvtrack.errors import InputError

ACROSS_VIEWS = ("cvma", "cvidf1", "cvidp", "cvidr", "mda", "mdma")
WITHIN_VIEWS = ("hota", "mota", "idf1", "switches", "precision", "recall")
ON_THE_GROUND = ("mota", "idf1", "error", "scale", "switches", "precision", "recall")


def evaluate(
    truth: Annotated[
        Path,
        Argument(
            metavar="TRUTH",
            help="A folder with one MOT file a view, a scene with its gt/, a folder of scenes, "
            "a ground.csv of true positions, or a set of labelled images.",
        ),
    ],
    result: Annotated[
        Path,
        Argument(
            metavar="RESULT",
            help="A folder with one MOT file a view, or one such folder a scene. "
            "For images, what --weights or --detector takes.",
        ),
    ],
    frames: Frames = None,
    read_as: ReadAs = None,
    within: Annotated[
        float | None,
        Option(metavar="METRES", help="How far a position may be from the true one.", show_default="1"),
    ] = None,
    zones: Annotated[
        Path | None,
        Option(metavar="FILE.geojson", help="Score only the positions that its areas keep."),
    ] = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Score tracks against the truth, across views and within each, or on the ground.

    \b
    mvtrack evaluate scene/gt out
    mvtrack evaluate scene/ground.csv out --within 0.5
    mvtrack evaluate data.yaml net.safetensors
    mvtrack evaluate scenes results --json
    mvtrack evaluate gt out --frames 2001:3000
    mvtrack evaluate gt crossmot --read-as crossmot=corners
    """
    from mvtrack import evaluation

    if _is_for_a_detector(truth, result):
        if frames or read_as or zones or within is not None:
            raise InputError("--frames, --read-as, --within and --zones do not apply to labelled images")
        _evaluate_detector(truth, result, as_json, quiet)
        return
    with showing_progress(quiet) as progress:
        scores = evaluation.evaluate(
            truth, result, frame_range(frames), read_as or (), progress, within, zones
        )
    if as_json:
        print_json(asdict(scores))
    elif "error" in scores.overall:
        print_table(["scene"], ON_THE_GROUND, [([name], scores.overall) for name in scores.scenes])
    elif len(scores.scenes) > 1:
        rows = [([name], scene.overall) for name, scene in scores.scenes.items()]
        print_table(["scene"], (*ACROSS_VIEWS, *WITHIN_VIEWS[:3]), rows, (["mean"], scores.overall))
    else:
        [(name, scene)] = scores.scenes.items()
        rows = [([view], values) for view, values in scene.views.items()]
        print_table(["view"], WITHIN_VIEWS, rows, (["all"], scene.overall) if len(rows) > 1 else None)
        print_table(["scene"], ACROSS_VIEWS, [([name], scene.overall)])


def _is_for_a_detector(truth: Path, result: Path) -> bool:
    """A scene may hold files that describe images too, so tracks are ruled out first."""
    if result.suffix.lower() in (".txt", ".csv") or (
        result.is_dir() and not (result / "config.json").exists()
    ):
        return False
    from mvtrack.io.datasets.image_sets import is_image_set  # loads OpenCV

    return is_image_set(truth)


def _evaluate_detector(images: Path, model: Path, as_json: bool, quiet: bool) -> None:
    from mvtrack.evaluation.detector import evaluate_detector

    with showing_progress(quiet) as progress:
        scores = evaluate_detector(images, model, progress)
    if as_json:
        print_json(asdict(scores))
    else:
        groups = {"vehicles as one": scores.vehicles} if scores.vehicles["targets"] else {}
        rows = [([name], row) for name, row in (scores.classes | groups).items()]
        print_table(["class"], ("ap50", "ap", "targets"), rows, (["mean"], scores.overall))
