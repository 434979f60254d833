"""The output folder of a finished run: reading it back, and adding to it."""

import csv
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.classes import CLASS_NAMES, UNKNOWN
from mvtrack.errors import InputError
from mvtrack.io.mot.files import read_files
from mvtrack.io.names import IDENTITIES, RECORD
from mvtrack.io.output.folder import Writers, check_writable, locked, publish, read_record
from mvtrack.tables import Observation, PairLink, Result

if TYPE_CHECKING:
    from mvtrack.io.video.view import View


def read_result(out: Path | str) -> Result:
    """A finished run. A view whose video is no longer there has no `source`."""
    out = Path(out)
    record = _run_record(out)
    try:
        names = [view["name"] for view in record["views"]]
        tracks, detections = (
            read_files({n: folder / f"{n}.txt" for n in names}, [f"{out}=sizes,from-1"])
            for folder in (out, out / "det")
        )
        labels = _labels(out / IDENTITIES)
        views = [_restore(view, tracks[view["name"]], labels) for view in record["views"]]
        return Result(views, detections, [PairLink(**link) for link in record["links"]], record["timings"])
    except (KeyError, TypeError, ValueError, FileNotFoundError) as error:
        raise InputError(f"{out} is damaged ({error}): run mvtrack again") from None


def add_files(out: Path, writers: Writers) -> None:
    """Adds files to a finished output, or replaces them, and leaves the rest as it is."""
    _run_record(out)  # before the lock, which would make a folder
    with locked(out):
        record = _run_record(out)
        check_writable(out, writers)
        publish(out, writers, record, keep=record["files"])


def _run_record(out: Path) -> dict[str, Any]:
    record = read_record(out)
    if record is None or "views" not in record:
        raise InputError(f"{out} is not the output of mvtrack track or associate: it has no such {RECORD}")
    return record


def _labels(path: Path) -> dict[int, int]:
    numbers = {name: label for label, name in CLASS_NAMES.items()}
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {int(row["id"]): numbers.get(row["class"], UNKNOWN) for row in csv.DictReader(file)}


def _restore(view: Mapping[str, Any], boxes: Boxes, labels: Mapping[int, int]) -> Observation:
    first, last = view["frames"][0], view["frames"][-1]
    times = np.interp(np.arange(first, last + 1), view["frames"], view["seconds"])
    boxes = boxes[boxes.rows(first, last)]
    boxes = replace(boxes, label=np.array([labels.get(k, UNKNOWN) for k in boxes.id.tolist()], np.int64))
    size, examined = tuple(view["size"]), np.ones(len(times), bool)
    source = _reopen(view) if view["source"] else None
    return Observation(view["name"], size, first, times, examined, boxes, view["strong_score"], source=source)


def _reopen(view: Mapping[str, Any]) -> "View | None":
    from mvtrack.io.video.view import open_view  # keeps the decoders out of runs on boxes alone

    try:
        source = open_view(Path(view["source"]), view["name"])
        if list(source.size) != view["size"] or len(source.times) < view["frames"][-1]:
            raise InputError(f"{source.path} is no longer the video that was tracked")
    except InputError as error:
        logging.getLogger(__name__).warning(f"{view['name']} has no pictures: {error}")
        return None
    return source
