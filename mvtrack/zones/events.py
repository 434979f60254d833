"""What is counted: visits to areas and crossings of lines."""

from collections.abc import Sequence
from dataclasses import dataclass

from mvtrack.zones.shapes import Zone

FORWARD, BACKWARD = "forward", "backward"


@dataclass(frozen=True)
class Visit:
    zone: str
    id: int
    label: int  # see `mvtrack.classes`
    entered: float  # seconds on the clock that all views share
    left: float | None = None  # None while it lasts

    @property
    def seconds(self) -> float:
        return 0.0 if self.left is None else self.left - self.entered


@dataclass(frozen=True)
class Crossing:
    zone: str
    id: int
    label: int
    seconds: float
    direction: str  # FORWARD is towards the right of someone who walks the line from its first point


@dataclass(frozen=True)
class Counts:
    """A run's zones, and what happened in them in order of time."""

    zones: Sequence[Zone] = ()
    visits: Sequence[Visit] = ()
    crossings: Sequence[Crossing] = ()
