"""A journal of arrays on disk, from which an interrupted run goes on."""

import io
import os
import zipfile
from collections import deque
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

HEADER = 8  # bytes that give a step's length
SUFFIX = ".observed"
PARTS = "parts"  # the array that lists a step's parts, as a record may be empty

Record = Mapping[str, np.ndarray]
Step = Mapping[int, Record]
"""A record for each of some numbered parts."""


class Journal:
    """Steps that are only ever added, each whole or not at all. Without a folder, nothing is kept.

    The file is named by the fingerprint of all that it was made from, so it is never stale.
    """

    def __init__(self, folder: Path | None, key: str) -> None:
        self.path = None if folder is None else folder / f"{key}{SUFFIX}"
        self.stored: deque[int] = deque()  # where the steps of an earlier run start, until they are recalled
        if self.path and self.path.exists():
            self._recover(self.path)

    def recall(self) -> Step:
        """The next stored step, or an empty one when there is no more."""
        if not (self.path and self.stored):
            return {}
        with self.path.open("rb") as file:
            file.seek(self.stored.popleft())
            return _read_step(file)

    def append(self, step: Step) -> Step:
        if self.path:
            arrays = {f"{part}.{name}": array for part in step for name, array in step[part].items()}
            archive = io.BytesIO()
            np.savez(archive, allow_pickle=False, **arrays | {PARTS: np.array(list(step))})
            try:
                with self.path.open("ab") as file:
                    file.write(archive.tell().to_bytes(HEADER) + archive.getvalue())
            except OSError as error:
                remedy = "once there is room, the same command goes on from here"
                raise OSError(f"cannot write to {self.path.parent}: {error.strerror}; {remedy}") from error
        return step

    def _recover(self, path: Path) -> None:
        """Takes the whole steps, and cuts off what a kill or a full disk left of the last."""
        with path.open("r+b") as file:
            start = 0
            with suppress(zipfile.BadZipFile, ValueError, KeyError, EOFError):
                while _read_step(file):
                    self.stored.append(start)
                    start = file.tell()
            file.truncate(start)


def _read_step(file: BinaryIO) -> Step:
    length = int.from_bytes(file.read(HEADER))
    if length > os.fstat(file.fileno()).st_size - file.tell():
        raise EOFError
    arrays = dict(np.load(io.BytesIO(file.read(length))))
    step: dict[int, dict[str, np.ndarray]] = {part: {} for part in arrays.pop(PARTS).tolist()}
    for key, array in arrays.items():
        part, name = key.split(".")
        step[int(part)][name] = array
    return step


def discard_others(folder: Path | None, journals: Collection[Journal]) -> None:
    """Removes what runs with other inputs or settings have left."""
    for path in set(folder.glob(f"*{SUFFIX}") if folder else ()) - {journal.path for journal in journals}:
        path.unlink()
