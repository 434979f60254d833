"""Tables that are too large for the memory: kept in files, and gone through a block at a time.

Such a table is an ordinary one whose arrays map a file, so any code can use it. But what is read of it stays
in the memory until it is released, which the functions here do as they go. The files have no names, so they
go with their tables, however the process ends. A table is a `rows.Table`, or one array.
"""

import mmap
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any, Generic, TypeVar

import numpy as np

T = TypeVar("T", bound=Any)
U = TypeVar("U", bound=Any)

HELD = 16e6  # bytes of a table that stay in the memory
BLOCK = 250_000  # rows
SAMPLE = 1_000_000  # rows from which a table's statistics are taken

_folder: ContextVar[Path | None] = ContextVar("folder", default=None)


@contextmanager
def spooling_near(path: Path | str | None) -> Iterator[None]:
    """Puts the files on the disk that `path` will be on. The system's temporary folder may be in memory."""
    places = [Path(path), *Path(path).absolute().parents] if path else []
    token = _folder.set(next((own for own in places if os.access(own, os.W_OK) and own.is_dir()), None))
    try:
        yield
    finally:
        _folder.reset(token)


class Spool(Generic[T]):
    """Joins tables end to end: in the memory while they are small, and then in a file."""

    def __init__(self) -> None:
        self._parts: list[T] = []  # all of them, or once there is a file, an empty one
        self._file: IO[bytes] | None = None
        self._size = 0

    def append(self, part: T) -> None:
        if self._parts and not len(self._parts[0]):
            self._parts = self._parts[: not len(part)]  # it may lack the descriptors that the others have
        if len(part) or not self._parts:
            self._parts.append(part)
        self._size += sum(column.nbytes for column in _columns(part))
        if self._size > HELD and len(self._parts[0]):
            try:
                self._file = self._file or TemporaryFile(dir=_folder.get())  # noqa: SIM115 (`close` does)
                self._file.writelines(_records(own).data for own in self._parts)
                self._file.flush()
            except OSError as error:
                where = _folder.get() or gettempdir()
                raise OSError(f"cannot keep a long clip's boxes in {where}: {error.strerror}") from error
            self._parts = [stack([self._parts[0][:0]])]

    def close(self) -> T:
        """The whole table. At least one part must have been appended, if only an empty one."""
        if self._file is None:
            return stack(self._parts)
        with self._file as file:
            layout = _records(self._parts[0]).dtype
            records = np.ndarray(file.tell() // layout.itemsize, layout, mmap.mmap(file.fileno(), 0))
        return _table(self._parts[0], [records[name] for name in layout.names or ()])


def collect(parts: Iterable[T]) -> T:
    spool = Spool[T]()
    for part in parts:
        spool.append(part)
    return spool.close()


def blocks(table: T, key: np.ndarray | None = None) -> Iterator[T]:
    """At least one. With a sorted column as the `key`, rows that are equal in it stay together."""
    start = 0
    while True:
        stop = min(start + BLOCK, len(table))
        if key is not None and stop:
            stop = int(key.searchsorted(key[stop - 1], "right"))
        yield table[start:stop]
        release(table)
        if (start := stop) == len(table):
            return


def transform(table: T, change: Callable[[T], U], key: np.ndarray | None = None) -> U:
    """What `change` makes of each block, joined."""
    return collect(map(change, blocks(table, key)))


def select(table: T, test: Callable[[T], np.ndarray]) -> T:
    """The rows that pass a test."""
    if all(test(block).all() for block in blocks(table)):
        return table
    return transform(table, lambda block: block[test(block)])


def sample(table: T, most: int = SAMPLE) -> T:
    """Evenly spaced rows, in the memory: all of them, if there are fewer than `most`."""
    step, starts = len(table) // most + 1, range(0, len(table) + 1, BLOCK)
    return stack([load(own[-k % step :: step]) for k, own in zip(starts, blocks(table), strict=False)])


def distinct(column: np.ndarray) -> np.ndarray:
    return np.unique(np.concatenate([np.unique(block) for block in blocks(column)]))


def sort(table: T, key: Callable[[T], np.ndarray]) -> T:
    """A stable merge sort by one column."""
    if _is_sorted(key(table)):
        return table
    runs = transform(table, lambda block: block[np.argsort(key(block), kind="stable")])
    shares = np.arange(0, len(runs), BLOCK) / len(runs)
    cuts = [-np.inf, *np.quantile(sample(key(runs)), shares[1:]), np.inf]
    bounds = [k * BLOCK + key(run).searchsorted(cuts) for k, run in enumerate(blocks(runs))]

    def merge(starts: np.ndarray, stops: np.ndarray) -> T:
        part = stack([load(runs[start:stop]) for start, stop in zip(starts, stops, strict=True)])
        return part[np.argsort(key(part), kind="stable")]

    return collect(merge(*pair) for pair in pairwise(np.transpose(bounds)))


def load(table: T) -> T:
    """A copy in the memory."""
    copy = stack([table])
    release(table)
    return copy


def stack(parts: Sequence[T]) -> T:
    """End to end, in the memory."""
    return _table(parts[0], [np.concatenate(own) for own in zip(*map(_columns, parts), strict=True)])


def release(*tables: Any) -> None:
    """Gives back the memory that holds what has been read of tables in files. They stay as they are."""
    for table in tables:
        owner: Any = _columns(table)[0]
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, mmap.mmap) and hasattr(owner, "madvise"):  # Windows sees to it itself
            owner.madvise(mmap.MADV_DONTNEED)


def _is_sorted(column: np.ndarray) -> bool:
    last = column[:0]
    for block in blocks(column):
        if (np.diff(block, prepend=last) < 0).any():
            return False
        last = block[-1:]
    return True


def _columns(table: Any) -> list[np.ndarray]:
    return [table] if isinstance(table, np.ndarray) else [getattr(table, f.name) for f in fields(table)]


def _table(like: T, columns: Sequence[np.ndarray]) -> T:
    return columns[0] if isinstance(like, np.ndarray) else type(like)(*columns)  # type: ignore[return-value]


def _records(table: Any) -> np.ndarray:
    """Row by row, so that a stretch of time is one stretch of the file."""
    columns = _columns(table)
    records = np.zeros(len(table), np.dtype([("", own.dtype, own.shape[1:]) for own in columns], align=True))
    for name, column in zip(records.dtype.names or (), columns, strict=True):
        records[name] = column
    return records
