"""The rig while it is being put together: groups of views, each with one ground and one clock."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from mvtrack.geometry.camera import Camera
from mvtrack.geometry.rig import Rig, Scale

RANK = ("vehicles", "people", "rig", "points")  # of two frames of reference, the later is kept


@dataclass
class Layout:
    """Views are known by their places in the run. A group has the number of one of its views."""

    group: np.ndarray
    delays: np.ndarray  # seconds to add to each view's times
    cameras: dict[int, Camera] = field(default_factory=dict)
    scales: dict[int, Scale] = field(default_factory=dict)  # by group
    given: set[int] = field(default_factory=set)  # views whose cameras are the user's, and stay as they are
    points: dict[int, np.ndarray] = field(default_factory=dict)
    errors: dict[int, float] = field(default_factory=dict)
    notes: dict[int, str] = field(default_factory=dict)

    @classmethod
    def apart(cls, count: int) -> "Layout":
        return cls(np.arange(count), np.zeros(count))

    @classmethod
    def of(cls, rig: Rig, names: Sequence[str], given: Collection[str]) -> "Layout":
        """The inverse of `to_rig`. The `given` views' cameras are the user's, unless they have a note."""
        layout, leaders = cls.apart(len(names)), dict[int, int]()
        for view, name in enumerate(names):
            if name in rig.cameras:
                layout.group[view] = leaders.setdefault(rig.groups[name], view)
                layout.place(view, rig.cameras[name], rig.scales[rig.groups[name]])
        layout.given = {
            view for view in layout.cameras if names[view] in given and names[view] not in rig.notes
        }
        layout.errors = {names.index(name): error for name, error in rig.errors.items()}
        layout.notes = {names.index(name): note for name, note in rig.notes.items()}
        return layout

    def members(self, view: int) -> list[int]:
        return np.flatnonzero(self.group == self.group[view]).tolist()

    def groups(self) -> list[list[int]]:
        """The views that have cameras, by group."""
        found = [
            [v for v in self.members(first) if v in self.cameras] for first in np.unique(self.group, True)[1]
        ]
        return sorted(filter(None, found))

    def is_fixed(self, view: int) -> bool:
        """Whether the frame of reference of a view's group is the user's."""
        return any(member in self.given or member in self.points for member in self.members(view))

    def place(self, view: int, camera: Camera, scale: Scale) -> None:
        self.cameras[view], self.scales[self.group[view]] = camera, scale

    def move(self, views: Collection[int], turn: complex, shift: complex = 0j) -> None:
        """Takes each place `z` on these views' ground to `turn * z + shift`."""
        for view in self.cameras.keys() & views:
            self.cameras[view] = self.cameras[view].move(turn, shift)

    def join(
        self, first: int, second: int, turn: complex = 1, shift: complex = 0j, offset: float = 0.0
    ) -> None:
        """The first view's `z` is the second's `turn * z + shift`, and the second began `offset` later."""
        if self._rank(first) > self._rank(second):
            return self.join(second, first, 1 / turn, -shift / turn, -offset)
        moved = self.members(first)
        self.move(moved, complex(turn), complex(shift))
        self.delays[moved] += self.delays[second] - self.delays[first] - offset
        self.group[moved] = self.group[second]

    def release(self, view: int) -> None:
        """Takes a view out of its group, and forgets its camera."""
        others, scale = [v for v in self.members(view) if v != view], self.scales[self.group[view]]
        self.group[others], self.group[view] = min(others, default=view), view
        self.scales[min(others, default=view)] = scale
        self.given.discard(view)
        self.points.pop(view, None)
        del self.cameras[view]

    def forget(self, views: Collection[int], note: str) -> None:
        """Leaves the views without cameras, and says why."""
        self.cameras = {view: camera for view, camera in self.cameras.items() if view not in views}
        self.notes |= dict.fromkeys(views, note)

    def to_rig(self, names: Sequence[str]) -> Rig:
        number = {view: k for k, views in enumerate(self.groups(), 1) for view in views}
        return Rig(
            {names[view]: self.cameras[view] for view in sorted(number)},
            {names[view]: number[view] for view in sorted(number)},
            {k: self.scales[self.group[view]] for view, k in number.items()},
            {names[view]: error for view, error in sorted(self.errors.items()) if view in number},
            {names[view]: note for view, note in sorted(self.notes.items())},
        )

    def _rank(self, view: int) -> tuple[bool, int, int]:
        scale = self.scales.get(self.group[view])
        return self.is_fixed(view), RANK.index(scale.source) if scale else -1, len(self.members(view))
