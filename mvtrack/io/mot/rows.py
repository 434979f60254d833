"""The rows of a MOT file as numbers, however a program or a spreadsheet wrote them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from mvtrack.classes import CLASSES, UNKNOWN
from mvtrack.errors import InputError
from mvtrack.io.columns import BLOCK, LONGEST, NUMBER, TITLE_LINES, is_blank, open_text, plain_name, split

COLUMNS = {  # in MOT's order, with the names that headers give them
    "frame": "frame(id|no|num|number|index|idx)?",
    "id": "(track|tracker|object|obj|target|person|global)?id|identity|track",
    "left": "(bb|bbox|box)?(left|x|x1|xmin|xtl)",
    "top": "(bb|bbox|box)?(top|y|y1|ymin|ytl)",
    "width": "(bb|bbox|box)?(width|w|(?P<corner>right|x2|xmax|xbr))",
    "height": "(bb|bbox|box)?(height|h|(?P<corner>bottom|y2|ymax|ybr))",
    "score": "score|conf|confidence|flag|consider",
    "class": "class|classid|cls|label|category",
    "visibility": "vis|visibility",
}
NEEDED, MOST = 6, 10  # columns
FRAME, ID, SCORE, CLASS, VISIBILITY = 0, 1, 6, 7, 8
BOX, NEAR, FAR = slice(2, 6), slice(2, 4), slice(4, 6)
THOUSANDS = re.compile(r"-?[1-9]\d?[.,]\d{3}")


@dataclass(frozen=True)
class Rows:
    """Some consecutive rows of a file."""

    path: Path
    values: np.ndarray  # (N, 9) in the order of COLUMNS; -1 for a column that the file lacks
    lines: np.ndarray  # (N,) line numbers
    corners: bool  # whether a header calls columns 5 and 6 the right and the bottom


@dataclass(frozen=True)
class Table:
    """How a file lays out its rows, as its first row and the lines above it show."""

    delimiter: str | None  # None for runs of white space
    width: int
    columns: list[int]  # where each of COLUMNS stands; -1 where it does not
    corners: bool


def read_rows(path: Path) -> Iterator[Rows]:
    # Only titles can hold anything but ASCII, and they are skipped.
    with open_text(path) as file:
        above: list[str] = []
        while (line := file.readline(LONGEST)) and not _is_row(line) and len(above) < TITLE_LINES:
            above.append(line)
        if not _is_row(line):
            text = [line for line in above if not is_blank(line)]
            if line or (text and not _named_columns(split(text[-1], _delimiter(text[-1])))):
                number = above.index(text[0]) + 1 if text else 1
                raise InputError(
                    f"{path}, line {number}: this is not a MOT file in UTF-8, "
                    "which has rows such as 1,7,100,200,40,90 (frame, id, left, top, width, height)"
                )
            return
        table, number, lines = _table(path, above, line), len(above) + 1, chain([line], file)
        while block := list(islice(lines, BLOCK)):
            _check_marks(path, table, block, number)
            yield _parse(path, table, block, number)
            number += len(block)


def _is_row(line: str) -> bool:
    """Tells a row, even a damaged one, from a title or a header."""
    fields = re.findall(r'[^,;"\s]+', line)
    numeric = [bool(NUMBER.fullmatch(field)) for field in fields]
    numbered_header = len(fields) >= NEEDED and fields == [str(k) for k in range(len(fields))]
    return not (is_blank(line) or numbered_header) and (numeric[:2] == [True, True] or sum(numeric) > 4)


def _delimiter(line: str) -> str | None:
    """Commas come last, because they may be decimal marks."""
    for delimiter in ";\t":
        if line.count(delimiter) >= NEEDED - 1 and f",{delimiter}" not in line:
            return delimiter
    spaced = len(line.split()) >= NEEDED and not re.search(r",\s|\s,", line.strip())
    return None if spaced else next((delimiter for delimiter in ",;" if delimiter in line), None)


def _named_columns(header: list[str]) -> dict[str, tuple[int, bool]]:
    """Where a header puts each column that it names, and whether it names a corner."""
    found: dict[str, tuple[int, bool]] = {}
    for index, cell in enumerate(header):
        for column, pattern in COLUMNS.items():
            if match := re.fullmatch(pattern, plain_name(cell)):
                found.setdefault(column, (index, bool(match.groupdict().get("corner"))))
    return found


def _table(path: Path, above: list[str], row: str) -> Table:
    delimiter = _delimiter(row)
    width = len(split(row, delimiter))
    for number, line in reversed(list(enumerate(above, 1))):
        named = _named_columns(split(line, delimiter))
        columns = [named[column][0] if column in named else -1 for column in COLUMNS]
        corners = any(corner for _, corner in named.values())
        if len(named) < 3:
            continue
        if all(index in (-1, usual) for usual, index in enumerate(columns)):
            return Table(delimiter, width, list(range(len(COLUMNS))), corners)
        if lacking := [column for column in list(COLUMNS)[:NEEDED] if column not in named]:
            raise InputError(
                f"{path}, line {number}: the columns are not in MOT's order and none is called '{lacking[0]}'"
            )
        return Table(delimiter, max(width, *(index + 1 for index in columns[:NEEDED])), columns, corners)
    if not NEEDED <= width <= MOST:
        raise InputError(
            f"{path}, line {len(above) + 1}: {width} columns, where a MOT row has {NEEDED} to {MOST} "
            "(frame, id, left, top, width, height, ...)"
        )
    return Table(delimiter, width, list(range(len(COLUMNS))), False)


def _parse(path: Path, table: Table, block: list[str], first: int) -> Rows:
    numbers = np.arange(first, first + len(block))
    values = None
    if block[0].strip():
        with suppress(ValueError):  # numpy reads plain rows ten times as fast as the loop below
            values = np.loadtxt(block, delimiter=table.delimiter, comments=None, ndmin=2)
    if values is None or values.shape != (len(block), table.width):
        numbers = numbers[[not is_blank(line) for line in block]]
        rows = [_numbers(f"{path}, line {n}", table, block[n - first]) for n in numbers.tolist()]
        values = np.array(rows).reshape(-1, table.width)
    padded = np.column_stack([values, np.full(len(values), -1.0)])
    return Rows(path, padded[:, np.minimum(table.columns, table.width)], numbers, table.corners)


def _numbers(where: str, table: Table, line: str) -> list[float]:
    fields = split(line, table.delimiter)
    if len(fields) != table.width:
        raise InputError(
            f"{where}: {line.strip()[:80]!r} does not have the {table.width} columns of the first row"
        )
    values = [-1.0] * table.width
    for index, field in enumerate(fields):
        try:
            values[index] = float(field.replace(",", "."))
        except ValueError:
            if index in table.columns[:CLASS]:
                name = list(COLUMNS)[table.columns.index(index)]
                raise InputError(f"{where}: the {name} is {field[:40]!r}, which is not a number") from None
            values[index] = CLASSES.get(field.lower(), UNKNOWN)
    return values


def _check_marks(path: Path, table: Table, block: list[str], first: int) -> None:
    """Refuses numbers such as 1,250 unless another number shows that the mark is a decimal one."""
    text = "".join(block)
    marks = ("," if '"' in text else "") if table.delimiter == "," else ".,"
    for mark in filter(text.__contains__, marks):
        rows = (
            (n, split(line, table.delimiter)) for n, line in enumerate(block, first) if not is_blank(line)
        )
        cells = ((n, cell) for n, row in rows for cell in row if mark in cell)
        number, cell = next(cells, (0, ""))
        if THOUSANDS.fullmatch(cell) and all(THOUSANDS.fullmatch(other) for _, other in cells):
            raise InputError(
                f"{path}, line {number}: the '{mark}' in {cell} may mark thousands or decimals: "
                "save the file with commas between columns and no thousands separators"
            )
