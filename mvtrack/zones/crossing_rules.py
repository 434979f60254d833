"""Follows targets past one line, or through one area.

Positions jitter, and people dither. So a target must get clear of a line before it can cross again, and
clear of an area before its next visit. The times are still those at which its path meets the edge.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely

from mvtrack.zones.events import BACKWARD, FORWARD, Crossing, Visit
from mvtrack.zones.shapes import Zone

CLEAR = 0.5  # metres from a zone at which a target is clear of it
CLEAR_IN_VIEW = 0.3  # the same in box heights
# `margin` is the distance from a zone at which the target is clear of it.
POSITION = np.dtype([("id", int), ("label", int), ("seconds", float), ("xy", float, 2), ("margin", float)])

Passes = dict[int, list[tuple[float, int]]]
"""By row, when the path that leads to it meets the edge: 1 inwards or forward, and -1 the other way."""


@dataclass
class Presence:
    id: int
    label: int
    first: float | None = None  # when it first met the edge, since it was last clear
    last: float = 0.0  # when it last did
    net: int = 0  # the sum of those passes
    was_clear: bool = False


class Watch(ABC):
    """Whole tables are measured at once, and only the rows at which something changes are taken in turn."""

    def __init__(self, zone: Zone, patience: float) -> None:
        self.zone, self.patience = zone, patience
        self.latest = np.empty(0, POSITION)  # of each target that may yet go on
        self.targets: dict[int, Presence] = {}

    def update(self, now: float, new: np.ndarray) -> Iterator[Visit | Crossing]:
        """`new` is a table of POSITION, sorted by id and then by time."""
        places = new["id"].searchsorted(self.latest["id"])
        rows = np.insert(new, places, self.latest) if len(self.latest) else new
        fresh = np.insert(np.ones(len(new), bool), places, False)
        seconds, has_next = rows["seconds"], np.diff(rows["id"], append=-1) == 0
        goes_on = has_next & (np.diff(seconds, append=np.inf) <= self.patience)
        waits = ~has_next & (now - seconds <= self.patience)
        joined, ends = np.roll(goes_on, 1), ~goes_on & ~waits
        passes, clear = self.measure(rows, joined, fresh)
        changes = fresh & (~joined | (clear != np.roll(clear, 1))) | ends
        for row in sorted({*passes, *np.flatnonzero(changes).tolist()}):
            identity = int(rows["id"][row])
            target = self.targets.setdefault(identity, Presence(identity, 0))
            target.label = int(rows["label"][row])
            for time, sign in sorted(passes.get(row, ())):
                yield from self.meet(target, time, sign)
                target.last, target.net = time, target.net + sign
            target.was_clear |= bool(clear[row])
            if clear[row] or ends[row]:
                yield from self.settle(target, float(seconds[row]))
                target.first, target.net = None, 0
            if ends[row]:
                del self.targets[identity]
        self.latest = rows[waits]

    def merge(self, kept: int, gone: int) -> None:
        if gone in self.targets and kept not in self.targets:
            self.targets[kept] = self.targets.pop(gone)
            self.targets[kept].id = self.latest["id"][self.latest["id"] == gone] = kept
            self.latest = self.latest[np.argsort(self.latest["id"])]

    def near(self, rows: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """Which of the `asked` rows are within their margin of the zone."""
        xy, margin, bounds = rows["xy"], rows["margin"][:, None], np.array(self.zone.shape.bounds)
        near = asked & ((xy >= bounds[:2] - margin) & (xy <= bounds[2:] + margin)).all(axis=1)
        near[near] = shapely.dwithin(self.zone.shape, shapely.points(xy[near]), rows["margin"][near])
        return near

    @abstractmethod
    def measure(self, rows: np.ndarray, joined: np.ndarray, fresh: np.ndarray) -> tuple[Passes, np.ndarray]:
        """The passes, and which rows are clear. A `joined` row carries on the path of the row before."""

    def meet(self, target: Presence, seconds: float, sign: int) -> Iterator[Visit | Crossing]:
        yield from ()

    @abstractmethod
    def settle(self, target: Presence, seconds: float) -> Iterator[Visit | Crossing]:
        """What the passes come to, now that the target is clear or gone."""


class LineWatch(Watch):
    def measure(self, rows: np.ndarray, joined: np.ndarray, fresh: np.ndarray) -> tuple[Passes, np.ndarray]:
        xy, seconds, passes = rows["xy"], rows["seconds"], defaultdict(list)
        before, bounds = np.roll(xy, 1, axis=0), np.array(self.zone.shape.bounds)
        reaches = (np.maximum(before, xy) >= bounds[:2]) & (np.minimum(before, xy) <= bounds[2:])
        steps = np.flatnonzero(joined & reaches.all(axis=1))
        start, stop = before[steps], xy[steps]
        forward = 1 if self.zone.view is None else -1  # y runs down a picture
        for a, b in (pair for line in self.zone.outlines for pair in pairwise(line) if len(steps)):
            # A point on a line counts as right of it, so touching it or a corner is never half a crossing.
            was, now = _left_of(a, b, start), _left_of(a, b, stop)
            within = (_left_of(start, stop, a) > 0) != (_left_of(start, stop, b) > 0)
            for k in np.flatnonzero(((was > 0) != (now > 0)) & within).tolist():
                time = _between(seconds, steps[k], was[k] / (was[k] - now[k]))
                passes[int(steps[k])].append((time, forward if was[k] > 0 else -forward))
        return passes, ~self.near(rows, np.ones(len(rows), bool))

    def settle(self, target: Presence, seconds: float) -> Iterator[Crossing]:
        if target.net and target.was_clear:
            direction = FORWARD if target.net > 0 else BACKWARD
            yield Crossing(self.zone.name, target.id, target.label, target.last, direction)


class AreaWatch(Watch):
    def measure(self, rows: np.ndarray, joined: np.ndarray, fresh: np.ndarray) -> tuple[Passes, np.ndarray]:
        xy, seconds = rows["xy"], rows["seconds"]
        inside = self.zone.contains(xy)
        passes = {
            row: [(float(seconds[row]), 1)] for row in np.flatnonzero(inside & fresh & ~joined).tolist()
        }
        if len(steps := np.flatnonzero(joined & (inside != np.roll(inside, 1)))):
            was, now = shapely.distance(self.zone.shape.boundary, shapely.points(xy[[steps - 1, steps]]))
            for row, share in zip(steps.tolist(), was / np.maximum(was + now, 1e-12), strict=True):
                passes[row] = [(_between(seconds, row, share), 1 if inside[row] else -1)]
        return passes, ~inside & ~self.near(rows, ~inside)

    def meet(self, target: Presence, seconds: float, sign: int) -> Iterator[Visit]:
        if sign > 0 and (target.first is None or seconds - target.last > self.patience):
            yield from self.settle(target, seconds)
            target.first = seconds
            yield Visit(self.zone.name, target.id, target.label, seconds)

    def settle(self, target: Presence, seconds: float) -> Iterator[Visit]:
        if target.first is not None:
            left = seconds if target.net else target.last
            yield Visit(self.zone.name, target.id, target.label, target.first, left)


def _left_of(start: np.ndarray, stop: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Positive where a point lies left of the line from `start` to `stop`, in proportion to its distance."""
    along, off = stop - start, point - start
    return along[..., 0] * off[..., 1] - along[..., 1] * off[..., 0]


def _between(seconds: np.ndarray, row: int, share: float) -> float:
    return float(seconds[row - 1] + share * (seconds[row] - seconds[row - 1]))
