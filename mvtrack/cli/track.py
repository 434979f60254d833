"""`mvtrack track`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument

from mvtrack.cli import options
from mvtrack.cli.console import showing_progress
from mvtrack.settings import Detecting, Linking


@options.expand(options.detecting, options.linking)
def track(
    views: Annotated[
        list[Path],
        Argument(metavar="VIEW", help="Videos or image folders, or one folder that holds them."),
    ],
    out: options.Out,
    detecting: Detecting,
    linking: Linking,
    render: options.Render = False,
    blur: options.Blur = False,
    quiet: options.Quiet = False,
) -> None:
    """Find the people and vehicles in videos, and give each one ID across all views.

    \b
    mvtrack track a.mp4 b.mp4 -o out
    mvtrack track scene/ --classes person --render -o out
    mvtrack track scene/ --points view1.csv --zones zones.geojson -o out
    mvtrack track scene/ --detections scene/det -o out
    mvtrack track a.mp4 b.mp4 --offset b=12 --detector yolo.onnx -o out
    """
    from mvtrack import pipeline
    from mvtrack.cli.summary import print_summary
    from mvtrack.detect.altitude import aerial_hint

    with showing_progress(quiet) as progress:
        result = pipeline.track(views, out, detecting, linking, progress, render, blur)
    print_summary(result, out, quiet)
    if hint := aerial_hint(result, detecting, linking):
        logging.getLogger(__name__).warning(hint)
