"""Columns as lines of text: exactly what `%` gives row by row, and for many rows several times as fast."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

FIELD = re.compile(r"(%d|%s|%\.\d[fg])")
FEW = 1000  # rows for which `%` is quicker
LARGEST = 1e12  # in units of the last digit: below it, a float shows which way they round


def format_lines(line: str, columns: Sequence[np.ndarray]) -> str:
    """`line` has %d, %s, %.Nf or %.Ng for each column. A column for %s is an array of `str`."""
    if (count := len(columns[0])) < FEW:
        return line * count % tuple(chain.from_iterable(zip(*(c.tolist() for c in columns), strict=True)))
    first, *rest = FIELD.split(line)
    pieces = [np.array(first.encode())]
    for field, after, column in zip(rest[::2], rest[1::2], columns, strict=True):
        pieces += (
            _format_decimals(field, after, column) if field[-1] == "f" else [_format(field + after, column)]
        )
    rows = np.zeros(count, [("", piece.dtype) for piece in pieces])
    for name, piece in zip(rows.dtype.names or (), pieces, strict=True):
        rows[name] = piece
    return rows.tobytes().translate(None, b"\0").decode()  # numpy pads short texts with zeros


def _format(field: str, column: np.ndarray) -> np.ndarray:
    """Each distinct value is formatted once."""
    if (
        column.dtype.kind == "i"
        and (high := int(column.max())) - (low := int(column.min())) < len(column) // 8
    ):
        values, which = np.arange(low, high + 1), column - low
    else:
        values, which = np.unique(column, return_inverse=True)
    return np.array([(field % value).encode(errors="replace") for value in values.tolist()]).take(which)


def _format_decimals(field: str, after: str, column: np.ndarray) -> list[np.ndarray]:
    """The sign, the whole part and the decimals, each of which has few values."""
    digits = int(field[2])
    exact = np.abs(column) * 10**digits
    if not digits or not (exact < LARGEST).all():
        return [_format(field + after, column)]
    units = np.rint(exact)
    ties = np.flatnonzero(np.abs(exact - units) > 0.499)  # the product may have rounded the other way
    units[ties] = [round(round(abs(value), digits) * 10**digits) for value in column[ties].tolist()]
    whole, decimals = np.divmod(units.astype(np.int64), 10**digits)
    sign = (np.signbit(column) * np.uint8(ord("-"))).view("S1")
    return [sign, _format("%d", whole), _format(f".%0{digits}d{after}", decimals)]
