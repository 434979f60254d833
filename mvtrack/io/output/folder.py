"""An output folder that changes whole or not at all, and in which only mvtrack's own files are touched.

`run.json` lists each file that mvtrack wrote with its checksum. Any other file, or one that has changed
since, is the user's. New files are written in a private folder, which one rename then marks as ready;
from there on, moving them into place can be repeated until it is done.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mvtrack import __version__
from mvtrack.errors import InputError
from mvtrack.io.file_names import PRIVATE, READY, RECORD

FORMAT = 1
Writers = Mapping[str, Callable[[Path], None]]
"""By each file's name within the folder, what writes it to a given path."""


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Keeps other runs out, finishes what a killed one left, and leaves nothing behind if nothing is made."""
    private = out / PRIVATE
    made = [private] if out.exists() else [private, out]
    try:
        private.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{out} cannot be the output folder: {error.strerror}") from None
    try:
        lock = FileLock(private / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{out} is in use by another run of mvtrack: choose another folder") from None
    try:
        with lock:
            try:
                _install(out)
                yield
            finally:
                _remove_if_empty(private.glob("*/"))
                with suppress(OSError):
                    (private / "lock").unlink()
    finally:
        _remove_if_empty(made)


def read_record(out: Path) -> dict[str, Any] | None:
    """The folder's run.json, if it has one of ours."""
    try:
        record = json.loads((out / RECORD).read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return None
    if not (isinstance(record, dict) and "mvtrack" in record and isinstance(record.get("format"), int)):
        return None
    if record["format"] > FORMAT:
        raise InputError(f"{out} was written by mvtrack {record['mvtrack']}, in a newer format: upgrade")
    return record if isinstance(record.get("files"), dict) else None


def own_files(out: Path, among: Collection[str] | None = None) -> dict[str, str]:
    """The checksums of the files that mvtrack wrote in `out` and that are still as it wrote them."""
    files = (read_record(out) or {}).get("files", {})
    return _unchanged(out, {name: files[name] for name in files if among is None or name in among})


def read_among(out: Path, names: Iterable[str], inputs: Iterable[Path]) -> list[str]:
    """Those of the named files in `out` that are among `inputs`, or lie directly in a folder that is."""
    read = {Path(path).resolve() for path in inputs}
    paths = {name: out / name for name in sorted(set(names)) if (out / name).exists()}
    return [name for name, path in paths.items() if read & {path.resolve(), path.parent.resolve()}]


def check_writable(out: Path, names: Collection[str]) -> None:
    """Refuses a folder that is not ours, or in which the user has a file under one of these names."""
    if read_record(out) is None:
        found = sorted(path.name for path in out.iterdir()) if out.is_dir() else []
        if others := [name for name in found if not name.startswith(".")]:
            raise InputError(f"{out} holds {others[0]}, which is not mvtrack's: choose a new or empty folder")
    own = own_files(out, names)
    for name in names:
        parent = (out / name).parent
        if parent != out and (parent.is_symlink() or parent.is_file()):
            raise InputError(
                f"{parent} is not mvtrack's own folder: move it, or choose another output folder"
            )
        if name not in own and os.path.lexists(out / name):
            raise InputError(
                f"{out / name} was not written by mvtrack, or has been changed since, and would be "
                "overwritten: move it, or choose another output folder"
            )


def publish(out: Path, writers: Writers, record: Mapping[str, Any], keep: Iterable[str] = ()) -> None:
    """Replaces mvtrack's files in a `locked` folder, but those named in `keep`, with new ones."""
    staged = out / PRIVATE / "staged"
    shutil.rmtree(staged, ignore_errors=True)
    try:
        staged.mkdir(parents=True)
        for name, write in writers.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            write(staged / name)
        files = own_files(out, set(keep) - writers.keys())
        files |= {name: _checksum(staged / name) for name in writers}
        whole = {"mvtrack": __version__, "format": FORMAT, **record, "files": dict(sorted(files.items()))}
        (staged / RECORD).write_text(json.dumps(whole, indent=2, default=_plain) + "\n")
        for name in (*writers, RECORD):
            with (staged / name).open("r+b") as file:
                os.fsync(file.fileno())  # some file systems report a full disk only now
        check_writable(out, writers)
        staged.rename(out / READY)
    except OSError as error:
        if error.errno is None or (error.filename and not str(error.filename).startswith(str(staged))):
            raise
        raise OSError(f"cannot write to {out}: {error.strerror}; its files are as they were") from error
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    try:
        _install(out)
    except KeyboardInterrupt:
        _install(out)
        raise


def _install(out: Path) -> None:
    """Moves the ready files into place. The folder has no run.json until all of them are there."""
    ready, previous = out / READY, out / PRIVATE / "previous"
    if new := read_record(ready):
        if read_record(out):
            previous.mkdir(exist_ok=True)
            (out / RECORD).replace(previous / RECORD)
        if old := read_record(previous):
            gone = (name for name in old["files"] if name not in new["files"] or (ready / name).exists())
            for name in _unchanged(out, {name: old["files"][name] for name in gone}):
                (out / name).unlink()
                _remove_if_empty(out / folder for folder in Path(name).parents[:-1])
            shutil.rmtree(previous)
        for name in (*new["files"], RECORD):
            if (ready / name).exists():
                if os.path.lexists(out / name):
                    raise InputError(f"{out / name} is in the way of an interrupted run's file: move it")
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                (ready / name).rename(out / name)
    shutil.rmtree(ready, ignore_errors=True)


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _unchanged(out: Path, files: Mapping[str, str]) -> dict[str, str]:
    home = out.resolve()
    # A name that leads through a link or out of the folder is never one that mvtrack wrote.
    inside = [name for name in files if (home / name).resolve() == home / name and not Path(name).anchor]
    return {name: files[name] for name in inside if _checksum(out / name) == files[name]}


def _checksum(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _plain(value: Any) -> Any:
    """numpy's values and paths, as JSON takes them."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
