"""Areas and lines, on the ground or in a view's pixels, and the boxes that they leave out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from mvtrack.boxes import Boxes, centres
from mvtrack.classes import kind
from mvtrack.geometry.rig import Rig

KEEP, IGNORE = "keep", "ignore"
VEHICLE_MIDDLE = 0.75  # metres above the ground


@dataclass(frozen=True)
class Zone:
    name: str
    shape: shapely.Geometry  # one or more polygons, or lines
    role: str = ""  # KEEP, IGNORE, or none for a zone that counts
    view: str | None = None  # in whose pixels it is drawn; None for the ground, in metres
    group: int | None = None  # on whose ground it lies, if the file says

    @property
    def is_line(self) -> bool:
        return bool(shapely.get_dimensions(self.shape) == 1)

    @property
    def outlines(self) -> list[np.ndarray]:
        """The points (N, 2) of each line, or of each ring of an area."""
        lines = self.shape if self.is_line else self.shape.boundary
        return [shapely.get_coordinates(part) for part in shapely.get_parts(lines)]

    def contains(self, xy: np.ndarray) -> np.ndarray:
        return shapely.intersects_xy(self.shape, xy)

    def groups(self, rig: Rig) -> list[int]:
        """The groups on whose ground it lies: by default those on the user's plan, or else the first."""
        if self.view is not None:
            return []
        known = sorted(set(rig.groups.values()))
        if self.group is not None:
            return [group for group in known if group == self.group]
        return [group for group in known if rig.is_surveyed(group)] or known[:1]


def allowed(zones: Sequence[Zone], view: str, size: tuple[int, int], boxes: Boxes, rig: Rig) -> np.ndarray:
    """Which of a view's boxes the `keep` and `ignore` areas let through.

    Areas on the ground apply only if the rig has the view's camera.
    """
    areas = [zone for zone in zones if zone.role]
    passes = np.ones(len(boxes), bool)
    if drawn := [zone for zone in areas if zone.view == view]:
        passes &= lets_through(drawn, anchors(boxes).clip(0, size))
    if laid := [zone for zone in areas if rig.groups.get(view) in zone.groups(rig)]:
        height = VEHICLE_MIDDLE * (kind(boxes.label) < 0)
        passes &= lets_through(laid, rig.cameras[view].to_ground(anchors(boxes), boxes.frame, height))
    return passes


def anchors(boxes: Boxes) -> np.ndarray:
    """The pixel that stands for each box: a vehicle's centre, or else the feet."""
    points = centres(boxes.xyxy)
    points[:, 1] = np.where(kind(boxes.label) < 0, points[:, 1], boxes.xyxy[:, 3])
    return points


def lets_through(areas: Sequence[Zone], xy: np.ndarray) -> np.ndarray:
    """Which points lie in a `keep` area, if there are any, and in no `ignore` area."""
    inside = {
        KEEP: np.full(len(xy), all(area.role != KEEP for area in areas)),
        IGNORE: np.zeros(len(xy), bool),
    }
    for area in areas:
        inside[area.role] |= area.contains(xy)
    return inside[KEEP] & ~inside[IGNORE]
