"""`mvtrack render`: the video of a finished run."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from mvtrack.cli.console import console, showing_progress
from mvtrack.cli.options import Quiet


def render(
    out: Annotated[Path, Argument(metavar="OUT", help="The output folder of `track` or `associate`.")],
    quiet: Quiet = False,
) -> None:
    """Draw a finished run as OUT/tracks.mp4: all views side by side, one colour for each identity.

    Filled and recovered boxes are dashed. A view without a video is drawn on a grey field.

    \b
    mvtrack track a.mp4 b.mp4 -o out
    mvtrack render out
    """
    from mvtrack.report.video import render_output

    with showing_progress(quiet) as progress:
        path = render_output(out, progress)
    if not quiet:
        console.print(f"Wrote {path}")
