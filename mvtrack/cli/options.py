"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mvtrack.backends import ASSOCIATORS
from mvtrack.errors import InputError
from mvtrack.settings import Linking, check_frames

Out = Annotated[
    Path,
    Option(
        "--out",
        "-o",
        metavar="OUT",
        help="The output folder: new, empty, or an earlier output.",
        show_default=False,
    ),
]
Frames = Annotated[
    str | None, Option(metavar="FIRST:LAST", help="Only these frames, counted from 1, both ends included.")
]
Videos = Annotated[
    list[Path] | None,
    Option("--video", metavar="VIEW", help="A view's video or image folder, or a scene. Repeatable."),
]
MinScore = Annotated[
    float | None,
    Option(
        metavar="X",
        help="The score from which a box can start a track.",
        show_default="the detector's own, or from supplied scores",
    ),
]
Weights = Annotated[
    Path | None,
    Option(metavar="FILE", help="A network from `mvtrack train`, or a CrossMOT or FairMOT .pth file."),
]
Device = Annotated[str, Option(metavar="auto|cpu|cuda", help="Where networks run.")]
ReadAs = Annotated[
    list[str] | None,
    Option(
        "--read-as",
        metavar="[PATH=]HOW",
        help="How to read an ambiguous MOT file: corners, sizes, from-0, from-1, WxH:WxH, mot15, mot17, "
        "mot20 or all-rows. Repeatable.",
    ),
]
Fps = Annotated[
    list[str] | None,
    Option(
        metavar="[VIEW=]N", help="Frames a second. By default a video's own, and otherwise 30. Repeatable."
    ),
]
Offsets = Annotated[
    list[str] | None,
    Option("--offset", metavar="VIEW=SECONDS", help="By how much a view started late. Repeatable."),
]
MaxOffset = Annotated[
    float, Option(metavar="SECONDS", help="How far to search for the offset between views; 0 for no search.")
]
ASSOCIATOR_NAMES = "|".join(ASSOCIATORS)
Associator = Annotated[str, Option(metavar=ASSOCIATOR_NAMES, help="What links the views.")]
Fill = Annotated[bool, Option(help="Add boxes where a target was missed, from its track and other views.")]
Render = Annotated[bool, Option("--render", help="Also write a video of all views side by side.")]
RigFile = Annotated[
    Path | None, Option("--rig", metavar="FILE|OUT", help="Cameras from an earlier run, or from a survey.")
]
Points = Annotated[
    list[Path] | None,
    Option(metavar="FILE|FOLDER", help="VIEW.csv with u,v,x,y: pixels, and their places. Repeatable."),
]
Sizes = Annotated[
    list[str] | None,
    Option("--size", metavar="[VIEW=]WxH", help="The frame's size, for boxes without a video. Repeatable."),
]
Embedder = Annotated[
    Path | None, Option(metavar="FILE.onnx", help="A re-identification model that describes each box.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only warnings and errors.")]


def frame_range(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    first, _, last = text.partition(":")
    if not (first.isdecimal() and last.isdecimal()):
        raise InputError(f"--frames {text}: write FIRST:LAST, counted from 1, such as 1:500")
    check_frames(frames := (int(first), int(last)))
    return frames


def by_view(option: str, entries: list[str] | None) -> dict[str, float]:
    """`VIEW=NUMBER` entries as a table. An entry without a view is under `ALL_VIEWS`."""
    table = {}
    for entry in entries or []:
        view, _, number = entry.rpartition("=")
        above, _, below = number.partition("/")  # ffprobe gives rates such as 30000/1001
        try:
            table[view] = float(above) / float(below or 1)
        except (ValueError, ZeroDivisionError):
            raise InputError(f"{option} {entry}: '{number}' is not a number such as 2.5") from None
    return table


def sizes_by_view(entries: list[str] | None) -> dict[str, tuple[int, int]]:
    table = {}
    for entry in entries or []:
        view, _, size = entry.rpartition("=")
        width, _, height = size.lower().partition("x")
        if not (width.isdecimal() and height.isdecimal()):
            raise InputError(f"--size {entry}: write WIDTHxHEIGHT in pixels, such as 1920x1080")
        table[view] = int(width), int(height)
    return table


def auto_or_count(option: str, text: str) -> int | None:
    if text != "auto" and not text.isdecimal():
        raise InputError(f"{option} {text}: write auto, or a whole number")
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
