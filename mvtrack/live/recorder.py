"""The output folder of a live run, to which each step is appended before it is told.

A file only ever holds whole rows. `run.json` has the last ID, frame and time, and is written before the rows
that use them, so a later run goes on from there whatever stopped this one.
"""

import csv
import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mvtrack import __version__
from mvtrack.errors import InputError
from mvtrack.geometry.rig import Rig
from mvtrack.io import ground
from mvtrack.io.file_names import GROUND, PRIVATE, RECORD, RIG
from mvtrack.io.mot.files import format_mot
from mvtrack.io.output.folder import FORMAT, check_writable, locked, read_record
from mvtrack.io.output.sheet import as_text
from mvtrack.io.output.table_files import CROSSINGS, HEADERS, VISITS
from mvtrack.io.rig import write_rig
from mvtrack.live.steps import Merge, Step, to_paths
from mvtrack.zones.events import Crossing, Visit

MERGES = "merges.csv"
SHEETS = {**HEADERS, MERGES: "seconds,kept,gone", GROUND: ground.HEADER.strip()}
TAIL = 1 << 16  # bytes in which the last whole row ends


class Recorder:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self._stack, record = folder, stack, read_record(folder)
        if record and "live" not in record:
            raise InputError(
                f"{folder} holds a finished run, which `live` would spoil: choose another folder"
            )
        if not record:
            check_writable(folder, [])
        fresh: dict[str, Any] = {"views": [], "id": 0, "frame": 0, "seconds": 0.0}
        self._state: dict[str, Any] = record["live"] if record else fresh
        try:
            self.last_id, self._frame = int(self._state["id"]), int(self._state["frame"])
            self._seconds, self._views = float(self._state["seconds"]), list(self._state["views"])
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{folder / RECORD} is damaged: choose another folder") from None
        self.saved_rig = folder / RIG if record and (folder / RIG).is_file() else None
        self._files: dict[str, io.FileIO] = {}
        self._rig, self._number = Rig(), 0  # of the last step
        self._shift: float | None = None  # from this run's seconds to the folder's

    def begin(self, views: Sequence[str]) -> None:
        if self._views and set(self._views) != set(views):
            raise InputError(
                f"{self.folder} holds a live run of {', '.join(self._views)}: give those, or another folder"
            )
        self._state["views"] = list(views)

    def write(self, step: Step, rig: Rig) -> None:
        """A later run's frames and seconds follow on from the earlier ones."""
        if self._shift is None:
            self._shift = self._seconds + 1 - step.seconds if self._views else 0.0
        seconds, frame = step.seconds + self._shift, self._frame
        tracks = [boxes for boxes in step.tracks.values() if len(boxes)]
        frames = [step.number, *step.frames.values(), *(int(boxes.frame[-1]) for boxes in tracks)]
        self._state["id"] = max([self._state["id"], *(int(boxes.id.max()) for boxes in tracks)])
        self._state |= {"frame": max(self._state["frame"], frame + max(frames)), "seconds": round(seconds, 4)}
        try:
            self._write_record()
            for name, boxes in step.tracks.items():
                self._append(f"{name}.txt", format_mot(replace(boxes, frame=boxes.frame + frame)))
            paths = to_paths(frame + step.number, seconds, step.targets if step.number > self._number else ())
            self._append(GROUND, ground.format_ground(paths, step.class_names))
            self._write_events(step)
            if rig is not self._rig and rig.cameras:
                write_rig(staged := self.folder / PRIVATE / RIG, rig)
                staged.replace(self.folder / RIG)
        except OSError as error:
            raise OSError(
                f"cannot write to {self.folder}: {error.strerror}; it holds the steps so far"
            ) from error
        self._rig, self._number = rig, step.number

    def _write_events(self, step: Step) -> None:
        shift = self._shift or 0.0
        for event in step.events:
            if isinstance(event, Merge):
                self._append_row(MERGES, round(step.seconds + shift, 3), event.kept, event.gone)
            elif isinstance(event, Crossing):
                who = event.zone, event.id, step.class_of(event.label)
                self._append_row(CROSSINGS, *who, round(event.seconds + shift, 3), event.direction)
            elif isinstance(event, Visit) and event.left is not None:
                span = round(event.entered + shift, 3), round(event.left + shift, 3), round(event.seconds, 3)
                self._append_row(VISITS, event.zone, event.id, step.class_of(event.label), *span)

    def _write_record(self) -> None:
        """In place and in one write, which a kill cannot split and a full disk does not refuse."""
        text = json.dumps({"mvtrack": __version__, "format": FORMAT, "files": {}, "live": self._state})
        if RECORD not in self._files:
            (staged := self.folder / PRIVATE / RECORD).write_text(text.ljust(len(text) + 64))
            self._files[RECORD] = self._stack.enter_context(
                io.FileIO(staged.replace(self.folder / RECORD), "r+")
            )
        self._files[RECORD].seek(0)
        self._files[RECORD].write(text.ljust(len(text) + 16).encode())

    def _append_row(self, name: str, *cells: object) -> None:
        csv.writer(text := io.StringIO(), lineterminator="\n").writerow(map(as_text, cells))
        self._append(name, text.getvalue())

    def _append(self, name: str, rows: str) -> None:
        if name not in self._files:
            self._files[name] = self._stack.enter_context(io.FileIO(self.folder / name, "a+"))
            if not _trim(self._files[name]) and name in SHEETS:
                rows = f"{SHEETS[name]}\n{rows}"
        file, data = self._files[name], rows.encode(errors="replace")
        try:
            while data:
                data = data[file.write(data) :]
        except OSError:
            with suppress(OSError):
                _trim(file)
            raise


@contextmanager
def open_recorder(folder: Path) -> Iterator[Recorder]:
    with locked(folder), ExitStack() as stack:
        yield Recorder(folder, stack)


def _trim(file: io.FileIO) -> int:
    """Removes a row that was cut short, and returns the file's size."""
    start = file.seek(max(file.seek(0, os.SEEK_END) - TAIL, 0))
    return file.truncate(start + file.readall().rfind(b"\n") + 1)
