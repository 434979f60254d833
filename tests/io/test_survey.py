import json

import cv2
import numpy as np
import pytest

from mvtrack.errors import InputError
from mvtrack.inputs import Inputs
from mvtrack.io.points import read_points
from mvtrack.io.rig import read_rig, write_rig
from mvtrack.progress import silent
from mvtrack.settings import Detecting, Linking

K = [[1000, 0, 960], [0, 1000, 540], [0, 0, 1]]
CAMERA = {"size": [1920, 1080], "K": K, "dist": [0] * 5, "rvec": [2.1, 0, 0], "tvec": [0, 1, 10]}
PLACES = np.array([[-4, -2, 0], [4, -2, 0], [4, 5, 0], [-4, 5, 0], [1, 1, 0.0]])
FRAMES = np.arange(1, 31)
BOXES = np.column_stack([FRAMES, 0 * FRAMES - 1, 900 + 9 * FRAMES, np.tile([500, 50, 150], (30, 1))])


def by_opencv(camera, places=PLACES):
    values = (np.array(camera[key], float) for key in ("rvec", "tvec", "K", "dist"))
    return cv2.projectPoints(places, *values)[0].reshape(-1, 2)


POINTS = np.hstack([by_opencv(CAMERA), PLACES[:, :2]])


@pytest.fixture
def rig(tmp_path):
    def write(**changes):
        (tmp_path / "cameras.json").write_text(json.dumps({"format": 1, "views": {"a": CAMERA | changes}}))
        return tmp_path / "cameras.json"

    return write


@pytest.fixture
def points(tmp_path):
    def write(rows, name="a"):
        np.savetxt(tmp_path / f"{name}.csv", rows, delimiter=",", header="u,v,x,y", comments="")
        return tmp_path / f"{name}.csv"

    return write


def observed(boxes=BOXES, **settings):
    return Inputs.of((), {"a": boxes}, Detecting(), Linking(**settings)).observe(None, silent)[0]


@pytest.mark.parametrize(
    "changes",
    [
        {"dist": [-0.2, 0.05, 0.001, -0.002]},
        {"dist": [[-0.2, 0.05, 0.001, -0.002, 0.01]], "rvec": [[2.1], [0.1], [0]], "tvec": [[0], [1], [10]]},
        {"dist": [0.3, 0.02, 0.001, 0, 0, 0.45, 0.05, 0]},
        {"dist": [-0.1] + [0] * 13, "rvec": cv2.Rodrigues(np.array([2.1, 0.1, 0]))[0].tolist()},
    ],
)
def test_a_camera_projects_as_in_opencv_and_survives_saving(rig, tmp_path, changes):
    write_rig(tmp_path / "rig.json", read_rig(rig(**changes)))
    pixels = read_rig(tmp_path).cameras["a"].project(PLACES)[0]
    assert pixels == pytest.approx(
        by_opencv(CAMERA | changes), abs=1.5 if len(changes["dist"]) == 8 else 0.01
    )


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"K": None}, 'views, a: "K" is missing'),
        ({"K": np.transpose(K).tolist()}, r"\[\[fx, 0, cx\]"),
        ({"K": [[1000, 0, 960], [0, 1000]]}, "rows of one length"),
        ({"size": [1920.5, 1080]}, "must be whole"),
        ({"size": "1920x1080"}, "finite numbers"),
        ({"dist": [0.1, 0.2]}, "has 2 numbers"),
        ({"dist": [0.1, 0.2, -0.3, 0.1]}, "fisheye"),
        ({"rvec": [120, 0, 0]}, "radians"),
        ({"rvec": [1] * 9}, "no rotation matrix"),
        ({"tvec": [0, float("nan"), 1]}, "finite"),
        ({"tvec": [0, -1, -10]}, "not above the ground"),
        ({"tvec": [0, 1000, 10_000]}, "not in metres"),
        ({"tvec": [0, 100, 1000]}, "not in metres"),
        ({"size": [640, 360]}, "3 times as large"),
        ({"size": [640, 1080]}, "outside the 640x1080 frame that --rig gives"),
        ({"group": "left"}, "group"),
        ({"poses": {"frames": [2, 1]}}, "must increase"),
    ],
)
def test_a_wrong_camera_is_refused(rig, changes, problem):
    with pytest.raises(InputError, match=problem):
        observed(rig=rig(**changes))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"views": {},}', "not JSON.*line 1"),
        ("[]", "names and values"),
        ('{"a": {}}', '"views" is missing'),
        ('{"format": 2, "views": 7}', "upgrade"),
        ('{"views": {"a": {}, "a": {}}}', "twice"),
        (json.dumps({"views": {"A": CAMERA}}), "cameras called A, and the views are a"),
    ],
)
def test_a_wrong_rig_is_refused(tmp_path, text, problem):
    (tmp_path / "rig.json").write_text(text)
    with pytest.raises(InputError, match=problem):
        observed(rig=tmp_path)


def test_a_view_of_boxes_takes_the_size_that_is_stated(rig, points):
    assert observed(rig=rig()).size == (1920, 1080)
    assert observed(size=(2000, 1000)).size == (2000, 1000)
    assert (np.array(observed(points=points(POINTS)).size) >= POINTS[:, :2]).all()
    assert (observed().rate_stated, observed(fps=30).rate_stated) == (False, True)
    with pytest.raises(InputError, match="is 1280x720, but its camera is for frames of 1920x1080"):
        observed(rig=rig(), size=(1280, 720))
    with pytest.raises(InputError, match="--size: there is no view 'b'"):
        observed(size={"b": (1280, 720)})


def test_points_are_read_as_typed(tmp_path):
    rows = [
        "; ".join(f"{value:.2f}".replace(".", ",").replace("-", "\u2212") for value in row[::-1]) + "; cone"
        for row in POINTS
    ]
    (tmp_path / "a.csv").write_text("\n".join(["Hall 2", "Y [m]; X [m]; V; U; what", *rows, rows[0], ""]))
    (tmp_path / "other.csv").touch()
    assert read_points([tmp_path], {"a": None})["a"] == pytest.approx(np.unique(POINTS.round(2), axis=0))


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        (POINTS[[0, 1, 2, 2]], "3 different points"),
        (np.vstack([POINTS[:3], POINTS[:2].mean(axis=0)]), "on a line"),
        (POINTS * [1, 1, 1, -1], "mirrored"),
        (POINTS[:, [0, 1, 3, 2]], "mirrored"),
        (np.hstack([POINTS[:4, :2], POINTS[[1, 0, 2, 3], 2:]]), "swapped"),
        (POINTS * [2, 2, 1, 1], "line 3: u .* is outside the 1920x1080 frame"),
        (np.where(POINTS > 999, POINTS.round() / 1000, POINTS.round()), "thousands separator"),
        (POINTS / [1920, 1080, 1, 1], "fractions"),
        (POINTS * [1, 1, 100, 100], "not in metres"),
        (POINTS * [1, 1, 1e-5, 1e-5] + [0, 0, 8, 47], "not in metres"),
    ],
)
def test_wrong_points_are_refused(points, rows, problem):
    with pytest.raises(InputError, match=problem):
        observed(points=points(rows), size=(1920, 1080))


def test_the_command_refuses_before_it_detects(mvtrack, example, rig, points, tmp_path):
    for option, problem in (
        (["--points", points(POINTS)], "there is no view 'a'"),
        (["--rig", rig()], "cameras called a"),
        (["--size", "100x100"], "scales nothing"),
    ):
        assert problem in mvtrack("track", example, "-o", tmp_path / "out", *option, status=2).stderr
    assert not (tmp_path / "out").exists()


def test_real_surveys_pass(shared):
    data = shared / "data"
    for scene in ("rigs/cmc1", "rigs/wildtrack", "video/pets2009", "video/basketball"):
        clicked = [data / scene / "points"] * (scene == "video/basketball")
        linking = Linking(rig=data / scene / "rig.json", points=clicked)
        inputs = Inputs.of((), data / scene / "gt", Detecting(), linking)
        assert [view.size for view in inputs.observe(None, silent)] == [
            camera.size for camera in inputs.survey.rig.cameras.values()
        ]
