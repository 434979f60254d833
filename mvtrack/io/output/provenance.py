"""What `run.json` says of how a run's `det/` was made, so that linking it again gives the same result."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mvtrack.errors import InputError
from mvtrack.io.file_names import RECORD
from mvtrack.io.output.folder import read_record
from mvtrack.limits import MAX_FRAME_NUMBER
from mvtrack.settings import Linking
from mvtrack.sources import Size, Span
from mvtrack.tables import Observation

logger = logging.getLogger(__name__)

# For a run.json that only counts the examined frames, what the version that wrote it did by default:
USUAL_GAP = 24  # frames between those that it always examined
USUAL_SIDE = 768  # pixels along the long side, at most, at which it decoded


@dataclass(frozen=True)
class Provenance:
    """Of one view's boxes."""

    span: Span
    strong: float
    examined: np.ndarray  # (F,) over the span; where only their number was kept, those known to be
    count: int  # of examined frames
    working_side: int | None  # the long side at which frames were examined, in pixels
    image_size: int | None  # the run's `--image-size`
    fps: float | None  # of its frames, unless the run only assumed it
    size: Size | None  # likewise

    def span_within(self, video: Span) -> Span:
        """The run's frames, or all of the video's if it is too short for them."""
        return self.span if self.span[1] <= video[1] else video


def record_provenance(view: Observation) -> dict[str, Any]:
    """A view's entries in `run.json`. `examined` has a bit for each frame, in hexadecimal."""
    return {
        "strong_score": view.strong,
        "examined_frames": int(view.examined.sum()),
        "examined": np.packbits(view.examined).tobytes().hex(),
        "working_size": view.working_size,
    }


def read_provenance(boxes: object, linking: Linking) -> dict[str, Provenance]:
    """By view, if `boxes` is the `det/` of a run, or a file in it; else nothing."""
    if not isinstance(boxes, str | Path):
        return {}
    folder = Path(boxes).resolve() if Path(boxes).is_dir() else Path(boxes).resolve().parent
    record = read_record(folder.parent) if folder.name == "det" else None
    if not record or "views" not in record:
        return {}
    try:
        settings = record["settings"]
        found = {view["name"]: _provenance(view, settings) for view in record["views"]}
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        remedy = "run mvtrack again, or move det/ out of that folder"
        raise InputError(f"{folder.parent / RECORD} is damaged ({error}): {remedy}") from None
    for name in ("weights", "embedder"):
        if settings.get(name) and not getattr(linking, name):
            logger.warning(f"{boxes} is from a run with --{name} {settings[name]}: add it for that result")
    return found


def recall_footage(linking: Linking, runs: Mapping[str, Provenance]) -> Linking:
    """For boxes without their videos: the rates and frame sizes of their run, unless others are given."""
    rates = {name: run.fps for name, run in runs.items() if run.fps and not linking.fps_of(name)}
    sizes = {name: run.size for name, run in runs.items() if run.size and not linking.size_of(name)}
    linking = replace(linking, fps={**rates, **linking.rates}) if rates else linking
    return replace(linking, size={**sizes, **linking.sizes}) if sizes else linking


def _provenance(view: Mapping[str, Any], settings: Mapping[str, Any]) -> Provenance:
    first, last, strong = int(view["frames"][0]), int(view["frames"][-1]), float(view["strong_score"])
    if not (1 <= first <= last <= MAX_FRAME_NUMBER + 1 and np.isfinite(strong)):
        raise ValueError(f"frames {first} to {last}, strong from {strong}")
    frames, image_size = last - first + 1, settings.get("image_size") and int(settings["image_size"])
    if "examined" in view:
        examined = np.unpackbits(np.frombuffer(bytes.fromhex(view["examined"]), np.uint8), count=frames) > 0
        side = view["working_size"] and int(max(view["working_size"]))
    else:
        examined = np.arange(frames) % (settings.get("detect_every") or USUAL_GAP) == 0
        examined[-1], side = True, None if settings.get("weights") else image_size or USUAL_SIDE
    if min(side or 1, image_size or 1) < 1:
        raise ValueError("a size is negative")
    given, name = Linking(fps=settings.get("fps"), size=settings.get("size")), view["name"]
    fps = given.fps_of(name) or (_steady_rate(view) if view["source"] else None)
    size = tuple(view["size"]) if view["source"] or given.size_of(name) else None
    count = int(view["examined_frames"])
    return Provenance((first, last), strong, examined, count, side, image_size, fps, size)


def _steady_rate(view: Mapping[str, Any]) -> float | None:
    """Over the longest even part of a view's clock, which may have been set forward elsewhere."""
    frames, seconds = np.diff(view["frames"]), np.diff(view["seconds"])
    return round(float(frames.max() / seconds[frames.argmax()]), 3) if len(frames) else None
