import csv
import json

import numpy as np
import pytest

from mvtrack import api


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_a_run_counts_what_the_true_paths_do(mvtrack, scene, tmp_path):
    options = ["--fps", 10, "--rig", scene / "rig.json", "--zones", scene / "zones.geojson"]
    said = mvtrack("associate", scene / "gt", *options, "-o", tmp_path).stderr
    truth = api.read_ground(scene / "ground.csv")
    ways = np.concatenate([np.diff(np.sign(truth.xy[truth.id == k, 0])) for k in range(1, 9)])
    forward, backward = (ways > 0).sum(), (ways < 0).sum()
    assert (
        f"gate: {forward + backward} crossings, {forward} forward (towards +x), {backward} backward" in said
    )
    assert "ground of view1, view2: metres from your rig" in said and "upright" not in said
    assert [row["direction"] for row in rows_of(tmp_path / "crossings.csv")].count("forward") == forward
    visits = rows_of(tmp_path / "visits.csv")
    assert sum(float(row["seconds"]) for row in visits) == pytest.approx(
        (truth.xy[:, 0] > 0).sum() / 10, abs=1.5
    )
    assert {row["area"] for row in visits} == {"'=east"}
    result = api.read_result(tmp_path)
    assert len(result.counts.visits) == len(visits) and result.rig.cameras.keys() == {"view1", "view2"}


@pytest.mark.parametrize(("role", "lefts"), [("keep", {0, 100}), ("ignore", {200})])
def test_areas_leave_boxes_out_of_the_tracks_but_not_of_the_detections(mvtrack, boxes, tmp_path, role, lefts):
    shape = {"type": "Polygon", "coordinates": [[[0, 0], [150, 0], [150, 140], [0, 140]]]}
    (zones := tmp_path / "z.json").write_text(
        json.dumps({"properties": {"role": role, "view": "a"}, "geometry": shape})
    )
    folder = boxes(
        a="".join(f"{frame},-1,{100 * k},50,40,90,0.9\n" for frame in range(1, 9) for k in range(3))
    )
    result = api.associate(folder, tmp_path / "out", linking=api.Linking(zones=zones))
    assert set(result.tracks["a"].xyxy[:, 0].round()) == lefts and result.tracks["a"].id.max() == len(lefts)
    assert len(api.read_folder(tmp_path / "out/det")["a"]) == 24
