"""The classes of target. Six are built in and numbered as in COCO; any other is a model's own.

An own class's label is a checksum of its name, so every model, file and run agrees on it with no table
to share. Only the way back, from label to name, needs the names: `Observation.classes` carries them.
"""

from __future__ import annotations

import re
import unicodedata
import zlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `--help` lists the classes, and does not wait for numpy
    import numpy as np

UNKNOWN = -1
DROPPED = 0  # what a detector found, and nobody asked for
PERSON = 1
CLASSES = {"person": PERSON, "bicycle": 2, "car": 3, "motorcycle": 4, "bus": 6, "truck": 8}
CLASS_NAMES = {label: name for name, label in CLASSES.items()} | {UNKNOWN: "unknown"}
OWN_LABELS = range(10**8, 10**9)  # far from any data set's numbers
SYNONYMS = {
    "person": "people pedestrian human man men woman women child children walker player goalkeeper referee "
    "worker personsitting",
    "bicycle": "bike cycle",
    "car": "van minivan auto automobile suv taxi sedan vehicle smallvehicle",
    "motorcycle": "motorbike motor moped scooter",
    "bus": "buses minibus coach",
    "truck": "lorry lorries pickup trailer largevehicle",
}
BUILT_IN = {word: CLASSES[name] for name, words in SYNONYMS.items() for word in (name, *words.split())}
NAMELESS = ("", "na", "unknown")


def words_of(name: str) -> list[str]:
    """The words in "PickupTruck", "pickup_truck" or "Pickup truck", in lower case."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\s_./-]", " ", spaced).casefold().split()


def plain_name(name: str) -> str:
    """What all spellings of a name have in common."""
    return "".join(words_of(name))


def label_of(name: str) -> int:
    """A built-in class if the name or its noun means one ("small car", not "bus stop"), or else its own."""
    if (plain := plain_name(name)) in NAMELESS:
        return UNKNOWN
    noun = re.split(" (?:on|in|of|with|without) ", " ".join(words_of(name)))[0].split()[-1]
    for word in (plain, plain.removesuffix("s"), noun, noun.removesuffix("s")):
        if word in BUILT_IN:
            return BUILT_IN[word]
    return OWN_LABELS[zlib.crc32(plain.encode(errors="replace")) % len(OWN_LABELS)]


def names_by_label(names: Iterable[str]) -> dict[int, str]:
    """The built-in classes, and those of `names` that are a model's own."""
    return {label_of(name): name for name in names} | CLASS_NAMES


def is_own(label: np.ndarray) -> np.ndarray:
    return (label >= OWN_LABELS.start) & (label < OWN_LABELS.stop)


def kind(label: np.ndarray) -> np.ndarray:
    """1 for people, -1 for vehicles and all else, and 0 where the class is unknown.

    Links are gated on this alone, because one van is a car in one view and a truck in another.
    Two targets are incompatible where the product of their kinds is negative.
    """
    return (2 * (label == PERSON) - 1) * (label != UNKNOWN)
