"""The command line: each command parses its options, calls the library and prints."""

import os
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from mvtrack import __version__
from mvtrack.cli import associate, dropout, edit, evaluate, export, live, render, track, train
from mvtrack.cli.console import reporting_errors
from mvtrack.cpu_quota import cpu_quota
from mvtrack.errors import hide_passwords


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """A usage error repeats the arguments, among which may be a camera's URL."""
        try:
            return super().invoke(ctx)
        except Exception as error:  # typer does not export the class of its usage errors
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = hide_passwords(message)
            raise


# Help is plain text, because rich's panels cut long values short in 80 columns.
app = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

COMMANDS: dict[Callable[..., None], str] = {
    track.track: "Track people and vehicles across videos.",
    associate.associate: "Give shared IDs to boxes that you already have.",
    live.live: "Track cameras as they run.",
    evaluate.evaluate: "Score tracks against the truth.",
    dropout.simulate_dropout: "Measure how linking stands up to missed detections.",
    train.train: "Train a fast network on your own footage.",
    render.render: "Draw a finished run as a video.",
    edit.edit: "Merge, split or drop identities in a finished run.",
    export.export: "Write a finished run for a labelling tool.",
}
for command, summary in COMMANDS.items():
    app.command(no_args_is_help=True, short_help=summary)(reporting_errors(command))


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
    """One ID for every person and vehicle across the videos of several cameras.

    \b
    mvtrack track a.mp4 b.mp4 -o out
    mvtrack evaluate gt out
    """


def main() -> None:
    if quota := cpu_quota():  # before numpy is imported, which starts a thread for each of the host's cores
        os.environ.setdefault("OMP_NUM_THREADS", str(min(quota, os.cpu_count() or quota)))
    app(prog_name="mvtrack")
