"""The kinds of target, numbered as in COCO."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `--help` lists the classes, and does not wait for numpy
    import numpy as np

UNKNOWN = -1
PERSON = 1
CLASSES = {"person": PERSON, "bicycle": 2, "car": 3, "motorcycle": 4, "bus": 6, "truck": 8}
CLASS_NAMES = {label: name for name, label in CLASSES.items()} | {UNKNOWN: "unknown"}


def kind(label: np.ndarray) -> np.ndarray:
    """1 for people, -1 for vehicles and 0 where the class is unknown.

    Links are gated on this alone, because one van is a car in one view and a truck in another.
    Two targets are incompatible where the product of their kinds is negative.
    """
    return (2 * (label == PERSON) - 1) * (label != UNKNOWN)
