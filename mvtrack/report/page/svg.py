"""The geometry of the page's maps and views, as SVG for the template and as numbers for the scripts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mvtrack import spool
from mvtrack.geometry.camera import Camera
from mvtrack.report.colours import Colour, Colours
from mvtrack.report.ground_map import CAMERA_ICON, GroundMap, aim_arrow, outline_view, show_zones
from mvtrack.tables import Observation, Result
from mvtrack.zones.shapes import Zone

MAP_WIDTH = 1000  # units across a map, and pixels across its picture
DRAWN, PLAYED = 40_000, 300_000  # positions on the page: in the still paths, and in those that are played
FINEST = 0.15  # seconds between two of those
GAP = 1.5  # seconds without a position at which a path breaks
POSES = 500  # of a moving camera


def to_path(lines: Iterable[np.ndarray]) -> str:
    """SVG's form of lines (N, 2)."""
    return "".join("M" + " ".join(map(str, line.round().astype(int).ravel().tolist())) for line in lines)


CAMERA = to_path([1.8 * CAMERA_ICON]) + "z"


def map_height(ground: GroundMap) -> int:
    return round(MAP_WIDTH / ground.aspect)


def grid_lines(ground: GroundMap, axis: int) -> list[tuple[str, float]]:
    """The metres of each line across an axis, and where it lies."""
    first, last = np.ceil(np.array([ground.low[axis], ground.high[axis]]) / ground.grid)
    metres = np.arange(first, last) * ground.grid + 0.0
    places = ground.to_pixels(np.column_stack([metres, metres]), MAP_WIDTH)[:, axis].round(1)
    return [(f"{value:.10g}", place) for value, place in zip(metres, places.tolist(), strict=True)]


def footprint(ground: GroundMap, camera: Camera) -> str:
    """The ground that a fixed camera sees, or the path of a moving one."""
    line = camera.centre[:: len(camera.centre) // POSES + 1, :2] if camera.moves else outline_view(camera)
    return to_path([ground.to_pixels(line, MAP_WIDTH)]) + "z" * (not camera.moves)


def camera_poses(ground: GroundMap, camera: Camera, frames: np.ndarray) -> list[list[float]]:
    """At each frame: x, y, and the heading in degrees clockwise."""
    place, ahead = (np.atleast_2d(part) for part in ground.place(camera, frames))
    heading = -np.degrees(np.unwrap(np.arctan2(ahead[:, 1], ahead[:, 0])))
    return np.column_stack([ground.to_pixels(place, MAP_WIDTH), heading]).round(1).tolist()


def map_zones(result: Result, ground: GroundMap) -> Iterator[tuple[int, Zone, str, list[float]]]:
    outlines = [
        (zone, [ground.to_pixels(line, MAP_WIDTH) for line in zone.outlines]) for zone in ground.zones
    ]
    return _zone_paths(result, outlines, MAP_WIDTH)


def view_zones(result: Result, view: Observation) -> Iterator[tuple[int, Zone, str, list[float]]]:
    return _zone_paths(result, show_zones(result, view), view.size[0])


def _zone_paths(
    result: Result, outlines: Iterable[tuple[Zone, list[np.ndarray]]], width: int
) -> Iterator[tuple[int, Zone, str, list[float]]]:
    """Each zone with its number, its SVG path, and where its name goes."""
    numbers = {id(zone): number for number, zone in enumerate(result.counts.zones)}
    for zone, lines in outlines:
        arrow = aim_arrow(lines[0], width / 30) if zone.is_line else []
        place = lines[0][lines[0][:, 1].argmin()] if zone.is_line else np.vstack(lines).mean(axis=0)
        yield numbers[id(zone)], zone, to_path([*lines, *arrow]), place.round().clip(width / 30).tolist()


def still_paths(ground: GroundMap, ids: np.ndarray, colours: Colours) -> dict[Colour, str]:
    """The paths of these identities on a map, by their colour."""
    lines = defaultdict(list)
    for identity, _, points in _sample(ground, ids, DRAWN):
        lines[colours(identity)].append(points)
    return {colour: to_path(own) for colour, own in lines.items()}


def sample_paths(maps: Sequence[GroundMap], ids: np.ndarray) -> list[list]:
    """Each unbroken path: its ID, its map, and the steps of its hundredths of a second, half x and half y."""
    return [
        [
            identity,
            number,
            *np.diff((np.column_stack([50 * t, xy]) * 2).round().astype(int), axis=0, prepend=0).T.tolist(),
        ]
        for number, ground in enumerate(maps)
        for identity, t, xy in _sample(ground, ids, PLAYED // len(maps))
    ]


def describe_map(ground: GroundMap, result: Result) -> dict[str, object]:
    """What turns a click into metres, and the times and poses of each moving camera in turn."""
    moving = []
    for view in result.views:
        if (camera := ground.cameras.get(view.name)) and camera.moves:
            frames = view.first + np.unique(np.linspace(0, len(view.times) - 1, POSES).astype(int))
            poses = np.transpose(camera_poses(ground, camera, frames)).tolist()
            moving.append([view.name, view.time_of(frames).round(2).tolist(), *poses])
    corner, scale = [ground.low[0], ground.high[1]], ground.sides[0] / MAP_WIDTH
    group = None if result.rig.is_surveyed(ground.group) else ground.group  # which zones drawn here name
    return {"group": group, "corner": corner, "scale": scale, "moving": moving}


def _sample(ground: GroundMap, ids: np.ndarray, most: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """The ID, seconds and map points of each unbroken path of `ids`, thinned to about `most` points."""
    ends, count = ground.paths[[0, -1]], sum(np.isin(own, ids).sum() for own in spool.blocks(ground.paths.id))
    step = np.ptp(ends.seconds) / max(np.ptp(ends.frame), 1)
    stride = max(count // most + 1, int(FINEST / step) if step else 1)
    for paths in spool.blocks(ground.paths):
        rows = np.flatnonzero(np.isin(paths.id, ids))
        rows = rows[np.argsort(paths.id[rows], kind="stable")]
        own, seconds = paths.id[rows], paths.seconds[rows]
        opens = (np.diff(own, prepend=-1) != 0) | (np.diff(seconds, prepend=0) > max(GAP, 2.5 * step))
        kept = opens | np.roll(opens, -1) | (paths.frame[rows] % stride == 0)
        starts, points = np.flatnonzero(opens[kept]), ground.to_pixels(paths.xy[rows[kept]], MAP_WIDTH)
        parts = (np.split(column, starts)[1:] for column in (seconds[kept], points))
        yield from zip(own[opens].tolist(), *parts, strict=True)
