"""Truth in CVAT's XML for video, as MDMT publishes it."""

from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

import numpy as np

from mvtrack.classes import CLASSES, UNKNOWN
from mvtrack.errors import InputError
from mvtrack.io.mot.rows import COLUMNS, Rows

OCCLUDED_VISIBILITY = 0.5
CHUNK = 4_000_000  # bytes


def read_cvat(path: Path) -> Iterator[Rows]:
    """Each `box` of each `track`, but those marked as outside the frame."""
    parser = expat.ParserCreate()
    track: dict[str, str] = {}
    rows: list[list[float]] = []

    def element(tag: str, fields: dict[str, str]) -> None:
        if tag == "track":
            track.clear()
            track.update(fields)
        elif tag == "box" and fields.get("outside") != "1":
            corners = [float(fields[corner]) for corner in ("xtl", "ytl", "xbr", "ybr")]
            label = CLASSES.get(track.get("label", "").lower(), UNKNOWN)
            visibility = OCCLUDED_VISIBILITY if fields.get("occluded") == "1" else 1.0
            frame, line = float(fields["frame"]) + 1, parser.CurrentLineNumber
            rows.append([line, frame, float(track["id"]), *corners, 1.0, label, visibility])

    parser.StartElementHandler = element
    with path.open("rb") as file:
        while True:
            chunk = file.read(CHUNK)
            try:
                parser.Parse(chunk, not chunk)
            except (expat.ExpatError, KeyError, ValueError) as error:
                problem = f"{error} is missing" if isinstance(error, KeyError) else error
                where = f"{path}, line {parser.CurrentLineNumber}"
                raise InputError(f"{where}: not CVAT's XML for video: {problem}") from None
            if not chunk:
                return
            table = np.array(rows).reshape(-1, 1 + len(COLUMNS))
            rows.clear()
            yield Rows(path, table[:, 1:], table[:, 0].astype(int), corners=True)
