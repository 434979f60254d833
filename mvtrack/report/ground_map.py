"""The part of the ground that a map shows, for each group of views."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import shapely

from mvtrack import spool
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.paths import GroundPaths
from mvtrack.tables import Observation, Result
from mvtrack.zones.shapes import Zone

STRAYS = 0.005  # the share of positions on each side that may lie off the map
MARGIN = 0.07  # of a map's longer side
SMALLEST = 4.0  # metres along a side
REACH = 0.25  # of the paths' extent: cameras and zones farther off do not widen the map
WIDEST = 2.2  # the ratio of a map's sides
PIECES = 200  # into which a zone's outline is cut, to follow a lens
# A camera that looks along x, in pixels.
CAMERA_ICON = np.array([[-9, -5], [3, -5], [3, -2], [10, -6], [10, 6], [3, 2], [3, 5], [-9, 5]])
FAR = 5_000.0  # metres to which a camera's view is drawn


@dataclass(frozen=True)
class GroundMap:
    """Seen from above, with x to the right and y up."""

    group: int
    low: np.ndarray  # the least x and y, in metres
    high: np.ndarray
    cameras: Mapping[str, Camera]
    paths: GroundPaths
    zones: Sequence[Zone]

    @classmethod
    def of_all(cls, result: Result) -> list[Self]:
        """One for each group in which anything has a position."""
        maps, rig = [], result.rig
        for group in spool.distinct(result.ground.group).tolist():
            paths = _in_group(result.ground, group)
            cameras = {name: rig.cameras[name] for name in rig.views_of(group) if name in result.tracks}
            zones = [zone for zone in result.counts.zones if group in zone.groups(rig)]
            low, high = np.quantile(spool.sample(paths.xy, 100_000), [STRAYS, 1 - STRAYS], axis=0)
            marks = np.vstack([low, high, *(c.centre[:, :2] for c in cameras.values())])
            marks = np.vstack([marks, *(outline for zone in zones for outline in zone.outlines)])
            reach = REACH * max(*(high - low), SMALLEST)
            marks = marks[((marks >= low - reach) & (marks <= high + reach)).all(axis=1)]
            middle, sides = (marks.min(axis=0) + marks.max(axis=0)) / 2, np.ptp(marks, axis=0)
            sides = np.maximum(sides + 2 * MARGIN * sides.max(), max(SMALLEST, sides.max() / WIDEST))
            maps.append(cls(group, middle - sides / 2, middle + sides / 2, cameras, paths, zones))
        return maps

    @property
    def sides(self) -> np.ndarray:
        return self.high - self.low

    @property
    def aspect(self) -> float:
        return float(self.sides[0] / self.sides[1])

    @property
    def grid(self) -> float:
        """A round number of metres, of which five to twelve span the map."""
        steps = 10 ** np.floor(np.log10(self.sides.max() / 12)) * np.array([1, 2, 5, 10])
        return float(steps[steps >= self.sides.max() / 12][0])

    def widened(self, aspect: float) -> Self:
        """The same map with more ground around it, so that it has this shape."""
        more = (np.maximum(self.sides, self.sides[::-1] * [aspect, 1 / aspect]) - self.sides) / 2
        return replace(self, low=self.low - more, high=self.high + more)

    def to_pixels(self, xy: np.ndarray, width: float) -> np.ndarray:
        """Where positions lie in a picture of the map."""
        return (xy - [self.low[0], self.high[1]]) * np.array([1, -1]) * width / self.sides[0]

    def to_metres(self, pixels: np.ndarray, width: float) -> np.ndarray:
        return pixels * np.array([1, -1]) * self.sides[0] / width + [self.low[0], self.high[1]]

    def place(self, camera: Camera, frames: np.ndarray | int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Where a camera is, or the nearest place on the map's edge, and the direction in which it looks."""
        rotation, centre = camera.pose(frames)
        ahead = (
            rotation[..., 2, :2] - rotation[..., 1, :2]
        )  # for one that looks straight down, up the picture
        inset = self.sides.max() * MARGIN / 3
        unit = ahead / np.maximum(np.linalg.norm(ahead, axis=-1, keepdims=True), 1e-9)
        return centre[..., :2].clip(self.low + inset, self.high - inset), unit


def _in_group(paths: GroundPaths, group: int) -> GroundPaths:
    return spool.select(paths, lambda block: block.group == group)


def outline_view(camera: Camera, frame: int | None = None) -> np.ndarray:
    """The ground that a camera shows, as a polygon in metres."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * camera.size
    border = np.linspace(corners[:-1], corners[1:], 12, endpoint=False, axis=1).reshape(-1, 2)
    rays, centre = camera.rays(border, frame), camera.pose(frame)[1]
    level = np.linalg.norm(rays[:, :2], axis=1)
    return (
        centre[:2]
        + rays[:, :2] * (centre[2] / np.maximum(-rays[:, 2], level * abs(centre[2]) / FAR))[:, None]
    )


def show_zones(result: Result, view: Observation) -> list[tuple[Zone, list[np.ndarray]]]:
    """The zones in a view with their outlines in its pixels: its own, and for a fixed camera the ground's."""
    shown, camera = [], result.rig.cameras.get(view.name)
    for zone in result.counts.zones:
        if zone.view == view.name:
            shown.append((zone, zone.outlines))
        elif camera and not camera.moves and result.rig.groups[view.name] in zone.groups(result.rig):
            shown.append((zone, [part for line in zone.outlines for part in _project_outline(line, camera)]))
    return [(zone, lines) for zone, lines in shown if lines]


def _project_outline(outline: np.ndarray, camera: Camera) -> Iterator[np.ndarray]:
    """The parts of a line on the ground that lie in the picture, as the lens bends them."""
    line = shapely.LineString(outline)
    points = np.insert(shapely.get_coordinates(line.segmentize(line.length / PIECES)), 2, 0, axis=1)
    within = camera.shows(points)
    for part in np.split(np.arange(len(points)), np.flatnonzero(np.diff(within)) + 1):
        if within[part[0]] and len(part) > 1:
            yield shapely.get_coordinates(shapely.LineString(camera.project(points[part])[0]).simplify(0.5))


def aim_arrow(line: np.ndarray, length: float) -> list[np.ndarray]:
    """The shaft and the head of an arrow that points forward from the middle of a line in a picture."""
    start, stop = line[(len(line) - 2) // 2 :][:2]
    x, y = (stop - start) * length / max(np.linalg.norm(stop - start), 1e-9)
    points = (start + stop) / 2 + np.array([[0, 0], [1, 0], [0.7, 0.25], [0.7, -0.25]]) @ [[-y, x], [x, y]]
    return [points[:2], points[[2, 1, 3]]]
