"""Holding an output folder for one run, and writing the run with its record, `run.json`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mvtrack.errors import InputError
from mvtrack.io.file_names import PRIVATE, RIG
from mvtrack.io.output.folder import (
    Writers,
    check_writable,
    locked,
    own_files,
    publish,
    read_among,
    read_record,
)
from mvtrack.io.output.provenance import record_provenance
from mvtrack.io.output.table_files import CLASS_FILE, count_files, observed_files, track_files, track_names
from mvtrack.io.zones import to_geojson
from mvtrack.tables import Observation, Result

CLOCK_TOLERANCE = 0.002  # seconds by which a frame's time may be off in run.json


@dataclass(frozen=True)
class Output:
    """A folder that `claim` holds for one run."""

    folder: Path
    kept: Sequence[str]  # its files that the run reads

    @property
    def work(self) -> Path:
        """A private folder that outlasts the run."""
        return self.folder / PRIVATE / "work"

    def write(self, result: Result, record: Mapping[str, Any], extra: Writers) -> None:
        """Writes the run whole or not at all, with more keys for run.json and `extra` files."""
        writers = {**track_files(result), **count_files(result), **observed_files(result), **extra}
        record = {
            **record,
            "timings": result.timings,
            "views": [_describe(view) for view in result.views],
            "links": [asdict(link) for link in result.links],
            "zones": to_geojson(result.counts.zones),
        }
        publish(self.folder, {n: w for n, w in writers.items() if n not in self.kept}, record, self.kept)


@contextmanager
def claim(out: Path, views: Sequence[str], inputs: Sequence[Path], extra: Iterable[str]) -> Iterator[Output]:
    """Reserves `out` for one run, and refuses now what could not be written at its end.

    `inputs` are the files and folders that the run reads. Those in `out` are left as they are, so a run
    may read the `det/` of its own output folder.
    """
    with locked(out):
        needed = [*track_names(views), RIG, *extra]
        detections = [f"det/{view}.txt" for view in views]
        earlier = own_files(out, read_among(out, (read_record(out) or {}).get("files", ()), inputs))
        kept = read_among(out, [*earlier, *needed, *detections, CLASS_FILE], inputs)
        if lost := [name for name in needed if name in kept]:
            raise InputError(f"{out / lost[0]} is an input and would be overwritten: choose another folder")
        check_writable(out, needed + [name for name in detections if name not in kept])
        output = Output(out, kept)
        output.work.mkdir(exist_ok=True)
        yield output


def _describe(view: Observation) -> dict[str, Any]:
    rows, source = _knots(view.times), view.source if view.source and view.source.files else None
    return {
        "name": view.name,
        "source": source and source.path.absolute(),
        "checksum": source and source.checksum,
        "size": view.size,
        **record_provenance(view),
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
