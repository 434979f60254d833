"""A model's own class names, as mvtrack's classes."""

import re
from collections.abc import Mapping

import numpy as np

from mvtrack.classes import CLASSES, UNKNOWN
from mvtrack.errors import InputError

OTHER = 0  # the label of what is neither a person nor a vehicle
SYNONYMS = {
    "person": "people persons pedestrian human man woman child walker player goalkeeper referee worker",
    "bicycle": "bike cycle tricycle awningtricycle",
    "car": "van minivan auto automobile suv taxi sedan vehicle smallvehicle",
    "motorcycle": "motorbike motor moped scooter",
    "bus": "buses minibus coach",
    "truck": "lorry pickup trailer largevehicle",
}
LABELS = {word: CLASSES[name] for name, words in SYNONYMS.items() for word in (name, *words.split())}


def label_table(names: Mapping[int, str], model: str) -> np.ndarray:
    """The label of each of a model's class numbers. The only class of a model is tracked by any name."""
    table = np.full(max(names, default=0) + 1, OTHER)
    for number, name in names.items():
        word = re.sub("[^a-z]", "", str(name).lower())
        table[number] = LABELS.get(word) or LABELS.get(word.removesuffix("s"), OTHER)
    if table.any():
        return table
    if len(names) == 1:
        return np.full_like(table, UNKNOWN)
    listed = ", ".join(map(str, list(names.values())[:10]))
    raise InputError(f"{model} detects no people or vehicles: its classes are {listed}")
