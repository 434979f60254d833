"""Figures as Markdown."""

from collections.abc import Iterable

import numpy as np

Row = dict[str, float]
Rows = Iterable[tuple[str, Row]]


def print_table(title: str, rows: Rows, mean: bool = True) -> dict[str, Row]:
    """Prints each row as soon as it is measured, and returns them all."""
    table: dict[str, Row] = {}
    columns: list[str] = []
    for name, row in rows:
        if list(row) != columns:
            columns = list(row)
            print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
        table[name] = _print_row(name, row)
    if mean and len(table) > 2:
        table["mean"] = _print_row("mean", {c: np.mean([row[c] for row in table.values()]) for c in columns})
    return table


def _print_row(name: str, row: Row) -> Row:
    cells = (f"{value:.3f}" if isinstance(value, float) else str(value) for value in row.values())
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return row
