import json
from xml.etree import ElementTree

import pytest

from mvtrack import api


def test_cvat_gets_classes_shared_ids_and_the_end_of_each_track(mvtrack, finished, tmp_path):
    mvtrack("export", finished, "--to", "cvat", "-o", tmp_path)
    tracks = {track.get("id"): track for track in ElementTree.parse(tmp_path / "view2.xml").iter("track")}
    marks = {k: [(int(box.get("frame")), box.get("outside")) for box in tracks[k]] for k in "29"}
    assert marks["2"] == [*((frame, "0") for frame in range(20)), (20, "1")]
    assert marks["9"] == [(frame, "0") for frame in range(20, 40)]
    assert (tracks["9"].get("label"), tracks["9"].find("box/attribute[@name='identity']").text) == (
        "person",
        "9",
    )
    [label] = json.loads((tmp_path / "labels.json").read_text())
    assert (label["name"], label["attributes"][0]["name"]) == ("person", "identity")


def test_what_comes_back_with_its_tracks_renumbered_is_truth(finished, tmp_path):
    *views, _ = api.export(finished, tmp_path)
    tree = ElementTree.parse(views[0])
    for number, track in enumerate(reversed(tree.findall("track"))):
        track.set("id", str(number))
    tree.write(views[0])
    assert api.evaluate(tmp_path, finished).overall["cvidf1"] == pytest.approx(1)


def test_no_file_is_replaced(mvtrack, finished, tmp_path):
    (tmp_path / "view2.xml").write_text("corrected")
    assert "view2.xml is already there" in mvtrack("export", finished, "-o", tmp_path, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["corrected"]
    assert "choose from cvat" in mvtrack("export", finished, "--to", "coco", "-o", tmp_path, status=2).stderr
