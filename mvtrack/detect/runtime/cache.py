"""The folder of exported networks, which runs side by side share."""

import os
import zlib
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock


def cached_file(name: str, make: Callable[[Path], None]) -> Path:
    """The file of this name. `make` writes it if it is missing or is no longer as it was written."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mvtrack"
    path = Path(os.environ.get("MVTRACK_CACHE") or default) / name
    if not _is_intact(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):  # one run makes it, and the others wait
                if not _is_intact(path):
                    make(path)
                    path.with_suffix(".crc").write_bytes(_checksum(path))
        except OSError as error:
            raise OSError(f"{error}; set MVTRACK_CACHE to keep exported networks elsewhere") from error
    return path


def _is_intact(path: Path) -> bool:
    """A network with damaged weights still loads and runs, so only a checksum tells."""
    try:
        return path.with_suffix(".crc").read_bytes() == _checksum(path)
    except OSError:
        return False


def _checksum(path: Path) -> bytes:
    return b"%08x" % zlib.crc32(path.read_bytes())
