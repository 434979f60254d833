"""The rows of a text file of boxes as numbers, however a program or a spreadsheet wrote them."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from mvtrack.classes import DROPPED
from mvtrack.errors import InputError
from mvtrack.io.csv_columns import BLOCK, LONGEST, TITLE_LINES, is_blank, open_text, split, to_number
from mvtrack.io.limit_checks import check_view_count
from mvtrack.io.mot.checked_rows import CLASS, COLUMNS, FAR, NEAR, SCORE, Rows, label_of_word
from mvtrack.io.mot.dialects import Dialect, delimiter_of, dialect_of, is_row, named_columns

SAMPLE = 3000  # lines that show the dialect
THOUSANDS = re.compile(r"-?[1-9]\d?[.,]\d{3}")
NO_VALUE = ("", "none", "null")


def read_rows(path: Path) -> Iterator[Rows]:
    with open_text(path) as file:
        dialect, number, sample = _start(path, file)
        lines = chain(sample, file)
        while dialect and (block := list(islice(lines, BLOCK))):
            _check_marks(path, dialect, block, number)
            yield from _Block(path, dialect).parse(block, number)
            number += len(block)


def has_cameras(path: Path) -> bool:
    with open_text(path) as file, suppress(InputError):  # which reading it will raise
        dialect = _start(path, file)[0]
        return dialect is not None and "camera" in dialect.places
    return False


def _start(path: Path, file: TextIO) -> tuple[Dialect | None, int, list[str]]:
    """The dialect, unless there are no rows; the first row's line number; and the lines read from there."""
    above: list[str] = []
    while (line := file.readline(LONGEST)) and not is_row(line) and len(above) < TITLE_LINES:
        above.append(line)
    if is_row(line):
        sample = [line, *islice(file, SAMPLE)]
        return dialect_of(path, above, sample), len(above) + 1, sample
    text = [line for line in above if not is_blank(line)]
    if line or (text and not named_columns(split(text[-1], delimiter_of(text[-1])))):
        raise InputError(
            f"{path}, line {above.index(text[0]) + 1 if text else 1}: this is not a MOT file in UTF-8, "
            "which has rows such as 1,7,100,200,40,90 (frame, id, left, top, width, height)"
        )
    return None, 0, []


class _Block:
    """Some lines of a file, and the words that are met in them."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path, self.dialect = path, dialect
        self.columns = {place: column for column, place in dialect.places.items()}
        self.classes: dict[str, int] = {}
        self.cameras: dict[str, int] = {}  # those that have names, numbered from -1 down

    def parse(self, block: list[str], first: int) -> Iterator[Rows]:
        dialect, lines, cells = self.dialect, np.arange(first, first + len(block)), None
        if block[0].strip():  # numpy reads plain rows ten times as fast as the loop below
            cells = _read_plain(block, dialect.delimiter)
        if cells is None or cells.shape != (len(block), dialect.width):
            lines = lines[[not is_blank(line) for line in block]]
            cells = np.array([self._numbers(block[n - first], n) for n in lines.tolist()])
        padded = np.column_stack([cells.reshape(-1, dialect.width), np.full(len(lines), -1.0)])
        places = dialect.places
        if "name" in places and (self.classes or "class" not in places):
            places = places | {"class": places["name"]}
        values = padded[:, [places.get(column, -1) for column in COLUMNS]]
        if dialect.centres:
            values[:, NEAR] -= values[:, FAR] / 2
        if DROPPED in self.classes.values():
            values[values[:, CLASS] == DROPPED, SCORE] = 0
        seen = padded[:, places.get("lost", -1)] != 1
        corners, names = dialect.corners or (False if dialect.centres else None), tuple(self.classes)
        if "camera" not in places:
            rows = slice(None) if seen.all() else seen
            yield Rows(self.path, values[rows], lines[rows], corners, names)
            return
        cameras, words = padded[:, places["camera"]], {number: word for word, number in self.cameras.items()}
        check_view_count(len(distinct := np.unique(cameras).tolist()))
        for number in distinct:
            rows, camera = cameras == number, words.get(number, f"{number:.15g}")
            yield Rows(self.path, values[rows], lines[rows], corners, names, camera)

    def _numbers(self, line: str, number: int) -> list[float]:
        cells, width = split(line, self.dialect.delimiter), self.dialect.width
        if len(cells) != width and not (self.dialect.ragged and len(cells) < width):
            raise InputError(
                f"{self.path}, line {number}: {line.strip()[:80]!r} "
                f"does not have the {width} columns of the first row"
            )
        values = [-1.0] * width
        for place, column in self.columns.items():
            cell = cells[place] if place < len(cells) else ""
            try:
                values[place] = to_number(cell)
            except ValueError:
                values[place] = self._meaning(column, cell, number)
        return values

    def _meaning(self, column: str, word: str, number: int) -> float:
        absent = word.lower() in NO_VALUE
        if column == "visibility" or (absent and column in ("class", "name")):
            return -1
        if column == "id" and absent and self.dialect.ragged:  # as yet untracked
            return -1
        if column == "camera" and not absent:
            return self.cameras.setdefault(word, -1 - len(self.cameras))
        if column == "class" and "name" in self.dialect.places:
            return -1
        if column in ("class", "name"):
            if word not in self.classes:
                self.classes[word] = label_of_word(word)
            return self.classes[word]
        raise InputError(f"{self.path}, line {number}: the {column} is {word[:40]!r}, which is not a number")


def _read_plain(block: list[str], delimiter: str | None) -> np.ndarray | None:
    """Columns that begin with a whole number are first tried as such, which is quicker."""
    guess = [int if cell.strip().lstrip("-").isdigit() else float for cell in block[0].split(delimiter)]
    for kinds in (guess, [float] * len(guess)):
        # numpy 2.2 only warns of decimals in a whole column, and cuts them off.
        with suppress(ValueError), warnings.catch_warnings(action="error", category=DeprecationWarning):
            table = np.loadtxt(block, [("", kind) for kind in kinds], None, delimiter, ndmin=1)
            return np.column_stack([table[name] for name in table.dtype.names or ()]).astype(
                float, copy=False
            )
    return None


def _check_marks(path: Path, dialect: Dialect, block: list[str], first: int) -> None:
    """Refuses numbers such as 1,250 unless another number shows that the mark is a decimal one."""
    text = "".join(block)
    marks = ("," if '"' in text else "") if dialect.delimiter == "," else ".,"
    for mark in filter(text.__contains__, marks):
        rows = (
            (n, split(line, dialect.delimiter)) for n, line in enumerate(block, first) if not is_blank(line)
        )
        cells = ((n, cell) for n, row in rows for cell in row if mark in cell)
        number, cell = next(cells, (0, ""))
        if THOUSANDS.fullmatch(cell) and all(THOUSANDS.fullmatch(other) for _, other in cells):
            raise InputError(
                f"{path}, line {number}: the '{mark}' in {cell} may mark thousands or decimals: "
                "save the file with commas between columns and no thousands separators"
            )
