"""What the numbers in a class column mean. Data sets and detectors each count in their own way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mvtrack import spool
from mvtrack.classes import CLASS_NAMES, CLASSES, DROPPED, UNKNOWN, is_own, label_of
from mvtrack.io.csv_columns import NUMBER, open_text
from mvtrack.io.json_fields import Fields
from mvtrack.io.mot.checked_rows import CLASS, FAR, NEAR, SCORE, label_of_word

# Files beside the boxes that name a class on each line, and the number of the first: CVAT's, then YOLO's.
LEGENDS = {"labels.txt": 1, "classes.txt": 0, "obj.names": 0}
OWN_CLASSES = "classes.json"
COCO_COUNT = 80
UPRIGHT = 1.4  # height over width: a standing person's box has more, and a car's less


@dataclass(frozen=True)
class Legend:
    """The name of each class number. Without any, the numbers are our labels."""

    names: Mapping[int, str] = field(default_factory=dict)
    others: int = DROPPED  # the label of any other number

    def labels(self, numbers: np.ndarray) -> np.ndarray:
        if not self.names:
            ours = np.isin(numbers, list(CLASS_NAMES)) | is_own(numbers)
            return np.where(ours, numbers, self.others).astype(np.int64)
        distinct, which = np.unique(numbers, return_inverse=True)
        known = {UNKNOWN: UNKNOWN} | {number: label_of_word(name) for number, name in self.names.items()}
        return np.array([known.get(number, self.others) for number in distinct.tolist()], np.int64)[which]


OURS = Legend()
NO_CLASSES = Legend({UNKNOWN: "unknown"}, UNKNOWN)
FROM_0 = Legend({label - 1: name for name, label in CLASSES.items()})
VISDRONE = Legend(
    dict(
        enumerate(
            [
                "ignore",
                "person",
                "person",
                "bicycle",
                "car",
                "car",
                "truck",
                "car",
                "car",
                "bus",
                "motorcycle",
            ]
        )
    )
)


def guess_legend(tables: Sequence[np.ndarray]) -> Legend | None:
    """For all views of a scene, since one may show only cars. None if they can be read in several ways."""
    total = sum(map(len, tables))
    tables = [_abridge(table, total // spool.SAMPLE + 1) for table in tables]
    numbers, counts = np.unique(np.concatenate([table[:, CLASS] for table in tables]), return_counts=True)
    share = dict(zip(numbers.tolist(), (counts / max(counts.sum(), 1)).tolist(), strict=True))
    used = {number for number in share if number != UNKNOWN and not is_own(np.array(number))}
    if any(map(has_regions, tables)):
        return VISDRONE
    if used == {0} or not used <= set(range(COCO_COUNT)):  # a placeholder, or a position in the world
        return NO_CLASSES
    # YOLO's car is our bicycle, and a scene of bicycles and hardly a person is the rarer.
    cars = share.get(2, 0) > 0.5 and share.get(1, 0) < 0.1 and used <= FROM_0.names.keys()
    if 0 not in used and not cars:
        return OURS if used <= set(CLASSES.values()) else NO_CLASSES
    # A model of other classes numbers them without gaps, where COCO has the airplane, train and boat.
    coco = used - {0, 1} and not used & {4, 6, 8} and used & {0, 5, 7}
    people, vehicles = _shape(tables, [0]), _shape(tables, [2, 5, 7])
    return FROM_0 if coco and not (people < UPRIGHT or vehicles > UPRIGHT) else None


def has_regions(table: np.ndarray) -> bool:
    """Whether it is truth in VisDrone's manner: rows with flag 0 and class 0 are regions to ignore."""
    flag, number = table[:, SCORE], table[:, CLASS]
    unflagged = flag == 0
    if unflagged.all() or not (number[unflagged] == 0).any():
        return False
    return bool(np.isin(flag, (-1, 0, 1)).all() and (number[~unflagged] != 0).all())


def legend_beside(path: Path) -> Legend | None:
    for folder in (path, path.parent):
        for name, first in LEGENDS.items():
            if is_legend(folder / name) and folder / name != path:
                with open_text(folder / name) as file:
                    return Legend(dict(enumerate(filter(None, map(str.strip, file)), first)))
    return None


def is_legend(path: Path) -> bool:
    """And not the boxes of a view that happens to be called so."""
    if path.name not in LEGENDS or not path.is_file():
        return False
    with open_text(path) as file:
        words = file.read(1000).replace(",", " ").replace(";", " ").split()
    return bool(words) and sum(bool(NUMBER.fullmatch(word)) for word in words) < len(words) / 2


def read_classes(folder: Path) -> tuple[str, ...]:
    """The names of a model's own classes in the MOT files that mvtrack wrote in `folder`."""
    return tuple(Fields.read(folder / OWN_CLASSES).values) if (folder / OWN_CLASSES).is_file() else ()


def own_names(names: Sequence[str]) -> tuple[str, ...]:
    """One spelling of each that is not a built-in class."""
    own = {label_of(name): name for name in reversed(names) if is_own(np.array(label_of_word(name)))}
    return tuple(sorted(own.values()))


def _abridge(table: np.ndarray, step: int) -> np.ndarray:
    """Every so many rows, and some of each class, as one row of a rare class may tell how all are counted."""

    def choose(rows: np.ndarray) -> np.ndarray:
        rare = np.unique(rows[:, CLASS], return_index=True)[1][: 2 * COCO_COUNT]
        return rows[np.union1d(np.arange(0, len(rows), step), rare)]

    return spool.transform(table, choose) if step > 1 else table


def _shape(tables: Sequence[np.ndarray], numbers: Sequence[int]) -> float:
    """The median height over width of these classes' boxes, and NaN if there are none."""
    rows = np.concatenate([table[np.isin(table[:, CLASS], numbers)] for table in tables])
    width, height = (rows[:, FAR] - rows[:, NEAR]).T
    return float(np.median(height / width)) if len(rows) else float("nan")
