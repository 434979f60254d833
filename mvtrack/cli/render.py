"""`mvtrack render`: the video of a finished run."""

from typing import Annotated

from typer import Option

from mvtrack.cli import options
from mvtrack.cli.console import console, showing_progress


def render(
    out: options.Finished,
    blur: Annotated[
        bool | None,
        Option(help="Hide people, on the page too. It covers only those detected.", show_default="as before"),
    ] = None,
    quiet: options.Quiet = False,
) -> None:
    """Draw a finished run as OUT/tracks.mp4: all views and the map, one colour for each identity.

    Filled and recovered boxes are dashed. A view without a video is drawn on a grey field.

    \b
    mvtrack track a.mp4 b.mp4 -o out
    mvtrack render out
    mvtrack render out --blur
    """
    from mvtrack.report.outputs import render_output

    with showing_progress(quiet) as progress:
        path = render_output(out, progress, blur)
    if not quiet:
        console.print(f"Wrote {path}")
