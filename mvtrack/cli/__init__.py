"""The command line: each command parses its options, calls the library and prints."""

from typing import Annotated

import typer

from mvtrack import __version__
from mvtrack.cli import associate, dropout, evaluate, render, track, train
from mvtrack.cli.console import reporting_errors

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for command in (
    track.track,
    associate.associate,
    evaluate.evaluate,
    dropout.simulate_dropout,
    train.train,
    render.render,
):
    app.command(no_args_is_help=True)(reporting_errors(command))


def show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"mvtrack {__version__}")
        raise typer.Exit


@app.callback()
def mvtrack(
    version: Annotated[
        bool, typer.Option("--version", callback=show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """One ID for every person and vehicle across synchronized videos.

    \b
    mvtrack track a.mp4 b.mp4 -o out
    mvtrack evaluate gt out
    """


def main() -> None:
    app(prog_name="mvtrack")
