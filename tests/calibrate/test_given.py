"""What `--rig` and `--points` do. How their files are read is tested with the readers."""

from dataclasses import replace

import numpy as np
import pytest

from mvtrack import api
from mvtrack.simulate.scene import CASES, Cast, Recording, drones

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

UTM = np.array([512_345.0, 5_412_345.0])


def on_plan(scene, paths, origin=0):
    """Scores with no alignment."""
    return api.evaluate(scene.ground_paths(), replace(paths, xy=paths.xy - origin)).overall


def write_points(folder, view, rows):
    np.savetxt(folder / f"{view}.csv", rows, "%.3f", ",", header="u,v,x,y", comments="")
    return folder / f"{view}.csv"


@pytest.mark.parametrize("frames", [1, 3])
def test_a_rig_links_a_clip_of_a_few_frames(square, saved, link, frames):
    scene = replace(square, frames=frames)
    result = link(scene, scene.detections(miss=0, false=0), rig=saved / "rig.json")
    assert all(pair.linked for pair in result.links)
    assert on_plan(scene, result.ground)["idf1"] > 0.9
    assert not result.rig.notes


def test_a_rig_links_one_person_who_is_seen_briefly(square, saved, link):
    boxes = {view: b[(b.id == 1) & (b.frame <= 8)].with_ids(-1) for view, b in square.truth().items()}
    result = link(square, boxes, rig=saved / "rig.json")
    assert [set(tracks.id) for tracks in result.tracks.values()] == [{1}] * 3
    assert result.ground.views.tolist() == [3] * 8


def test_an_empty_view_keeps_its_camera(square, saved, link):
    short = replace(square, frames=20)
    result = link(short, short.detections() | {"view2": api.Boxes.of([], [])}, rig=saved / "rig.json")
    assert result.rig.groups == dict.fromkeys(square.cameras, 1)
    assert result.rig.cameras["view2"].centre == pytest.approx(square.rig().cameras["view2"].centre, abs=1e-3)


def test_an_empty_clip_keeps_its_rig(square, saved, link):
    result = link(square, dict.fromkeys(square.cameras, api.Boxes.of([], [])), rig=saved / "rig.json")
    assert result.rig.groups == dict.fromkeys(square.cameras, 1)
    assert not len(result.ground)


def test_a_runs_own_rig_gives_the_next_run_the_same_frame_of_reference(mvtrack, saved, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    mvtrack("associate", saved / "det", "--fps", 10, "-o", first)
    run = mvtrack("associate", saved / "det", "--fps", 10, "-o", second, "--rig", first, "--frames", "41:50")
    assert "warning" not in run.output.lower()
    paths = [api.read_ground(out / "ground.csv") for out in (first, second)]
    scores = api.evaluate(*paths, frames=(41, 50), within=0.3).overall
    assert scores["idf1"] > 0.95


def test_a_view_that_the_rig_lacks_is_calibrated_into_its_frame(square, link, tmp_path):
    rig = square.rig()
    api.write_rig(tmp_path / "rig.json", replace(rig, cameras={"view2": rig.cameras["view2"]}))
    result = link(square, rig=tmp_path / "rig.json")
    assert result.rig.cameras["view2"].centre == pytest.approx(rig.cameras["view2"].centre, abs=1e-3)
    assert result.rig.cameras["view1"].centre == pytest.approx(rig.cameras["view1"].centre, abs=1.5)
    assert on_plan(square, result.ground)["error"] < 0.3


def test_a_turned_camera_is_named_and_calibrated_again(mvtrack, square, saved, turned, tmp_path):
    view, out = "view1", tmp_path / "out"
    scene = turned(square, view, 5)
    boxes = scene.save(tmp_path / "scene", videos=False) / "det"
    run = mvtrack("associate", boxes, "--fps", 10, "--rig", saved / "rig.json", "-o", out, "--quiet")
    assert f"{view}: its camera has moved" in run.stderr
    rig = api.read_rig(out)
    assert list(rig.notes) == [view]
    assert rig.cameras[view].rotation == pytest.approx(scene.rig().cameras[view].rotation, abs=0.03)
    assert on_plan(scene, api.read_ground(out / "ground.csv"))["error"] < 0.1


def test_of_two_cameras_the_one_that_was_turned_is_named(square, saved, turned, link):
    scene = turned(square, "view2", 10)
    boxes = {view: scene.detections()[view] for view in ("view1", "view2")}
    assert list(link(scene, boxes, rig=saved / "rig.json").rig.notes) == ["view2"]


def test_four_points_of_one_view_put_all_views_on_a_plan_in_utm(square, link, tmp_path):
    corners = square.points("view2")[[0, 1, 4, 5]]
    corners[:, 2:] += UTM
    result = link(square, points=write_points(tmp_path, "view2", corners))
    assert result.rig.groups == dict.fromkeys(square.cameras, 1)
    assert result.rig.scales[1].source == "points"
    scores = on_plan(square, result.ground, UTM)
    assert scores["idf1"] > 0.95
    assert scores["error"] < 0.35
    api.write_rig(tmp_path / "rig.json", result.rig)
    again = api.read_rig(tmp_path / "rig.json").cameras["view1"]
    assert again.centre == pytest.approx(result.rig.cameras["view1"].centre, abs=0.01)


def test_points_move_a_rig_onto_the_plan(square, saved, link, tmp_path):
    short, points = replace(square, frames=20), square.points("view1") + np.array([0, 0, 100, -40])
    result = link(short, rig=saved / "rig.json", points=write_points(tmp_path, "view1", points))
    assert on_plan(short, result.ground, [100, -40])["error"] < 0.1


@pytest.mark.parametrize("kind", ["queue", "car-park"])
def test_points_in_each_view_link_what_is_ambiguous(mvtrack, tmp_path, kind):
    scene, out = CASES[kind](925, seconds=4), tmp_path / "out"
    scene.save(tmp_path, videos=False)
    mvtrack("associate", tmp_path / "det", "--fps", 15, "--points", tmp_path / "points", "-o", out)
    assert api.evaluate(tmp_path / "gt", out).overall["cvidf1"] > 0.9
    assert api.evaluate(tmp_path / "ground.csv", out).overall["error"] < 0.3


def test_the_points_of_a_drones_first_frame_put_it_on_the_plan(link, tmp_path):
    scene = drones(923, Cast(driving=6, parked=16), Recording(seconds=5, fps=6))
    file = write_points(tmp_path, "view1", scene.points("view1"))
    result = link(scene, {"view1": scene.detections()["view1"]}, points=file)
    assert result.rig.cameras["view1"].moves
    points = scene.points("view1")
    assert np.abs(result.rig.cameras["view1"].to_ground(points[:, :2], 1) - points[:, 2:]).mean() < 0.7


def test_points_from_before_a_camera_was_turned_are_set_aside(square, saved, turned, link):
    scene = turned(square, "view2", 10)
    result = link(scene, points=saved / "points")
    assert list(result.rig.notes) == ["view2"]
    assert on_plan(scene, result.ground)["idf1"] > 0.95


def test_points_in_feet_are_refused(square, link, tmp_path):
    points = square.points("view1") * [1, 1, 3.28, 3.28]
    with pytest.raises(api.InputError, match="in metres"):
        link(square, points=write_points(tmp_path, "view1", points))


def test_a_mistyped_point_is_named(square, link, tmp_path):
    points = square.points("view1")
    points[2, 2] += 2
    with pytest.raises(api.InputError, match=f"pixel {points[2, 0]:g},{points[2, 1]:g}"):
        link(square, points=write_points(tmp_path, "view1", points))


@pytest.mark.parametrize(("scene", "fps"), [("rigs/cmc1", 4), ("video/basketball", 5), ("video/pets2009", 7)])
def test_no_camera_of_a_real_survey_is_taken_to_have_moved(shared, scene, fps):
    folder = shared / "data" / scene
    boxes = folder / ("det" if (folder / "det").is_dir() else "gt")
    result = api.associate(boxes, linking=api.Linking(fps=fps, rig=folder / "rig.json", frames=(1, 120)))
    assert not result.rig.notes
    assert all(pair.linked for pair in result.links)
