"""`mvtrack associate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from mvtrack.cli import options
from mvtrack.cli.console import showing_progress
from mvtrack.settings import Linking


@options.expand(options.linking, without=["tracker"])
def associate(
    boxes: Annotated[
        Path,
        Argument(
            metavar="BOXES", help="A folder with one MOT file a view: detections, or single-view tracks."
        ),
    ],
    out: options.Out,
    *,
    videos: options.Videos = None,
    min_score: options.MinScore = None,
    linking: Linking,
    render: options.Render = False,
    blur: options.Blur = False,
    quiet: options.Quiet = False,
) -> None:
    """Give shared IDs to boxes from any detector or single-view tracker.

    \b
    mvtrack associate boxes/ --fps 25 -o out
    mvtrack associate boxes/ --video a.mp4 --video b.mp4 -o out
    """
    from mvtrack import pipeline
    from mvtrack.cli.summary import print_summary

    with showing_progress(quiet) as progress:
        result = pipeline.associate(boxes, out, videos or (), linking, progress, render, min_score, blur)
    print_summary(result, out, quiet)
