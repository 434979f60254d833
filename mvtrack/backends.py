"""The swappable backends. Each is one file, named in one table, and imported only when it is chosen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol

from mvtrack.errors import InputError
from mvtrack.progress import Progress
from mvtrack.settings import Linking

if TYPE_CHECKING:  # `--help` lists the backends, and does not wait for numpy
    import numpy as np

    from mvtrack.tables import Association, Observation


class Tracker(Protocol):
    def __call__(self, view: Observation) -> np.ndarray:
        """A tracklet number for each of the view's boxes, or NO_ID for a box that joins none."""


class Associator(Protocol):
    def __call__(self, views: Sequence[Observation], settings: Linking, progress: Progress) -> Association:
        """Evidence on which tracklets of different views are one target."""


TRACKERS: dict[str, Tracker | str] = {
    "motion": "mvtrack.track.motion:track",
    "crossmot": "mvtrack.track.deepsort:track",
}
GEOMETRY = "geometry"  # is given the views' `Calibration`; all the others compare the views without cameras
ASSOCIATORS: dict[str, Associator | str] = {
    GEOMETRY: "mvtrack.associate.geometry:associate",
    "graph": "mvtrack.associate.graph:associate",
    "appearance": "mvtrack.associate.crossmot:associate",
    "crossmot": "mvtrack.associate.crossmot:associate_fixed",
}


def backend(table: Mapping[str, Any], name: str) -> Any:
    if name not in table:
        raise InputError(f"there is no backend '{name}': choose from {', '.join(table)}")
    return resolve_name(table[name]) if isinstance(table[name], str) else table[name]
