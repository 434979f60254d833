"""Writing a run's output: tracks, detections, identities.csv and run.json."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mvtrack.classes import CLASS_NAMES, UNKNOWN
from mvtrack.errors import InputError
from mvtrack.io.mot.files import write_mot
from mvtrack.io.names import IDENTITIES, PRIVATE
from mvtrack.io.output.folder import check_writable, locked, own_files, publish, read_among
from mvtrack.io.output.sheet import write_csv
from mvtrack.tables import Observation, Result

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
