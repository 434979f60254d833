"""CSV files with named columns, however a program or a spreadsheet saved them."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from mvtrack.errors import InputError

BLOCK = 50_000  # lines read at once
LONGEST = 10_000  # characters of a line that are looked at
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A|#+[,;\t])")  # but not a spreadsheet's error, such as #REF!
TITLE_LINES = 1000  # above the first row, at most


@dataclass(frozen=True)
class Columns:
    """A file's columns by name, and the line that each row came from."""

    path: Path
    values: dict[str, np.ndarray]
    lines: np.ndarray

    def require(self, good: np.ndarray, name: str, problem: str) -> None:
        if not good.all():
            row = int(good.argmin())
            value = self.values[name][row]
            raise InputError(f"{self.path}, line {self.lines[row]}: {name} {value:.15g} {problem}")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_columns(
    path: Path, needed: Sequence[str], optional: Sequence[str] = (), text: Collection[str] = ()
) -> Columns:
    """Finite numbers, but for the `text` columns. A file without a header has just the `needed` ones."""
    blocks = list(read_blocks(path, needed, optional, text))
    values = {name: np.concatenate([block.values[name] for block in blocks]) for name in blocks[0].values}
    return Columns(path, values, np.concatenate([block.lines for block in blocks]))


def read_blocks(
    path: Path, needed: Sequence[str], optional: Sequence[str] = (), text: Collection[str] = ()
) -> Iterator[Columns]:
    """The same, some rows at a time."""
    with open_text(path) as file:
        number, line, header = _find_header(file, needed)
        delimiter = _delimiter(line)
        if header is None:
            raise InputError(f"{path}: expected a CSV file in UTF-8 with the columns {','.join(needed)}")
        places = {name: header.index(name) for name in (*needed, *optional) if name in header}
        if twice := [name for name in places if header.count(name) > 1]:
            raise InputError(f"{path}, line {number}: two columns are called '{twice[0]}'")
        layout = _Layout(path, delimiter, len(header), places, text)
        lines, number = (chain([line], file), number) if _is_numeric(line) else (file, number + 1)
        yield layout.parse([], number)
        while block := list(islice(lines, BLOCK)):
            columns = layout.parse(block, number)
            for name in (name for name in places if name not in text):
                columns.require(np.isfinite(columns.values[name]), name, "is not a finite number")
            yield columns
            number += len(block)


def header_of(path: Path, needed: Sequence[str]) -> list[str]:
    """The names of the file's columns, if they include those `needed`."""
    with open_text(path) as file:
        return _find_header(file, needed)[2] or []


def is_blank(line: str) -> bool:
    return not line.strip(',;" \t\n\x1a') or bool(COMMENT.match(line))


def split(line: str, delimiter: str | None) -> list[str]:
    """The cells of a line, but for empty ones at its end. `None` splits at runs of white space."""
    line = line[:LONGEST].rstrip()
    cells = (
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if delimiter else line.split()
    )
    fields = [cell.strip().strip('"') for cell in cells]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def to_number(cell: str) -> float:
    """Takes a decimal comma, and a typesetter's minus."""
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def column_name(cell: str) -> str:
    """A header's cell without its case, punctuation and unit."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower())


@dataclass(frozen=True)
class _Layout:
    path: Path
    delimiter: str | None
    width: int
    places: dict[str, int]
    text: Collection[str]

    def parse(self, block: list[str], first: int) -> Columns:
        names = {place: name for name, place in self.places.items()}
        numeric = [place in names and names[place] not in self.text for place in range(self.width)]
        kinds = np.dtype([(f"f{k}", float if number else object) for k, number in enumerate(numeric)])
        lines, table = np.arange(first, first + len(block)), None
        if block and not is_blank(block[0]):
            with suppress(ValueError):  # numpy reads plain rows ten times as fast as `_row`
                table = np.loadtxt(block, kinds, None, self.delimiter, ndmin=1, quotechar='"')
        if table is None or len(table) != len(block):
            lines = lines[[not is_blank(line) for line in block]]
            table = np.array([self._row(block[n - first], n) for n in lines.tolist()], kinds)
        return Columns(self.path, {name: table[f"f{place}"] for name, place in self.places.items()}, lines)

    def _row(self, line: str, number: int) -> tuple[float | str, ...]:
        where, cells = f"{self.path}, line {number}", split(line, self.delimiter)
        if len(cells) > self.width:
            raise InputError(f"{where}: {line.strip()[:80]!r} has more than {self.width} columns")
        cells += [""] * (self.width - len(cells))
        row: list[float | str] = [*cells]
        for name, place in self.places.items():
            try:
                row[place] = cells[place] if name in self.text else to_number(cells[place])
            except ValueError:
                raise InputError(f"{where}: {name} is {cells[place][:40]!r}, which is not a number") from None
        return tuple(row)


def _find_header(file: TextIO, needed: Sequence[str]) -> tuple[int, str, list[str] | None]:
    """Reads past any titles to the header, or to the first row. Returns its number, its text, and names."""
    misnamed = False  # whether a header has passed that calls the columns something else
    for number in range(1, TITLE_LINES):
        line = file.readline(LONGEST)
        names = [column_name(cell) for cell in split(line, _delimiter(line))]
        if set(names) >= set(needed):
            return number, line, names
        if _is_numeric(line):
            return number, line, list(needed) if len(names) == len(needed) and not misnamed else None
        misnamed |= len(names) == len(needed) and not is_blank(line)
    return 0, "", None


def _is_numeric(line: str) -> bool:
    cells = split(line, _delimiter(line))
    return len(cells) > 1 and all(NUMBER.fullmatch(cell.replace(",", ".")) for cell in cells[:2])


def _delimiter(line: str) -> str | None:
    """Commas come last, because they may be decimal marks."""
    marks = (mark for mark in ";\t" if mark in line.strip() and f",{mark}" not in line)
    return next(marks, "," if "," in line else None)
