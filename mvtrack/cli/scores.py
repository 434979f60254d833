"""Scores on standard output, as a table or as JSON."""

import json
from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

Row = tuple[Sequence[str], Mapping[str, float]]  # the cells that name it, and its scores
PLAIN_WORDS = ("error", "scale", "switches", "precision", "recall", "targets")


def print_table(
    names: Sequence[str], scores: Sequence[str], rows: Sequence[Row], total: Row | None = None
) -> None:
    headings = [Column(score if score in PLAIN_WORDS else score.upper(), justify="right") for score in scores]
    table = Table(*names, *headings, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in [*rows, total] if total else rows:
        labels = (label.encode(errors="replace").decode() for label in row[0])
        table.add_row(
            *labels, *(_cell(row[1][score]) for score in scores), style="bold" if row is total else None
        )
    # As wide as it needs: a narrow terminal would otherwise cut digits off.
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)


def print_json(value: Any) -> None:
    """JSON has no NaN, so a score with nothing to measure is null."""
    print(json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), indent=2))


def _cell(value: float) -> str:
    return str(value) if isinstance(value, int) else "-" if isnan(value) else f"{value:.3f}"
