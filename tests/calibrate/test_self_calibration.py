"""Cameras, metres and paths from the targets alone."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from mvtrack import api
from mvtrack.boxes import iou
from mvtrack.classes import PERSON
from mvtrack.joins import join, paired
from mvtrack.simulate.scene import CASES, Cast, Recording, drones, walkers
from mvtrack.simulate.scene.installation import Installation, count_steps, mount
from mvtrack.simulate.scene.routes import walk

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def on_ground(scene, result):
    return api.evaluate(scene.ground_paths(), result).overall


@pytest.fixture(scope="module")
def found(square, link):
    return link(square)


def test_all_cameras_are_found_in_one_frame_of_reference(square, found):
    assert set(found.rig.groups.values()) == {1}
    ours, true = ([rig.cameras[view] for view in square.cameras] for rig in (found.rig, square.rig()))
    for camera, exact in zip(ours, true, strict=True):
        assert camera.K[0, 0] == pytest.approx(exact.K[0, 0], rel=0.1)
        assert camera.centre[0, 2] == pytest.approx(exact.centre[0, 2], rel=0.1)
        assert camera.rotation[0, :, 2] == pytest.approx(exact.rotation[0, :, 2], abs=0.04)
    apart = [[np.linalg.norm(a.centre - b.centre) for a in rig for b in rig] for rig in (ours, true)]
    assert apart[0] == pytest.approx(apart[1], rel=0.1)


def test_the_origin_is_under_the_first_camera_with_x_to_its_right(found):
    camera = found.rig.cameras["view1"]
    assert camera.centre[0, :2] == pytest.approx([0, 0], abs=1e-6)
    assert camera.rotation[0, 0] == pytest.approx([1, 0, 0], abs=0.05)


def test_paths_are_in_metres_and_the_stated_error_covers_the_true_one(square, found):
    scores, scale = on_ground(square, found), found.rig.scales[1]
    assert scores["idf1"] > 0.95
    assert scores["error"] < 0.1
    assert scale.source == "people"
    assert abs(scores["scale"] - 1) < 1.5 * scale.error < 0.15


def test_speeds_are_usable(square, saved, link):
    true, ours = square.ground_paths(), link(square, rig=saved / "rig.json").ground
    a, b = join(paired(true.frame, 0), paired(ours.frame, 0))
    near = np.linalg.norm(true.xy[a] - ours.xy[b], axis=1) < 0.3
    errors = np.abs(true.speed[a] - ours.speed[b])[near]
    assert len(errors) > 0.9 * len(true)
    assert np.median(errors) < 0.1
    assert np.quantile(errors, 0.95) < 0.4


def test_one_view_gets_a_rig_and_positions(mvtrack, square, saved, tmp_path):
    (tmp_path / "det").mkdir()
    shutil.copy(saved / "det" / "view1.txt", tmp_path / "det")
    run = mvtrack("associate", tmp_path / "det", "-o", tmp_path / "out", "--fps", 10, "--size", "1280x720")
    assert "metres from people's height, give or take" in run.output
    camera = api.read_rig(tmp_path / "out").cameras["view1"]
    assert camera.centre[0, 2] == pytest.approx(square.cameras["view1"].pose[2], rel=0.15)
    speeds = api.read_ground(tmp_path / "out" / "ground.csv").speed, square.ground_paths().speed
    assert np.median(speeds[0]) == pytest.approx(np.median(speeds[1]), rel=0.2)


def test_children_do_not_bend_the_scale(link):
    scene = CASES["children"](921, seconds=12)
    scores = on_ground(scene, link(scene))
    assert scores["idf1"] > 0.9
    assert scores["scale"] == pytest.approx(1, abs=0.08)


def test_a_wide_lens_is_found(link):
    scene = walkers(922, recording=Recording(fps=10, distortion=0.3), kinds=("fixed", "fixed"))
    result = link(scene)
    assert on_ground(scene, result)["error"] < 0.15
    assert result.rig.cameras["view1"].dist[0] < -0.05


@pytest.mark.parametrize("filmed", [False, True], ids=["boxes", "video"])
def test_two_moving_drones_give_one_set_of_paths(link, filmed):
    scene = drones(923, recording=Recording(seconds=5, fps=6))
    if filmed:
        videos = {view: np.stack([*scene.images(view)]) for view in scene.cameras}
        result = api.associate(scene.detections(), videos=videos, linking=api.Linking(fps=scene.fps))
    else:
        result = link(scene)
    assert [camera.moves for camera in result.rig.cameras.values()] == [True, True]
    assert [scale.source for scale in result.rig.scales.values()] == ["vehicles"]
    scores = on_ground(scene, result)
    assert scores["error"] < 0.5
    assert scores["recall"] > 0.8


def test_a_drone_over_moving_traffic_alone_gives_no_wrong_paths(link):
    scene = drones(924, Cast(driving=24), Recording(fps=10))
    result = link(scene, {"view1": scene.detections()["view1"]})
    assert "view1" in result.rig.notes
    assert not len(result.ground)


def test_a_view_with_too_few_targets_says_so_and_has_no_positions(square, link):
    boxes = square.detections()["view1"]
    result = link(square, {"view1": boxes[boxes.frame == 1][:2]})
    assert len(result.tracks["view1"])
    assert "too few targets" in result.rig.notes["view1"]
    assert not result.rig.cameras
    assert not len(result.ground)


def test_another_associator_gets_a_rig_too(square, link, monkeypatch):
    def by_truth(views, settings, progress):
        tracklets, ids = [], []
        for view in views:
            true = square.truth()[view.name]
            a, b = join(view.boxes.frame, true.frame)
            same = (iou(view.boxes.xyxy[a], true.xyxy[b]) > 0.7) & (view.boxes.id[a] != api.NO_ID)
            tracklets += view.boxes.id[a[same]].tolist()
            ids += true.id[b[same]].tolist()
        tracklets, ids = np.unique([tracklets, ids], axis=1)
        a, b = join(ids, ids)
        links = [api.PairLink("view1", other, True, 1.0, "truth") for other in ("view2", "view3")]
        return api.Association(views, api.Edges(tracklets[a], tracklets[b], np.full(len(a), 9.0)), links)

    monkeypatch.setitem(api.ASSOCIATORS, "truth", by_truth)
    result = link(square, associator="truth")
    assert result.rig.groups == dict.fromkeys(square.cameras, 1)
    assert on_ground(square, result)["error"] < 0.15


@pytest.fixture(scope="module")
def ceiling():
    rng, steps = np.random.default_rng(0), count_steps(15)
    cameras = [mount(rng, (x, 0), bearing, 1.5, 5) for x, bearing in ((-0.7, -1.6), (0.7, 2.1))]
    return Installation.of(0, 15, cameras, walk(rng, steps, 4, 2, np.zeros((0, 2)), np.zeros((steps, 0, 2))))


def test_the_metre_is_said_to_be_rough_under_ceiling_cameras(ceiling):
    people = {name: replace(b, label=np.full(len(b), PERSON)) for name, b in ceiling.detections().items()}
    result = api.associate(people, linking=api.Linking(fps=ceiling.fps))
    assert abs(on_ground(ceiling, result)["scale"] - 1) < 1.5 * result.rig.scales[1].error < 0.35


def test_people_from_above_without_a_class_are_not_measured_as_cars(ceiling):
    result = api.associate(ceiling.detections(), linking=api.Linking(fps=ceiling.fps))
    assert not len(result.ground)
    assert "give their classes" in result.rig.notes["a"]
