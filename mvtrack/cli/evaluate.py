"""`mvtrack evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mvtrack.cli.console import showing_progress
from mvtrack.cli.options import Frames, Json, Quiet, ReadAs, frame_range
from mvtrack.cli.scores import print_json, print_table

ACROSS_VIEWS = ("cvma", "cvidf1", "cvidp", "cvidr", "mda", "mdma")
WITHIN_VIEWS = ("hota", "mota", "idf1", "switches", "precision", "recall")
ON_THE_GROUND = ("mota", "idf1", "error", "scale", "switches", "precision", "recall")


def evaluate(
    truth: Annotated[
        Path,
        Argument(
            metavar="TRUTH",
            help="A folder with one MOT file a view, a scene with its gt/, a folder of scenes, "
            "or a ground.csv of true positions.",
        ),
    ],
    result: Annotated[
        Path,
        Argument(metavar="RESULT", help="A folder with one MOT file a view, or one such folder a scene."),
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
    mvtrack evaluate scenes results --json
    mvtrack evaluate gt out --frames 2001:3000
    mvtrack evaluate gt crossmot --read-as crossmot=corners
    """
    from mvtrack import evaluation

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
