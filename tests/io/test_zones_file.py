import json

import numpy as np
import pytest

from mvtrack.boxes import Boxes
from mvtrack.errors import InputError
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.rig import Rig, Scale
from mvtrack.io.zones import from_geojson, read_zones, to_geojson
from mvtrack.zones.shapes import allowed

SQUARE = [[0, 0], [4, 0], [4, 4], [0, 4], [0, 0]]


def feature(kind="Polygon", coordinates=(SQUARE,), **properties):
    return {"properties": properties, "geometry": {"type": kind, "coordinates": coordinates}}


@pytest.fixture
def read(tmp_path):
    def write_and_read(*features):
        (tmp_path / "z.geojson").write_text(json.dumps({"features": features}), encoding="utf-8-sig")
        return read_zones(tmp_path / "z.geojson", ["a"])

    return write_and_read


@pytest.mark.parametrize(
    "variant",
    [
        feature(coordinates=[SQUARE[:-1]], name="7", role="keep"),
        feature(coordinates=[[[*corner, 1.5] for corner in SQUARE]], name=7, role="keep"),
        feature("MultiPolygon", [[SQUARE]], Name=" 7\0", ROLE="Keep ", view=None, group="", fid=3),
    ],
)
def test_a_gis_or_a_person_may_write_one_area_in_many_ways(read, variant):
    [zone] = from_geojson(to_geojson(read(variant)))
    assert (zone.name, zone.role, zone.view, zone.outlines[0].tolist()) == ("7", "keep", None, SQUARE)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (feature(), 'feature 2 needs a "name"'),
        (feature(name="shop"), "2 features are named 'shop'"),
        (feature(role="mask"), "has the role 'mask'"),
        (feature(name="x", view="b"), "no view 'b'"),
        (feature(name="x", group="first"), "a group's number"),
        (feature("LineString", SQUARE, role="keep"), "only a Polygon"),
        (feature("LineString", [[1, 1], [1, 1]], name="x"), "not a proper shape"),
        (feature("Point", [1, 1], name="x"), "needs a Polygon or a LineString"),
        (feature(coordinates=SQUARE, name="x"), r"written as \[\[\[0, 0\]"),
        (feature(coordinates=[[[0, 0], [4, 4], [4, 0], [0, 4]]], name="x"), "Self-intersection"),
        (feature("LineString", [[0, 0], [float("nan"), 1]], name="x"), "no number"),
        ("text", "not a GeoJSON Feature"),
    ],
)
def test_a_bad_feature_is_named(read, second, message):
    with pytest.raises(InputError, match=message):
        read(feature(name="shop"), second)


def test_an_area_on_the_ground_takes_people_by_their_feet_and_only_in_views_on_it(read):
    lens = np.array([[100.0, 0, 50], [0, 100, 50], [0, 0, 1]])
    level = Camera(
        (100, 100),
        lens,
        np.zeros(5),
        np.array([[[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]]),
        np.array([[2, -4, 2.0]]),
    )
    rig, zones = Rig({"a": level}, {"a": 1}, {1: Scale("rig")}), read(feature(role="keep"))
    boxes = Boxes.of(
        1, [[45, 20, 55, bottom] for bottom in (90, 70, 40)], label=1
    )  # at y = 1, 6 and in the sky
    assert allowed(zones, "a", level.size, boxes, rig).tolist() == [True, False, False]
    assert allowed(zones, "b", level.size, boxes, rig).all()
