"""What a live run gives at each step, and its line of JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.geometry.paths import GroundPaths
from mvtrack.zones.events import Crossing, Visit


class Target(NamedTuple):
    id: int
    label: int  # see `mvtrack.classes`
    boxes: dict[str, tuple[float, float, float, float]]  # by view: left, top, width and height
    # Each is None until a view that shows the target has a fixed, calibrated camera.
    x: float | None = None  # metres
    y: float | None = None
    speed: float | None = None  # metres a second
    group: int | None = None  # whose frame of reference x and y are in; see `Rig`


@dataclass(frozen=True)
class Merge:
    """Two IDs have proved to be one target. `gone` is never given again."""

    kept: int
    gone: int


@dataclass(frozen=True)
class Link:
    """The views that share IDs have changed."""

    groups: Sequence[Sequence[str]]


Event = Merge | Link | Crossing | Visit


@dataclass(frozen=True)
class Step:
    number: int  # the first view's frame, counted on while that view is away
    seconds: float
    frames: Mapping[str, int]  # of each running view, the one that `targets` have their boxes in
    targets: Sequence[Target]
    events: Sequence[Event]
    tracks: Mapping[str, Boxes]  # on all frames since the last step, of which a quicker view has several
    class_names: Mapping[int, str]

    def to_json(self) -> str:
        line = {
            "seconds": round(self.seconds, 4),
            "frames": self.frames,
            "targets": [self._describe_target(target) for target in self.targets],
        }
        events = {"events": [self._describe_event(event) for event in self.events]} if self.events else {}
        return json.dumps(line | events)

    def class_of(self, label: int) -> str:
        return self.class_names.get(label, str(label))

    def _describe_target(self, target: Target) -> dict[str, Any]:
        place = {"x": target.x, "y": target.y, "speed": target.speed, "group": target.group}
        return {"id": target.id, "class": self.class_of(target.label), **place, "boxes": target.boxes}

    def _describe_event(self, event: Event) -> dict[str, Any]:
        if isinstance(event, Merge):
            return {"type": "merge", "kept": event.kept, "gone": event.gone}
        if isinstance(event, Link):
            return {"type": "link", "groups": event.groups}
        who = {"id": event.id, "class": self.class_of(event.label)}
        if isinstance(event, Crossing):
            when = {"seconds": round(event.seconds, 3), "direction": event.direction}
            return {"type": "crossing", "line": event.zone, **who, **when}
        span = {"in": round(event.entered, 3)} | ({} if event.left is None else {"out": round(event.left, 3)})
        return {"type": "enter" if event.left is None else "leave", "area": event.zone, **who, **span}


def to_paths(number: int, seconds: float, targets: Sequence[Target]) -> GroundPaths:
    """A step's rows of `ground.csv`."""
    placed = [target for target in targets if target.group is not None]
    ids, label, views, group = (
        np.array([(t.id, t.label, len(t.boxes), t.group) for t in placed], int).reshape(-1, 4).T
    )
    motion = np.array([(t.x, t.y, t.speed) for t in placed], float).reshape(-1, 3)
    frame, times = np.full(len(placed), number), np.full(len(placed), seconds)
    return GroundPaths(frame, times, ids, label, motion[:, :2], motion[:, 2], views, group)
