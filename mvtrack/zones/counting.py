"""Counts visits and crossings from positions that come a step at a time, or all at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import TYPE_CHECKING

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes, sizes
from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.rig import Rig
from mvtrack.zones.crossing_rules import CLEAR, CLEAR_IN_VIEW, POSITION, AreaWatch, LineWatch
from mvtrack.zones.events import Counts, Crossing, Visit
from mvtrack.zones.shapes import Zone, anchors

if TYPE_CHECKING:
    from mvtrack.tables import Observation

PATIENCE = 5.0  # seconds without a target after which its path is not joined up


def count_zones(zones: Sequence[Zone], views: Sequence[Observation], ground: GroundPaths, rig: Rig) -> Counts:
    """All visits and crossings of finished tracks."""
    slowest = max((np.ptp(view.times) / max(len(view.times) - 1, 1) for view in views), default=0)
    counter = ZoneCounter(zones, max(PATIENCE, 2.5 * slowest))
    drawn, events = [view for view in views if view.name in counter.views], []
    for start, stop in pairwise([-np.inf, *_pauses(drawn, ground), np.inf]) if counter.watches else ():
        paths = spool.load(ground[slice(*ground.seconds.searchsorted([start, stop]))])
        # As ground.csv has them, so that a run that is read back counts exactly the same.
        paths = replace(paths, seconds=paths.seconds.round(4), xy=paths.xy.round(3))
        tracks = {}
        for view in drawn:
            first, after = view.first + view.times.searchsorted([start, stop])
            boxes = spool.load(view.boxes[view.boxes.rows(first, after - 1)])
            tracks[view.name] = boxes, view.time_of(boxes.frame)
        events += [e for e in counter.update(stop, paths, rig, tracks) if getattr(e, "left", 0) is not None]
    visits = [event for event in events if isinstance(event, Visit)]
    crossings = [event for event in events if isinstance(event, Crossing)]
    return Counts(
        zones,
        sorted(visits, key=lambda visit: (visit.entered, visit.id)),
        sorted(crossings, key=lambda crossing: (crossing.seconds, crossing.id)),
    )


def _pauses(views: Sequence[Observation], ground: GroundPaths) -> list[float]:
    """Increasing times, between two of which no table has more than a block of rows."""
    times = [float(seconds[0]) for seconds in islice(spool.blocks(ground.seconds), 1, None)]
    for view in views:
        times += [float(view.time_of(frame[0])) for frame in islice(spool.blocks(view.boxes.frame), 1, None)]
    return sorted(times)


class ZoneCounter:
    def __init__(self, zones: Sequence[Zone], patience: float = PATIENCE) -> None:
        self.watches = [(LineWatch if z.is_line else AreaWatch)(z, patience) for z in zones if not z.role]
        self.views = {watch.zone.view for watch in self.watches}

    def update(
        self,
        now: float,
        ground: GroundPaths,
        rig: Rig,
        tracks: Mapping[str, tuple[Boxes, np.ndarray | float]],
    ) -> list[Visit | Crossing]:
        """Takes the positions since the last call: on the ground, and by view its boxes and their seconds.

        Returns what has become certain. A visit comes twice: without `left` when it begins, and whole when it
        has ended. An infinite `now` ends all.
        """
        events: list[Visit | Crossing] = []
        tables: dict[str | tuple[int, ...], np.ndarray] = {}
        for watch in self.watches:
            view = watch.zone.view
            if (place := view or tuple(watch.zone.groups(rig))) not in tables:
                if view is not None and view in tracks:
                    boxes, seconds = tracks[view]
                    margin = CLEAR_IN_VIEW * sizes(boxes.xyxy)[:, 1]
                    tables[place] = _positions(boxes.id, boxes.label, seconds, anchors(boxes), margin)
                else:
                    own = ground[np.isin(ground.group, watch.zone.groups(rig))]
                    tables[place] = _positions(own.id, own.label, own.seconds, own.xy, CLEAR)
            events += watch.update(now, tables[place])
        return events

    def merge(self, kept: int, gone: int) -> None:
        """Lets the identity `kept` carry on from where `gone` is, unless it is being followed itself."""
        for watch in self.watches:
            watch.merge(kept, gone)


def _positions(*columns: np.ndarray | float) -> np.ndarray:
    """A table of POSITION from its columns in order of time, sorted by id."""
    table = np.empty(np.size(columns[0]), POSITION)
    for name, column in zip(POSITION.names or (), columns, strict=True):
        table[name] = column
    return table[np.argsort(table["id"], kind="stable")]
