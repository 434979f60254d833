"""The `--zones` file: GeoJSON, in metres on the ground or in a view's pixels."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import mapping, shape

from mvtrack.errors import InputError
from mvtrack.io.json_fields import Fields
from mvtrack.zones.shapes import IGNORE, KEEP, Zone

MAX_ZONES = 1_000
MAX_LINE_POINTS = 1_000
MAX_COORDINATE = 1e8  # metres or pixels; national grids stay well below it
SHAPES = ("Polygon", "MultiPolygon", "LineString", "MultiLineString")
PROPERTIES = ("name", "role", "view", "group")


def read_zones(path: Path | str | None, views: Collection[str] | None = None) -> tuple[Zone, ...]:
    """The zones of a file, or none without one. With `views`, a zone in any other view is refused."""
    if path is None:
        return ()
    record = Fields.read(Path(path)).values
    try:
        zones = from_geojson(record)
    except ValueError as error:
        raise InputError(f"--zones {path}: {error}") from None
    for zone in zones:
        if views is not None and zone.view not in (None, *views):
            raise InputError(f"--zones {path}: there is no view '{zone.view}'; there are {', '.join(views)}")
    return zones


def from_geojson(record: Mapping[str, Any]) -> tuple[Zone, ...]:
    """From a FeatureCollection or one Feature. Raises ValueError with the cause."""
    features = [record] if "geometry" in record else record.get("features")
    if not isinstance(features, list):
        raise ValueError('it has no "features": give a GeoJSON FeatureCollection')
    if len(features) > MAX_ZONES:
        raise ValueError(f"it has {len(features):,} features, and the limit is {MAX_ZONES:,}")
    zones = []
    for number, feature in enumerate(features, 1):
        try:
            zones.append(_zone(feature))
        except ValueError as error:
            raise ValueError(f"feature {number} {error}") from None
    for name, count in Counter(zone.name for zone in zones if not zone.role).items():
        if count > 1:
            raise ValueError(f"{count} features are named '{name}': give each its own name")
    return tuple(zones)


def to_geojson(zones: Sequence[Zone]) -> dict[str, Any]:
    features = [
        {
            "type": "Feature",
            "properties": {key: getattr(zone, key) for key in PROPERTIES if getattr(zone, key)},
            "geometry": mapping(zone.shape),
        }
        for zone in zones
    ]
    return {"type": "FeatureCollection", "features": features}


def _zone(feature: Any) -> Zone:
    if not isinstance(feature, dict) or not isinstance(properties := feature.get("properties") or {}, dict):
        raise ValueError("is not a GeoJSON Feature")
    # A GIS writes every column for every feature, with null where it is not filled in.
    given = {_tidy(key).lower(): _tidy(value) for key, value in properties.items() if value is not None}
    name, role, view, group = (given.get(key, "") for key in PROPERTIES)
    if role.lower() not in ("", KEEP, IGNORE):
        raise ValueError(
            f"has the role '{role}': write {KEEP} or {IGNORE}, or no role for a zone that counts"
        )
    if not name and not role:
        raise ValueError(f'needs a "name" to be counted under, or the "role" {KEEP} or {IGNORE}')
    if group and not group.isdecimal():
        raise ValueError(f"has the group '{group}': give a group's number, as in ground.csv")
    zone = Zone(
        name, _shape(feature.get("geometry")), role.lower(), view or None, int(group) if group else None
    )
    if zone.is_line and role:
        raise ValueError(f"is a line, and only a Polygon can have the role {role}")
    if zone.is_line and shapely.get_num_coordinates(zone.shape) > MAX_LINE_POINTS:
        raise ValueError(f"is a line of more points than the limit of {MAX_LINE_POINTS:,}")
    return zone


def _tidy(value: object) -> str:
    return re.sub(r"[\x00-\x1f]", " ", str(value)).strip()


def _shape(geometry: Any) -> shapely.Geometry:
    if not isinstance(geometry, dict) or geometry.get("type") not in SHAPES:
        raise ValueError("needs a Polygon or a LineString as its geometry")
    try:
        with np.errstate(invalid="ignore"):
            figure = shapely.force_2d(shape(geometry))
    except (ShapelyError, ValueError, TypeError, LookupError, OverflowError):
        figure = None
    if figure is None or figure.is_empty:
        form = "[[[0, 0], [4, 0], [4, 3], [0, 0]]]" if "Polygon" in geometry["type"] else "[[0, 0], [4, 0]]"
        nested = f"[{form}]" if "Multi" in geometry["type"] else form
        raise ValueError(f"is a {geometry['type']}, whose coordinates are written as {nested}")
    if not (np.abs(shapely.get_coordinates(figure)) <= MAX_COORDINATE).all():
        raise ValueError(f"has a coordinate that is no number within {MAX_COORDINATE:,.0f}")
    if not figure.is_valid:
        raise ValueError(
            f"is not a proper shape ({shapely.is_valid_reason(figure)}): give its corners in order"
        )
    shapely.prepare(figure)
    return figure
