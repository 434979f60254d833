"""Truth: which of its rows count, and which only excuse a reported box."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.io.mot.files import as_boxes, read_tables
from mvtrack.io.mot.read_as import option, reading_of
from mvtrack.io.mot.rows import CLASS, SCORE, VISIBILITY

PEDESTRIAN = 1
MOT17_CLASSES = range(1, 14)
# A person on a vehicle, a static person, a distractor and a reflection; in MOT20 also a non-motor vehicle.
DISTRACTORS = {"mot17": (2, 7, 8, 12), "mot20": (2, 6, 7, 8, 12)}


@dataclass(frozen=True)
class Truth:
    """One view's truth."""

    counted: Boxes  # what a tracker must find; `score` is the visible fraction, or 1 where it is not given
    rows: Boxes  # every row, the ignored ones too
    distractor: np.ndarray  # for each of `rows`, whether a reported box that matches it is left unscored

    @classmethod
    def of(cls, boxes: Boxes) -> Self:
        """Truth that counts in full."""
        return cls(boxes, boxes, np.zeros(len(boxes), bool))


def read_truth(files: Mapping[str, Path], read_as: Sequence[str] = ()) -> dict[str, Truth]:
    tables = read_tables(files, read_as)
    return {name: _truth(path, tables[name], reading_of(path, read_as).rules) for name, path in files.items()}


def _truth(path: Path, table: np.ndarray, chosen: str | None) -> Truth:
    rules = chosen or _rules(path, table)
    counts = (table[:, SCORE] != 0) | (rules == "all-rows")
    if rules in DISTRACTORS:
        others = counts & (table[:, CLASS] != PEDESTRIAN)
        counts &= ~others
        if others.any() and not chosen:
            logging.getLogger(__name__).warning(
                f"{path}: by MOTChallenge's rules only class 1 counts, which leaves out {others.sum()} rows; "
                f"{option(path, 'mot15')} counts every class"
            )
    visibility = table[counts, VISIBILITY]
    given = visibility.any() and np.all((visibility >= 0) & (visibility <= 1))
    counted = as_boxes(table[counts])
    counted = replace(counted, score=visibility if given else np.ones(len(counted)))
    distractor = np.isin(table[:, CLASS], DISTRACTORS.get(rules, ()))
    return Truth(counted, counted if counts.all() else as_boxes(table), distractor)


def _rules(path: Path, table: np.ndarray) -> str:
    flags = set(np.unique(table[:, SCORE]).tolist())
    if flags not in ({1}, {0, 1}):  # all 0 in MDMT and DIVOTrack, and a score in a tracker's output
        return "all-rows"
    benchmark = re.search(r"\bMOT(16|17|20)-\d\d\b", path.absolute().as_posix())
    if (benchmark or 0 in flags) and np.isin(table[:, CLASS], MOT17_CLASSES).all():
        return "mot20" if benchmark and benchmark[1] == "20" else "mot17"
    return "mot15"
