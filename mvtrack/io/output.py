"""A run's output: tracks, detections, identities.csv and run.json."""

import csv
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.classes import CLASS_NAMES, UNKNOWN
from mvtrack.errors import InputError
from mvtrack.io.folder import Writers, check_writable, locked, own_files, publish, read_among, read_record
from mvtrack.io.mot import read_files, write_mot
from mvtrack.io.names import IDENTITIES, PRIVATE, RECORD
from mvtrack.io.sheet import write_csv
from mvtrack.tables import Observation, PairLink, Result

if TYPE_CHECKING:
    from mvtrack.io.video import View

IDENTITY_HEADER = "id,class,view,first_frame,last_frame,first_seconds,last_seconds,boxes"
CLOCK_TOLERANCE = 0.002  # seconds by which a frame's time may be off in run.json

Reports = Mapping[str, Callable[[Result, Path], None]]
"""By the name of each file that shows a result, what writes it."""


@dataclass(frozen=True)
class Output:
    """A folder that `claim` holds for one run."""

    folder: Path
    reports: Reports
    kept: Sequence[str]  # its files that the run reads

    @property
    def work(self) -> Path:
        """A private folder that outlasts the run."""
        return self.folder / PRIVATE / "work"

    def write(self, result: Result, settings: Mapping[str, Any]) -> None:
        """Writes the run whole or not at all."""
        writers = {f"{name}.txt": partial(write_mot, boxes=boxes) for name, boxes in result.tracks.items()}
        for name, boxes in result.detections.items():
            if f"det/{name}.txt" not in self.kept:
                writers[f"det/{name}.txt"] = partial(write_mot, boxes=boxes, labels=True)
        header, rows = IDENTITY_HEADER.split(","), sorted(_sightings(result))
        writers[IDENTITIES] = partial(write_csv, header=header, rows=rows)
        writers |= {name: partial(write, result) for name, write in self.reports.items()}
        record = {
            "settings": settings,
            "timings": result.timings,
            "views": [_describe(view) for view in result.views],
            "links": [asdict(link) for link in result.links],
        }
        publish(self.folder, writers, record, self.kept)


@contextmanager
def claim(out: Path, views: Sequence[str], inputs: Iterable[Path], reports: Reports) -> Iterator[Output]:
    """Reserves `out` for one run, and refuses now what could not be written at its end.

    `inputs` are the files and folders that the run reads. Those in `out` are left as they are, so a run
    may read the `det/` of its own output folder.
    """
    with locked(out):
        needed = [*(f"{view}.txt" for view in views), IDENTITIES, *reports]
        detections = [f"det/{view}.txt" for view in views]
        kept = read_among(out, [*own_files(out), *needed, *detections], inputs)
        if lost := [name for name in needed if name in kept]:
            raise InputError(f"{out / lost[0]} is an input and would be overwritten: choose another folder")
        check_writable(out, needed + [name for name in detections if name not in kept])
        output = Output(out, reports, kept)
        output.work.mkdir(exist_ok=True)
        yield output


def add_files(out: Path, writers: Writers) -> None:
    """Adds files to a finished output, or replaces them, and leaves the rest as it is."""
    _run_record(out)  # before the lock, which would make a folder
    with locked(out):
        record = _run_record(out)
        check_writable(out, writers)
        publish(out, writers, record, keep=record["files"])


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


def _run_record(out: Path) -> dict[str, Any]:
    record = read_record(out)
    if record is None or "views" not in record:
        raise InputError(f"{out} is not the output of mvtrack track or associate: it has no such {RECORD}")
    return record


def _sightings(result: Result) -> Iterator[tuple]:
    """One row of IDENTITY_HEADER for each identity and each view that sees it."""
    for view in result.views:
        boxes = view.boxes
        ids, first, counts = np.unique(boxes.id, return_index=True, return_counts=True)
        last = len(boxes) - 1 - np.unique(boxes.id[::-1], return_index=True)[1]
        frames = np.column_stack([boxes.frame[first], boxes.frame[last]])
        columns = (ids, boxes.label[first], frames, view.time_of(frames).round(3) + 0.0, counts)
        for identity, label, span, seconds, count in zip(*(c.tolist() for c in columns), strict=True):
            yield identity, CLASS_NAMES.get(label, CLASS_NAMES[UNKNOWN]), view.name, *span, *seconds, count


def _labels(path: Path) -> dict[int, int]:
    numbers = {name: label for label, name in CLASS_NAMES.items()}
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {int(row["id"]): numbers.get(row["class"], UNKNOWN) for row in csv.DictReader(file)}


def _describe(view: Observation) -> dict[str, Any]:
    rows = _knots(view.times)
    return {
        "name": view.name,
        "source": view.source.path.absolute() if view.source and view.source.footage.files else None,
        "size": view.size,
        "strong_score": view.strong,
        "examined_frames": int(view.examined.sum()),
        "frames": rows + view.first,
        "seconds": view.times[rows].round(6),
    }


def _knots(times: np.ndarray) -> np.ndarray:
    """A few of the frames, between which the times of all lie on straight lines."""
    knots, spans = {0, len(times) - 1}, [(0, len(times) - 1)]
    while spans:
        start, stop = spans.pop()
        error = np.abs(times[start : stop + 1] - np.linspace(times[start], times[stop], stop - start + 1))
        if error.max() > CLOCK_TOLERANCE:
            middle = (start + stop) // 2
            knots.add(middle)
            spans += [(start, middle), (middle, stop)]
    return np.array(sorted(knots))


def _restore(view: Mapping[str, Any], boxes: Boxes, labels: Mapping[int, int]) -> Observation:
    first, last = view["frames"][0], view["frames"][-1]
    times = np.interp(np.arange(first, last + 1), view["frames"], view["seconds"])
    boxes = boxes[boxes.rows(first, last)]
    boxes = replace(boxes, label=np.array([labels.get(k, UNKNOWN) for k in boxes.id.tolist()], np.int64))
    size, examined = tuple(view["size"]), np.ones(len(times), bool)
    source = _reopen(view) if view["source"] else None
    return Observation(view["name"], size, first, times, examined, boxes, view["strong_score"], source=source)


def _reopen(view: Mapping[str, Any]) -> "View | None":
    from mvtrack.io.video import open_view  # keeps the decoders out of runs on boxes alone

    try:
        source = open_view(Path(view["source"]), view["name"])
        if list(source.size) != view["size"] or len(source.times) < view["frames"][-1]:
            raise InputError(f"{source.path} is no longer the video that was tracked")
    except InputError as error:
        logging.getLogger(__name__).warning(f"{view['name']} has no pictures: {error}")
        return None
    return source
