"""`mvtrack edit`: corrections to a finished run."""

from typing import Annotated

from typer import Option

from mvtrack.cli import options
from mvtrack.cli.console import console, showing_progress
from mvtrack.errors import InputError

MAX_DIGITS = 15


def edit(
    out: options.Finished,
    merges: Annotated[
        list[str] | None,
        Option(
            "--merge", metavar="ID,ID", help="These are one target, which keeps the first ID. Repeatable."
        ),
    ] = None,
    splits: Annotated[
        list[str] | None,
        Option("--split", metavar="ID@FRAME", help="A new ID from this frame of the first view. Repeatable."),
    ] = None,
    drops: Annotated[
        list[str] | None, Option("--drop", metavar="ID,ID", help="These are no targets. Repeatable.")
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Take back the last edit.")] = False,
    reset: Annotated[bool, Option("--reset", help="Take back all edits.")] = False,
    render: Annotated[
        bool | None, Option(help="Draw the video again, or remove it.", show_default="again, if there is one")
    ] = None,
    quiet: options.Quiet = False,
) -> None:
    """Merge, split or drop identities, and write every output again. With no option, list the edits.

    Splits come first, then merges, then drops.

    \b
    mvtrack edit out --merge 5,15 --drop 13
    mvtrack edit out --split 7@250
    mvtrack edit out --undo
    """
    merge = [_numbers("--merge", text, ",", "5,15") for text in merges or []]
    split = [_numbers("--split", text, "@", "7@250", count=2) for text in splits or []]
    drop = [identity for text in drops or [] for identity in _numbers("--drop", text, ",", "13")]
    from mvtrack.cli.summary import print_totals
    from mvtrack.report.editing import edit_output, read_edits

    if merge or split or drop or undo or reset or render is not None:
        with showing_progress(quiet) as progress:
            result, edits = edit_output(out, merge, split, drop, undo, reset, render, progress)
    else:
        result, edits = None, read_edits(out)
    if not quiet:
        console.print("\n".join(f"edit {k}: {each}" for k, each in enumerate(edits, 1)) or "No edits.")
        if result:
            print_totals(result, out, "The run now has {}")


def _numbers(option: str, text: str, between: str, example: str, count: int | None = None) -> list[int]:
    parts = [part.strip() for part in text.split(between)]
    digits = [part.removeprefix("-") for part in parts]  # a view may start before the first one's frame 1
    if count not in (None, len(parts)) or not all(d.isdecimal() and len(d) <= MAX_DIGITS for d in digits):
        raise InputError(f"{option} {text}: write it as {option} {example}")
    return [int(part) for part in parts]
