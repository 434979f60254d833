"""Short names for stored work, which change whenever what the work was made from does."""

import hashlib
from pathlib import Path

from mvtrack import __version__


def fingerprint(*parts: object) -> str:
    """A digest of values (by their `repr`), of bytes, and of files (by their place, size and times)."""
    digest = hashlib.sha256(__version__.encode())
    for part in parts:
        if isinstance(part, Path):
            state = part.stat()  # a copy can keep the old time of modification, but not that of change
            part = str(part.resolve()), state.st_size, state.st_mtime_ns, state.st_ctime_ns
        digest.update(hashlib.sha256(part if isinstance(part, bytes) else ascii(part).encode()).digest())
    return digest.hexdigest()[:20]
