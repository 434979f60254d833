"""CVAT's XML, for video or for images, bare or in the zip that CVAT exports. MDMT's truth is the first."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from xml.parsers import expat

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.classes import DROPPED
from mvtrack.errors import InputError
from mvtrack.io.mot.checked_rows import COLUMNS, ID, Rows, label_of_word

SUFFIXES = (".xml", ".zip")
MEMBER = "annotations.xml"
IDENTITY = "identity"  # the attribute that carries an ID which views share, since CVAT renumbers its tracks
OCCLUDED_VISIBILITY = 0.5
CHUNK = 4_000_000  # bytes


def is_cvat(path: Path) -> bool:
    try:
        with _open(path) as file:
            return b"<annotations" in file.read(1000)
    except InputError:
        return False


def read_cvat(path: Path) -> Iterator[Rows]:
    """Each `box`, but those marked as outside the frame."""
    reader = _Reader(path)
    with _open(path) as file:
        while chunk := file.read(CHUNK):
            yield reader.feed(chunk)
    yield reader.feed(b"")


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(MEMBER) as member:
                yield member
        else:
            with path.open("rb") as file:
                yield file
    except (OSError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read as CVAT's export: {error}") from None


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.parser = path, expat.ParserCreate()
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.text: list[str] = []
        self.parser.CharacterDataHandler = self.text.append
        self.rows: list[list[float]] = []  # each with its line number first
        self.box: list[float] | None = None
        self.holder: dict[str, str] = {}  # the fields of the track or the image that holds the box
        self.attribute, self.identity, self.has_identities = "", 0.0, False
        self.labels: dict[str, int] = {}
        self.tasks: set[str] = set()
        # The tracks that were drawn anew get IDs that neither an identity nor another view has.
        self.first_new = 10**6 * (10**6 + zlib.crc32(bytes(Path(path.stem))) % 10**8)

    def feed(self, chunk: bytes) -> Rows:
        try:
            self.parser.Parse(chunk, not chunk)
        except (expat.ExpatError, KeyError, ValueError) as error:
            problem = f"{error} is missing" if isinstance(error, KeyError) else error
            where = f"{self.path}, line {self.parser.CurrentLineNumber}"
            raise InputError(f"{where}: not CVAT's XML: {problem}") from None
        table = np.array(self.rows).reshape(-1, 1 + len(COLUMNS))
        self.rows.clear()
        return Rows(self.path, table[:, 1:], table[:, 0].astype(int), True, tuple(self.labels))

    def _start(self, tag: str, fields: dict[str, str]) -> None:
        self.text.clear()
        if tag in ("track", "image"):
            self.holder = fields
            self.tasks.add(fields.get("task_id", ""))
            if len(self.tasks) > 1:
                raise InputError(f"{self.path} holds a project of several videos: export each task alone")
        elif tag == "attribute":
            self.attribute = fields.get("name", "")
        elif tag == "box" and fields.get("outside") != "1":
            tracked, name = "frame" in fields, fields.get("label") or self.holder.get("label", "")
            if name not in self.labels:
                self.labels[name] = label_of_word(name)
            number, label = float(self.holder["id"]), self.labels[name]
            frame, track = (float(fields["frame"]), number) if tracked else (number, NO_ID)
            corners = [float(fields[corner]) for corner in ("xtl", "ytl", "xbr", "ybr")]
            visibility = OCCLUDED_VISIBILITY if fields.get("occluded") == "1" else 1.0
            line, self.identity = self.parser.CurrentLineNumber, 0.0
            self.box = [line, frame + 1, track, *corners, label != DROPPED, label, visibility]

    def _end(self, tag: str) -> None:
        if tag == "name" and "".join(self.text) == IDENTITY:  # declared among the labels
            self.has_identities = True
        elif tag == "attribute" and self.attribute.lower() == IDENTITY:
            self.identity, self.has_identities = float("".join(self.text).strip() or 0), True
        elif tag == "box" and self.box:
            if self.identity > 0:
                self.box[1 + ID] = self.identity
            elif self.has_identities and self.box[1 + ID] != NO_ID:
                self.box[1 + ID] += self.first_new
            self.rows.append(self.box)
            self.box = None
