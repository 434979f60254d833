"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mvtrack.errors import InputError
from mvtrack.settings import Linking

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
ReadAs = Annotated[
    list[str] | None,
    Option(
        "--read-as",
        metavar="[PATH=]HOW",
        help="How to read an ambiguous MOT file: corners, sizes, from-0, from-1, WxH:WxH, mot17, mot20 or "
        "all-rows. Repeatable.",
    ),
]
Fps = Annotated[
    list[str] | None,
    Option(metavar="[VIEW=]N", help="Frames a second, instead of the video's own, or of 30. Repeatable."),
]
Offsets = Annotated[
    list[str] | None,
    Option("--offset", metavar="VIEW=SECONDS", help="By how much a view started late. Repeatable."),
]
MaxOffset = Annotated[
    float, Option(metavar="SECONDS", help="How far to search for the offset between views; 0 for no search.")
]
Associator = Annotated[str, Option(metavar="geometry|graph|appearance", help="What links the views.")]
Fill = Annotated[bool, Option(help="Add boxes where a target was missed, from its track and other views.")]
Render = Annotated[bool, Option("--render", help="Also write a video of all views side by side.")]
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


def by_view(option: str, entries: list[str] | None) -> dict[str, float]:
    """`VIEW=NUMBER` entries as a table. An entry without a view has the name ''."""
    table = {}
    for entry in entries or []:
        view, _, number = entry.rpartition("=")
        try:
            table[view] = float(number)
        except ValueError:
            raise InputError(f"{option} {entry}: '{number}' is not a number such as 2.5") from None
    return table


def auto_or_count(option: str, text: str) -> int | None:
    if text != "auto" and not (text.isdecimal() and int(text) > 0):
        raise InputError(f"{option} {text}: write auto, or a whole number from 1")
    return None if text == "auto" else int(text)


def linking(
    tracker: str,
    associator: str,
    weights: Path | None,
    fps: list[str] | None,
    offsets: list[str] | None,
    max_offset: float,
    frames: str | None,
    fill: bool,
    device: str,
    read_as: list[str] | None,
) -> Linking:
    rates, delays, span = by_view("--fps", fps), by_view("--offset", offsets), frame_range(frames)
    return Linking(
        tracker, associator, weights, rates, delays, max_offset, span, fill, device, tuple(read_as or ())
    )
