"""A clip in small windows, with its tables in files, against the same clip at once."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from mvtrack import api, pipeline
from mvtrack.simulate.scene import Cast, Recording, walkers
from mvtrack.windows import cutting, joining

FPS, SECONDS = 5, 72
ZONES = {
    "type": "FeatureCollection",
    "features": [
        {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": points}}
        for properties, kind, points in (
            ({"name": "gate"}, "LineString", [[0, -9], [0, 9]]),
            ({"name": "half"}, "Polygon", [[[-9, 0], [9, 0], [9, 9], [-9, 9], [-9, 0]]]),
            ({"name": "drawn", "view": "view1"}, "LineString", [[640, 0], [640, 720]]),
        )
    ],
}


def film(**recording):
    return walkers(930, Cast(people=4), Recording(SECONDS, FPS, 2, **recording), ("fixed",) * 3)


@pytest.fixture(scope="module")
def scene():
    return film()


@pytest.fixture(scope="module")
def saved(scene, tmp_path_factory):
    folder = scene.save(tmp_path_factory.mktemp("scene"), videos=False)
    (folder / "zones.geojson").write_text(json.dumps(ZONES))
    return folder


@pytest.fixture(scope="module")
def settings(saved):
    return api.Linking(fps=FPS, rig=saved / "rig.json", zones=saved / "zones.geojson", max_offset=2)


@pytest.fixture(scope="module")
def whole(saved, settings):
    return api.associate(saved / "det", saved / "whole", linking=settings)


@pytest.fixture
def windows(monkeypatch, in_files):
    """The seams at which the windows that were linked end."""
    stops, add = [], joining.Joined.add
    monkeypatch.setattr(cutting, "BOXES", 950)
    monkeypatch.setattr(cutting, "MARGIN", 4.0)
    monkeypatch.setattr(cutting, "MARGIN_FRAMES", 1)
    monkeypatch.setattr(cutting, "SHORTEST", 3)
    monkeypatch.setattr(joining.Joined, "add", lambda *given: (stops.append(given[-1]), add(*given)))
    return stops


def agreement(truth, result):
    return api.evaluate(truth, result.tracks).overall


def list_events(result):
    crossings = [(c.zone, c.id, c.direction, c.seconds) for c in result.counts.crossings]
    return sorted(crossings + [(v.zone, v.id, "in", v.entered) for v in result.counts.visits])


def check_order(result):
    for table in (*result.tracks.values(), result.ground):
        assert (np.diff(table.frame * 1000 + table.id) > 0).all()
    assert all((np.diff(view.times) > 0).all() for view in result.views)
    assert np.unique(result.ground.id).tolist() == list(range(1, result.ground.id.max() + 1))


def test_identities_paths_and_counts_go_on_across_seams(whole, saved, settings, windows, tmp_path):
    result = api.associate(saved / "det", tmp_path, linking=settings)
    assert len(windows) >= 3
    check_order(result)
    assert result.ground.id.max() == whole.ground.id.max() == 4
    assert agreement(whole.tracks, result)["cvidf1"] > 0.99
    assert np.array_equal(result.ground.frame, whole.ground.frame)
    assert np.quantile(np.linalg.norm(result.ground.xy - whole.ground.xy, axis=1), 0.99) < 0.1
    assert result.links == whole.links
    assert len(whole.counts.crossings) > 12 and len(whole.counts.visits) > 6
    for ours, theirs in zip(list_events(result), list_events(whole), strict=True):
        assert ours[:-1] == theirs[:-1] and ours[-1] == pytest.approx(theirs[-1], abs=0.5)

    assert (tmp_path / "det/view1.txt").read_bytes() == (saved / "whole/det/view1.txt").read_bytes()
    assert api.read_result(tmp_path).counts.visits == result.counts.visits
    assert not list(tmp_path.glob(".*"))


def test_clocks_carry_over_seams_and_views_may_end_or_pause(scene, settings, windows):
    late = replace(scene.cameras["view2"], delay=1.0, lost=(40.0, 1.2))
    filmed = replace(scene, cameras=scene.cameras | {"view2": late}, frames=(SECONDS - 3) * FPS)
    boxes, truth = filmed.detections(), filmed.truth(0.3)
    for views in (boxes, truth):
        views["view1"] = views["view1"][views["view1"].frame <= 30 * FPS]
        views["view3"] = views["view3"][views["view3"].frame > 30 * FPS - 40]
    result = api.associate(boxes, linking=settings)
    assert len(windows) >= 3
    check_order(result)
    times = result.views[1].times
    assert np.quantile(np.abs(times - filmed.times("view2")[: len(times)]), 0.9) < 0.2
    assert result.links[0].offset == pytest.approx(1, abs=0.2)
    assert agreement(truth, result)["cvidf1"] > 0.9
    assert np.array_equal(np.unique(result.ground.frame), np.arange(1, result.ground.frame[-1] + 1))
    assert np.allclose(result.ground.seconds, (result.ground.frame - 1) / FPS)


def test_newcomers_are_numbered_on_after_an_empty_night(scene, settings, windows):
    def twice(boxes):
        day = boxes[boxes.frame <= 30 * FPS]
        return api.Boxes.concatenate([day, replace(day, frame=day.frame + 600 * FPS)])

    result = api.associate({view: twice(own) for view, own in scene.detections().items()}, linking=settings)
    assert any(40 < start < stop < 590 for start, stop in pairwise(windows))
    check_order(result)
    assert np.unique(result.ground.id[result.ground.seconds > 100]).tolist() == [5, 6, 7, 8]


def test_whoever_comes_back_after_a_seam_is_recognised(scene, settings, windows, monkeypatch):
    monkeypatch.setattr(cutting, "BOXES", 4000)
    outfits, truth = np.eye(16)[::3], {}
    for view, boxes in scene.truth(0.5).items():
        boxes = boxes[(boxes.id != 1) | (boxes.frame < 34 * FPS) | (boxes.frame > 58 * FPS)]
        truth[view] = replace(boxes, descriptor=outfits[boxes.id].astype(np.float16))
    result = api.associate({view: own.with_ids(api.NO_ID) for view, own in truth.items()}, linking=settings)
    assert 44 < windows[0] < 56
    assert result.ground.id.max() == 4 and agreement(truth, result)["cvidf1"] > 0.95


def test_a_camera_that_is_knocked_is_calibrated_again_from_there(scene, settings, windows):
    camera = scene.cameras["view3"]
    turned = {"view3": replace(camera, pose=camera.pose + np.radians(12) * np.eye(6)[3])}
    before, after = (own.detections() for own in (scene, replace(scene, cameras=scene.cameras | turned)))
    parts = (
        before["view3"][before["view3"].frame < 36 * FPS],
        after["view3"][after["view3"].frame >= 36 * FPS],
    )
    result = api.associate(before | {"view3": api.Boxes.concatenate(parts)}, linking=settings)
    assert list(result.rig.notes) == ["view3"] and "has moved" in result.rig.notes["view3"]
    assert np.allclose(result.rig.cameras["view3"].rotation, scene.rig().cameras["view3"].rotation)
    scores = api.evaluate(scene.ground_paths(), result.ground, frames=(55 * FPS, SECONDS * FPS)).overall
    assert scores["mota"] > 0.95


def test_a_rig_that_lacks_a_view_gives_one_window(scene, windows):
    rig = scene.rig()
    rig = replace(rig, cameras={"view1": rig.cameras["view1"]})
    views = pipeline.observe_boxes(scene.detections(), linking=api.Linking(fps=FPS))
    assert joining.link_in_windows(views, rig, 2, lambda own, _: own, print) is views


def test_a_run_that_is_stopped_between_windows_leaves_the_folder_as_it_was(whole, saved, settings, windows):
    def stop(task, done, total):
        if windows:
            raise KeyboardInterrupt

    before = {path: path.is_file() and path.read_bytes() for path in (saved / "whole").rglob("*")}
    with pytest.raises(KeyboardInterrupt):
        api.associate(saved / "det", saved / "whole", linking=settings, progress=stop)
    assert {path: path.is_file() and path.read_bytes() for path in (saved / "whole").rglob("*")} == before


def test_an_empty_first_view_still_counts_the_steps_at_its_rate(scene, settings):
    boxes = {view: own[own.frame <= 4 * FPS * (view != "view1")] for view, own in scene.detections().items()}
    assert np.unique(api.associate(boxes, linking=settings).ground.frame).tolist() == list(range(1, 21))
