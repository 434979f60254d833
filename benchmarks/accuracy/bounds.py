"""What each figure must hold: a little short of what was last measured, whatever the aim is."""

from collections.abc import Iterator, Mapping
from math import inf

from benchmarks.accuracy.table import Row


def over(floor: float) -> tuple[float, float]:
    return floor, inf


def under(ceiling: float) -> tuple[float, float]:
    return -inf, ceiling


BOUNDS: dict[str, dict[str, dict[str, tuple[float, float]]]] = {}


def find_breaches(group: str, table: Mapping[str, Row]) -> Iterator[str]:
    """A figure that is not a number breaches any bound."""
    for name, row in table.items():
        for column, (least, most) in BOUNDS.get(group, {}).get(name, {}).items():
            if not least <= row[column] <= most:
                yield f"{group}/{name}: {column} is {row[column]:.3f}, outside {least:g} to {most:g}"
