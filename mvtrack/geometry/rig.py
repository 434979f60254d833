"""All views' cameras, and how far to trust them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mvtrack.geometry.camera import Camera

if TYPE_CHECKING:
    from mvtrack.geometry.pair_map import PairMap


@dataclass(frozen=True)
class Scale:
    """Where a group's metres come from."""

    source: str  # "people", "vehicles", "points", or "rig" for a survey
    error: float = 0.0  # one standard deviation, as a share of any length


@dataclass(frozen=True)
class Rig:
    """Views of one group share a frame of reference. Groups count from 1."""

    cameras: Mapping[str, Camera] = field(default_factory=dict)  # of the views whose ground is known
    groups: Mapping[str, int] = field(default_factory=dict)  # by view, for those with a camera
    scales: Mapping[int, Scale] = field(default_factory=dict)  # by group
    errors: Mapping[str, float] = field(default_factory=dict)  # by view: its median misfit, in box heights
    notes: Mapping[str, str] = field(default_factory=dict)  # by view: why it has no camera, or a new one
    # From one linked view to another, where they share no fixed ground. They are not saved.
    maps: Mapping[tuple[str, str], "PairMap"] = field(default_factory=dict)

    def views_of(self, group: int) -> list[str]:
        return [name for name, own in self.groups.items() if own == group]

    def shares_fixed_ground(self, first: str, second: str) -> bool:
        """A moving camera's poses are too coarse to place a box in another view, so its pairs have `maps`."""
        return self.groups.get(first, -1) == self.groups.get(second) and not (
            self.cameras[first].moves or self.cameras[second].moves
        )

    def is_surveyed(self, group: int) -> bool:
        """Whether the group's frame of reference is the user's, and not one that a run chose."""
        return self.scales[group].source in ("rig", "points")
