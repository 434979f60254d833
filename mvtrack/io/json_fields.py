"""The values of a JSON file that a person may have typed, read with messages that say where they stand."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from mvtrack.errors import InputError
from mvtrack.io.csv_columns import open_text
from mvtrack.limits import MAX_JSON_SIZE


@dataclass(frozen=True)
class Fields:
    """A JSON object."""

    where: str
    values: Mapping[str, Any]

    @classmethod
    def read(cls, path: Path) -> Self:
        def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            found: dict[str, Any] = {}
            for key, value in pairs:
                if key in found:
                    raise InputError(f'{path}: "{key}" stands twice in one object')
                found[key] = value
            return found

        with open_text(path) as file:
            text = file.read(MAX_JSON_SIZE + 1)
        if len(text) > MAX_JSON_SIZE:
            raise InputError(f"{path} is past the limit of {MAX_JSON_SIZE:,} characters")
        try:
            return cls.of(str(path), json.loads(text, object_pairs_hook=once_each))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not JSON in UTF-8: {error}") from None

    @classmethod
    def of(cls, where: str, value: Any) -> Self:
        if not isinstance(value, dict):
            raise InputError(f"{where}: expected names and values between {{ and }}")
        return cls(where, value)

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")

    def inner(self, key: str) -> Self:
        """The object under `key`, which is empty if there is none."""
        return self.of(f"{self.where}, {key}", self.values[key] if key in self else {})

    def numbers(self, key: str, *counts: int) -> np.ndarray:
        """Finite numbers as one row, however they are nested, and as many as one of any `counts`."""
        if key not in self:
            raise self.error(f'"{key}" is missing; there is {", ".join(self.values) or "nothing"}')
        value = self.values[key]
        try:
            # cv2.FileStorage wraps a matrix's numbers.
            row = np.array(value["data"] if isinstance(value, dict) else value, float).ravel()
        except (KeyError, TypeError, ValueError, OverflowError):
            row = np.array([np.nan])
        if not np.isfinite(row).all():
            raise self.error(f'"{key}" must be finite numbers in rows of one length, not {str(value)[:60]}')
        if counts and len(row) not in counts:
            raise self.error(f'"{key}" has {len(row)} numbers, and needs {" or ".join(map(str, counts))}')
        return row

    def number(self, key: str, default: float) -> float:
        return float(self.numbers(key, 1)[0]) if key in self else default

    def whole(self, key: str, *counts: int, most: float) -> np.ndarray:
        row = self.numbers(key, *counts)
        if not ((row == row.round()) & (row >= 1) & (row <= most)).all():
            raise self.error(f'"{key}" must be whole, from 1 to {most:,}')
        return row.astype(np.int64)
