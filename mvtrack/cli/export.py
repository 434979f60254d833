"""`mvtrack export`: a finished run for a labelling tool."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mvtrack.cli import options
from mvtrack.cli.console import console


def export(
    out: options.Finished,
    folder: Annotated[
        Path, Option("--out", "-o", metavar="FOLDER", help="Where the files go.", show_default=False)
    ],
    to: Annotated[str, Option(metavar="cvat", help="The tool that is to import them.")] = "cvat",
    quiet: options.Quiet = False,
) -> None:
    """Write a finished run as CVAT's XML for video, one file a view, with classes and shared IDs.

    \b
    mvtrack export out --to cvat -o labels
    """
    from mvtrack.io.output import export as exporting

    paths = exporting.export(out, folder, to)
    if not quiet:
        console.print(f"Wrote {', '.join(path.name for path in paths)} to {folder}")
