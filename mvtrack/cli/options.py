"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mvtrack.errors import InputError

Out = Annotated[Path, Option("--out", "-o", help="The output folder.", show_default=False)]
Frames = Annotated[
    str | None, Option(metavar="FIRST:LAST", help="Only these frames, counted from 1, both ends included.")
]
Videos = Annotated[
    list[Path] | None, Option("--video", help="A view's video or image folder, or a scene. Repeatable.")
]
Weights = Annotated[
    Path | None, Option(help="A network from `mvtrack train`, or a CrossMOT or FairMOT .pth file.")
]
Device = Annotated[str, Option(metavar="auto|cpu|cuda", help="Where networks run.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only warnings and errors.")]


def frame_range(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    first, _, last = text.partition(":")
    if not (first.isdecimal() and last.isdecimal() and 1 <= int(first) <= int(last)):
        raise InputError(f"--frames {text}: write FIRST:LAST, counted from 1, such as 1:500")
    return int(first), int(last)
