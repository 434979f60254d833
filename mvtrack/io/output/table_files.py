"""The files of an output folder that hold a result's tables, and what writes each."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from mvtrack.classes import label_of
from mvtrack.io.file_names import GROUND, IDENTITIES, RIG
from mvtrack.io.ground import write_ground
from mvtrack.io.mot.files import write_mot
from mvtrack.io.output.folder import Writers
from mvtrack.io.output.sheet import write_csv
from mvtrack.io.rig import write_rig
from mvtrack.presence import Stretches
from mvtrack.tables import Result
from mvtrack.zones.shapes import Zone

VISITS, CROSSINGS, CLASS_FILE = "visits.csv", "crossings.csv", "det/classes.json"
UNEDITED = "unedited"  # the folder of the track files as they were before any edit
HEADERS = {
    IDENTITIES: "id,class,view,first_frame,last_frame,first_seconds,last_seconds,boxes",
    VISITS: "area,id,class,in,out,seconds",
    CROSSINGS: "line,id,class,seconds,direction",
}


def track_names(views: Iterable[str]) -> list[str]:
    return [*(f"{view}.txt" for view in views), IDENTITIES, GROUND]


def count_names(zones: Sequence[Zone]) -> list[str]:
    return sorted({CROSSINGS if zone.is_line else VISITS for zone in zones if not zone.role})


def track_files(result: Result) -> Writers:
    """What holds identities, and so changes with an edit."""
    return {
        **{f"{name}.txt": partial(write_mot, boxes=boxes) for name, boxes in result.tracks.items()},
        IDENTITIES: lambda path: _write_sheet(path, sorted(_sightings(result))),
        GROUND: partial(write_ground, paths=result.ground, names=result.class_names),
    }


def count_files(result: Result) -> Writers:
    counts, names = result.counts, result.class_names
    spans = [(visit, round(visit.entered, 3), round(visit.left or 0, 3)) for visit in counts.visits]
    rows: dict[str, list[tuple]] = {
        VISITS: [
            (v.zone, v.id, names[v.label], start, end, round(end - start, 3)) for v, start, end in spans
        ],
        CROSSINGS: [
            (c.zone, c.id, names[c.label], round(c.seconds, 3), c.direction) for c in counts.crossings
        ],
    }
    return {name: partial(_write_sheet, rows=rows[name]) for name in count_names(counts.zones)}


def observed_files(result: Result) -> Writers:
    """What the tracks were made from: the detections and the rig."""
    writers = {f"det/{n}.txt": partial(write_mot, boxes=b, labels=True) for n, b in result.detections.items()}
    own = {name: label_of(name) for view in result.views for name in view.classes}
    classes = {CLASS_FILE: partial(_write_json, record=own)} if own else {}
    return {**writers, **classes, RIG: partial(write_rig, rig=result.rig)}


def _write_sheet(path: Path, rows: Iterable[tuple]) -> None:
    write_csv(path, HEADERS[path.name].split(","), rows)


def _write_json(path: Path, record: object) -> None:
    path.write_text(json.dumps(record, indent=2) + "\n")


def _sightings(result: Result) -> Iterator[tuple]:
    """One row for each identity and each view that sees it."""
    names = result.class_names
    for view in result.views:
        own = Stretches.of(view)
        columns = own.id, own.label, own.frames, view.time_of(own.frames).round(3) + 0.0, own.boxes
        for identity, label, span, seconds, count in zip(*(c.tolist() for c in columns), strict=True):
            yield identity, names[label], view.name, *span, *seconds, count
