"""The output folder of a finished run, read back."""

import csv
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes
from mvtrack.classes import UNKNOWN, label_of
from mvtrack.errors import InputError
from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.rig import Rig
from mvtrack.io.file_names import GROUND, IDENTITIES, RECORD, RIG
from mvtrack.io.ground import read_ground
from mvtrack.io.mot.class_numbers import read_classes
from mvtrack.io.mot.files import read_files
from mvtrack.io.output.folder import locked, read_record
from mvtrack.io.rig import read_rig
from mvtrack.io.zones import from_geojson
from mvtrack.sources import Recording
from mvtrack.tables import Observation, PairLink, Result
from mvtrack.zones.counting import count_zones


def read_result(out: Path | str, detections: bool = True, folder: str = "") -> Result:
    """A finished run. A view whose video is no longer there has no `source`.

    The tracks are taken from `folder` within `out`. Leaving out the `detections` halves the time.
    """
    out = Path(out)
    record = run_record(out)
    with catch_damage(out), spool.spooling_near(out):
        views = read_views(out, folder)
        # A rig.json that the record does not list is the user's own, beside a run that had no ground.
        rig = read_rig(out / RIG) if RIG in record["files"] else Rig()
        ground = read_ground(out / folder / GROUND) if rig.cameras else GroundPaths.empty()
        zones = from_geojson(record["zones"]) if "zones" in record else ()
        return Result(
            views,
            read_boxes(out / "det", [view.name for view in views]) if detections else {},
            [PairLink(**link) for link in record["links"]],
            record["timings"],
            rig,
            ground,
            count_zones(zones, views, ground, rig),
        )


def read_views(out: Path, folder: str = "") -> list[Observation]:
    """Only the views of a finished run, with their tracks."""
    views = run_record(out)["views"]
    with catch_damage(out), spool.spooling_near(out):
        tracks = read_boxes(out / folder, [view["name"] for view in views])
        labels, classes = _labels(out / folder / IDENTITIES), read_classes(out / "det")
        return [_restore(view, tracks[view["name"]], labels, classes) for view in views]


def read_boxes(folder: Path, views: list[str]) -> dict[str, Boxes]:
    """From MOT files that mvtrack wrote."""
    return read_files(
        {view: folder / f"{view}.txt" for view in views}, [f"{folder}=sizes,from-1,classes-from-1"]
    )


def run_record(out: Path) -> dict[str, Any]:
    record = read_record(out)
    if record is None or "views" not in record:
        raise InputError(f"{out} is not the output of mvtrack track or associate: it has no such {RECORD}")
    return record


@contextmanager
def hold_run(out: Path) -> Iterator[dict[str, Any]]:
    """The record of a finished run, which no other command can change meanwhile."""
    run_record(out)  # before the lock, which would make a folder
    with locked(out), spool.spooling_near(out):
        yield run_record(out)


@contextmanager
def catch_damage(out: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, FileNotFoundError) as error:
        raise InputError(f"{out} is damaged ({error}): run mvtrack again") from None


def _labels(path: Path) -> dict[int, int]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        names = {int(row["id"]): row["class"].removeprefix("'") for row in csv.DictReader(file)}
    labels = {name: label_of(name) for name in set(names.values())}
    return {identity: labels[name] for identity, name in names.items()}


def _restore(
    view: Mapping[str, Any], boxes: Boxes, labels: Mapping[int, int], classes: tuple[str, ...]
) -> Observation:
    first, last = view["frames"][0], view["frames"][-1]
    times = np.interp(np.arange(first, last + 1), view["frames"], view["seconds"])
    boxes = boxes[boxes.rows(first, last)]
    for block in spool.blocks(boxes):
        ids, which = np.unique(block.id, return_inverse=True)
        block.label[:] = np.array([labels.get(k, UNKNOWN) for k in ids.tolist()], np.int64)[which]
    size, examined = tuple(view["size"]), np.ones(len(times), bool)
    source = _reopen(view) if view["source"] else None
    return Observation(
        view["name"],
        size,
        first,
        times,
        examined,
        boxes,
        view["strong_score"],
        source=source,
        classes=classes,
    )


def _reopen(view: Mapping[str, Any]) -> Recording | None:
    from mvtrack.io.video.view import reopen_view  # keeps the decoders out of runs on boxes alone

    path, size = Path(view["source"]), tuple(view["size"])
    try:
        return reopen_view(path, view["name"], size, view["frames"][-1], view.get("checksum"))
    except InputError as error:
        logging.getLogger(__name__).warning(f"{view['name']} has no pictures: {error}")
        return None
