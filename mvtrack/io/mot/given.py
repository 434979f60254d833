"""The boxes that a user gives a run in place of a detector, read and fitted to the views' frames."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes
from mvtrack.classes import UNKNOWN, label_of
from mvtrack.errors import InputError
from mvtrack.io.datasets.layouts import files_of_views
from mvtrack.io.mot.arrays import BoxesLike, checked_boxes
from mvtrack.io.mot.checked_rows import BOX, FAR
from mvtrack.io.mot.class_numbers import own_names
from mvtrack.io.mot.conventions import ViewRows, read_tables
from mvtrack.io.mot.files import OnDoubt, as_boxes
from mvtrack.io.mot.listing import files_for, mot_files
from mvtrack.io.mot.read_as import option
from mvtrack.io.output.folder import read_record
from mvtrack.io.view_names import check_view_names
from mvtrack.settings import Linking

if TYPE_CHECKING:
    from mvtrack.io.video.view import View

logger = logging.getLogger(__name__)

Supplied = Path | str | Mapping[str, BoxesLike]
"""A folder of MOT files, or each view's boxes."""

OVERHANG = 1.03  # of the frame's side, which all but a few boxes stay within


@dataclass(frozen=True)
class GivenBoxes:
    views: dict[str, Boxes]
    classes: tuple[str, ...]  # the names of those that are not built in

    @classmethod
    def read(
        cls, source: Supplied, videos: Mapping[str, View], linking: Linking, wanted: Sequence[str]
    ) -> Self:
        """The boxes of `videos`, or all of them if there are none. `wanted` names classes."""
        on_doubt: OnDoubt = "refuse" if wanted else "warn"
        if isinstance(source, str | Path):
            files = files_of_views(Path(source), list(videos)) if videos else mot_files(Path(source))
            sizes = {view: videos[view].size if videos else linking.size_of(view) for view in files}
            tables = read_tables(files, linking.read_as, sizes)
            tables |= {view: _as_shown(tables[view], video) for view, video in videos.items()}
            views, names = as_boxes(tables, on_doubt), [n for table in tables.values() for n in table.names]
        else:
            check_view_names(source)
            chosen = files_for(videos or source, source, "the boxes")
            views, names = checked_boxes(chosen, linking.read_as, on_doubt), []
        _check_wanted(views, wanted, names)
        return cls(views, own_names([*names, *wanted]))


def _check_wanted(views: Mapping[str, Boxes], wanted: Sequence[str], names: Sequence[str]) -> None:
    if not wanted:
        return
    labels = {label for boxes in views.values() for label in spool.distinct(boxes.label).tolist()}
    for name in own_names(wanted):
        if label_of(name) not in labels | set(map(label_of, names)):
            raise InputError(f"--classes: the boxes have no class '{name}'")
    if labels == {UNKNOWN}:
        logger.warning(
            "--classes keeps all boxes, as none has a known class; "
            "if column 8 has classes, name them, as in --read-as 0:person,1:forklift"
        )


def _as_shown(table: ViewRows, video: View) -> ViewRows:
    """Most tools read a video's pixels as they are stored, and ignore that they are not square."""
    stored, size = video.footage.stored_size, video.size
    if stored == size or table.scaled or not len(table.values):
        return table
    record = read_record(table.path.parent) or read_record(table.path.parent.parent) or {}
    tracked = [tuple(view["size"]) for view in record.get("views", ()) if view["name"] == video.name]
    far = np.quantile(spool.sample(table.values[:, FAR]), 0.99, axis=0)
    if size in tracked or (far > OVERHANG * np.array(stored)).any():
        return table
    if not tracked:
        shown = "{}x{}".format(*size)
        logger.warning(
            f"{video.path} is stored as {stored[0]}x{stored[1]} and shown as {shown}, so its boxes are "
            f"stretched too; if they already are, give {option(table.path, f'{shown}:{shown}')}"
        )
    factors = np.ones(table.values.shape[1])
    factors[BOX] = np.tile(np.divide(size, stored), 2)
    return replace(table, values=spool.transform(table.values, factors.__mul__))
