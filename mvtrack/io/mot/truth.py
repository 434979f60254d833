"""Truth: which of its rows count, and which only excuse a reported box."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.io.mot.checked_rows import BOX, CLASS, FRAME, SCORE, VISIBILITY, in_canonical_order
from mvtrack.io.mot.class_numbers import VISDRONE, has_regions
from mvtrack.io.mot.conventions import ViewRows, read_tables
from mvtrack.io.mot.files import OnDoubt, as_boxes
from mvtrack.io.mot.read_as import option, reading_of

PEDESTRIAN = 1
MOT17_CLASSES = range(1, 14)
# A person on a vehicle, a static person, a distractor and a reflection; in MOT20 also a non-motor vehicle.
DISTRACTORS = {"mot17": (2, 7, 8, 12), "mot20": (2, 6, 7, 8, 12)}
REGIONS = (0, 11)  # VisDrone's ignored regions, and its targets of no class


@dataclass(frozen=True)
class Truth:
    """One view's truth."""

    counted: Boxes  # what a tracker must find; `score` is the visible fraction, or 1 where it is not given
    # The rows that do not count. `score` is 1 for a distractor, on which a reported box is left unscored.
    others: Boxes
    regions: Boxes  # in which nothing is scored

    @classmethod
    def of(cls, boxes: Boxes) -> Self:
        """Truth that counts in full."""
        return cls(in_canonical_order(boxes), boxes[:0], boxes[:0])


def read_truth(
    files: Mapping[str, Path], read_as: Sequence[str] = (), on_doubt: OnDoubt = "ignore"
) -> dict[str, Truth]:
    counted, visible, ignored = {}, {}, {}
    for view, table in read_tables(files, read_as).items():
        chosen = reading_of(table.path, read_as).rules
        rules, values = chosen or _rules(table), table.values
        counts = _counting(table, rules, warn=not chosen)
        legend = table.legend or (VISDRONE if rules == "regions" else None)
        counted[view] = replace(table, values=values[counts], legend=legend)
        visibility = values[counts, VISIBILITY]
        # VisDrone has the truncation there.
        given = legend is not VISDRONE and visibility.any() and np.all((visibility >= 0) & (visibility <= 1))
        visible[view] = visibility if given else np.ones(len(visibility))
        rest = values[~counts]
        others = Boxes.of(
            rest[:, FRAME], rest[:, BOX], score=np.isin(rest[:, CLASS], DISTRACTORS.get(rules, ()))
        )
        regions = others[np.isin(rest[:, CLASS], REGIONS) & (rules == "regions")]
        ignored[view] = in_canonical_order(others), regions
    return {
        view: Truth(in_canonical_order(replace(boxes, score=visible[view])), *ignored[view])
        for view, boxes in as_boxes(counted, on_doubt).items()
    }


def _counting(table: ViewRows, rules: str, warn: bool) -> np.ndarray:
    counts = (table.values[:, SCORE] != 0) | (rules == "all-rows")
    if rules not in DISTRACTORS:
        return counts
    others = counts & (table.values[:, CLASS] != PEDESTRIAN)
    if others.any() and warn:
        logging.getLogger(__name__).warning(
            f"{table.path}: by MOTChallenge's rules only class 1 counts, leaving out {others.sum()} rows; "
            f"{option(table.path, 'mot15')} counts every class"
        )
    return counts & ~others


def _rules(table: ViewRows) -> str:
    if has_regions(table.values):
        return "regions"
    flags = set(np.unique(table.values[:, SCORE]).tolist())
    if flags not in ({1}, {0, 1}):  # all 0 in MDMT and DIVOTrack, and a score in a tracker's output
        return "all-rows"
    benchmark = re.search(r"\bMOT(16|17|20)-\d\d\b", table.path.absolute().as_posix())
    if (benchmark or (0 in flags and not table.names)) and np.isin(
        table.values[:, CLASS], MOT17_CLASSES
    ).all():
        return "mot20" if benchmark and benchmark[1] == "20" else "mot17"
    return "mot15"
