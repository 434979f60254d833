"""Options that several commands share, and the settings that they make."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mvtrack.backends import ASSOCIATORS, TRACKERS
from mvtrack.errors import InputError
from mvtrack.settings import Detecting, Linking, check_frames

Command = Callable[..., None]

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
Finished = Annotated[Path, Argument(metavar="OUT", help="The output folder of `track` or `associate`.")]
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
        help="How to read ambiguous boxes: corners, sizes, from-0, from-1, WxH:WxH, classes-from-0, "
        "classes-from-1, no-classes, NUMBER:CLASS, mot15, mot17, mot20, visdrone or all-rows. Repeatable.",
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
Render = Annotated[bool, Option("--render", help="Also write a video of all views and the map.")]
Blur = Annotated[bool, Option("--blur", help="Hide people in the pictures. It covers only those detected.")]
ZonesFile = Annotated[
    Path | None,
    Option("--zones", metavar="FILE.geojson", help="Areas to keep or ignore; areas and lines to count."),
]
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


def detecting(
    classes: Annotated[
        str,
        Option(
            metavar="NAME,NAME", help="What to track.", show_default="people and vehicles, or a model's own"
        ),
    ] = "",
    detector: Annotated[
        str, Option(metavar="NAME|FOLDER|FILE.onnx", help="A transformers detector, or a YOLO as ONNX.")
    ] = Detecting.detector,
    detections: Annotated[
        Path | None, Option(metavar="DIR", help="A folder of MOT files to use instead of a detector.")
    ] = None,
    min_score: MinScore = None,
    image_size: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The long side that the detector sees, in pixels.",
            show_default="the detector's own",
        ),
    ] = None,
    tiles: Annotated[
        str, Option(metavar="auto|N", help="Tiles along the long side, for small targets.")
    ] = "auto",
    detect_every: Annotated[str, Option(metavar="auto|N", help="Frames between detections.")] = "auto",
) -> Detecting:
    return Detecting(
        classes=tuple(classes.split(",")),
        detector=detector,
        detections=detections,
        min_score=min_score,
        image_size=image_size,
        tiles=auto_or_count("--tiles", tiles),
        detect_every=auto_or_count("--detect-every", detect_every),
    )


def linking(
    tracker: Annotated[
        str, Option(metavar="|".join(TRACKERS), help="What follows targets in a view.")
    ] = Linking.tracker,
    associator: Associator = Linking.associator,
    weights: Weights = None,
    fps: Fps = None,
    offsets: Offsets = None,
    max_offset: MaxOffset = Linking.max_offset,
    frames: Frames = None,
    fill: Fill = Linking.fill,
    device: Device = Linking.device,
    read_as: ReadAs = None,
    rig: RigFile = None,
    points: Points = None,
    sizes: Sizes = None,
    zones: ZonesFile = None,
    embedder: Embedder = None,
) -> Linking:
    return Linking(
        tracker=tracker,
        associator=associator,
        weights=weights,
        fps=by_view("--fps", fps),
        offsets=by_view("--offset", offsets),
        max_offset=max_offset,
        frames=frame_range(frames),
        fill=fill,
        device=device,
        read_as=tuple(read_as or ()),
        rig=rig,
        points=tuple(points or ()),
        size=sizes_by_view(sizes),
        zones=zones,
        embedder=embedder,
    )


def expand(*parsers: Callable[..., object], without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Gives a command each parser's options, but those in `without`, in place of the parameter of its name.

    So `@expand(linking)` above `def track(linking: Linking)` calls `track` with what `linking()` returns.
    """
    groups = {
        parser.__name__: (parser, [p for p in _parameters(parser) if p.name not in without])
        for parser in parsers
    }

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def expanded(**given: Any) -> None:
            for name, (parser, parameters) in groups.items():
                given[name] = parser(**{p.name: given.pop(p.name) for p in parameters})
            command(**given)

        shown = [
            p for own in _parameters(command) for p in (groups[own.name][1] if own.name in groups else [own])
        ]
        expanded.__dict__["__signature__"] = inspect.Signature(shown)
        expanded.__annotations__ = {p.name: p.annotation for p in shown}
        return expanded

    return decorate


def _parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    return [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(function).parameters.values()]
