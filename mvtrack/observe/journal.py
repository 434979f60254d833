"""A journal of arrays on disk, from which an interrupted run goes on."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

HEADER = 8  # bytes that give a step's length
SUFFIX = ".observed"

Record = Mapping[str, np.ndarray]


class Journal:
    """Steps that are only ever added, each whole or not at all, with a record for some of its parts.

    The file is named by the fingerprint of all that it was made from, so it is never stale.
    """

    def __init__(self, folder: Path | None, key: str, parts: int) -> None:
        self.path = None if folder is None else folder / f"{key}{SUFFIX}"
        self.parts: list[list[Record]] = [[] for _ in range(parts)]
        if self.path and self.path.exists():
            self._recover(self.path)

    @property
    def steps(self) -> int:
        return max(map(len, self.parts))

    def append(self, step: Mapping[int, Record]) -> None:
        arrays = {f"{part}.{name}": array for part, record in step.items() for name, array in record.items()}
        self._take(arrays)
        if self.path:
            archive = io.BytesIO()
            np.savez(archive, allow_pickle=False, **arrays)
            try:
                with self.path.open("ab") as file:
                    file.write(archive.tell().to_bytes(HEADER) + archive.getvalue())
            except OSError as error:
                remedy = "once there is room, the same command goes on from here"
                raise OSError(f"cannot write to {self.path.parent}: {error.strerror}; {remedy}") from error

    def _take(self, arrays: Record) -> None:
        step: dict[int, dict[str, np.ndarray]] = defaultdict(dict)
        for key, array in arrays.items():
            number, name = key.split(".")
            step[int(number)][name] = array
        for part, record in step.items():
            self.parts[part].append(record)

    def _recover(self, path: Path) -> None:
        """Takes the whole steps, and cuts off what a kill or a full disk left of the last."""
        with path.open("r+b") as file:
            end, size = 0, path.stat().st_size
            while 0 < (length := int.from_bytes(file.read(HEADER))) <= size - file.tell():
                try:
                    self._take(dict(np.load(io.BytesIO(file.read(length)))))
                except (zipfile.BadZipFile, ValueError):
                    break
                end = file.tell()
            file.truncate(end)


def discard_others(folder: Path | None, journals: Collection[Path | None]) -> None:
    """Removes what runs with other inputs or settings have left."""
    for path in folder.glob(f"*{SUFFIX}") if folder else ():
        if path not in journals:
            path.unlink()
