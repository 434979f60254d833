import shutil

import cv2
import numpy as np
import pytest

from mvtrack.errors import InputError
from mvtrack.train.scenes.labelled_views import read_labelled_views


def views_of(*paths, labels=None, frames=None):
    return read_labelled_views(paths, labels, frames, ())


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_image(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.zeros((50, 100, 3), np.uint8))


@pytest.fixture
def altered(scene, tmp_path):
    def alter(change):
        copy = shutil.copytree(scene, tmp_path / "yard")
        rows = np.loadtxt(copy / "gt" / "view2.txt", delimiter=",")
        np.savetxt(copy / "gt" / "view2.txt", change(rows), "%g", ",")
        return copy

    return alter


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows * [1, 1, 2, 2, 2, 2, 1, 1, 1, 1], "view2.mp4 do not fit its 144x108 frames"),
        (lambda rows: rows + np.eye(10)[0] * 10, "reach frame 34, but it has 24"),
        (lambda rows: np.where(np.arange(10) == 1, -1, rows), "(?i)without an ID|id -1"),
    ],
)
def test_labels_that_do_not_fit_are_refused(altered, change, message):
    with pytest.raises(InputError, match=message):
        views_of(altered(change))


def test_labels_for_a_smaller_frame_are_named(altered, caplog):
    views_of(altered(lambda rows: rows / [1, 1, 2, 2, 2, 2, 1, 1, 1, 1]))
    assert "top left" in caplog.text


def test_a_view_or_a_scene_without_labels_is_refused(altered):
    copy = altered(lambda rows: rows)
    (copy / "gt" / "view2.txt").unlink()
    with pytest.raises(InputError, match="no labels for view2"):
        views_of(copy)
    shutil.rmtree(copy / "gt")
    with pytest.raises(InputError, match="--labels"):
        views_of(copy)


def test_identities_are_shared_by_views_and_not_by_scenes(scene, altered):
    views = views_of(scene, altered(lambda rows: rows), frames=(3, 9))
    assert [set(view.boxes.id) for view in views] == [{0, 1, 2}] * 2 + [{3, 4, 5}] * 2
    assert set(views[0].boxes.frame) == set(range(3, 10))


def test_labels_go_with_views_named_one_by_one_or_with_each_of_several_scenes(scene, tmp_path):
    views = views_of(scene / "view2.mp4", scene / "view1.mp4", labels=scene / "gt")
    assert [(view.scene, view.source.name) for view in views] == [(0, "view2"), (0, "view1")]
    for name in ("yard", "other"):
        shutil.copytree(scene / "gt", tmp_path / "labels" / name)
    other = shutil.copytree(scene, tmp_path / "other")
    assert [view.scene for view in views_of(scene, other, labels=tmp_path / "labels")] == [0, 0, 1, 1]


@pytest.mark.parametrize("per_image", [False, True])
def test_divotrack_as_downloaded(tmp_path, per_image):
    for view in ("Park_View1", "Park_View2"):
        for frame in (1, 2):
            write_image(tmp_path / f"images/train/{view}/img1/{view}_00000{frame}.jpg")
        if per_image:
            path = tmp_path / f"labels_with_ids_cross_view/train/{view}/img1/{view}_000002.txt"
            write(path, "0 7 0.7 0.5 0.2 0.6\n")
        else:
            write(tmp_path / f"images/train/{view}/gt/gt.txt", "2,7,60,10,20,30,0,0,0\n")
    first, second = views_of(tmp_path / "images" / "train")
    assert first.scene == second.scene
    assert (second.boxes.frame.tolist(), second.boxes.id.tolist(), second.boxes.label.tolist()) == (
        [2],
        [0],
        [1],
    )
    np.testing.assert_allclose(second.boxes.xyxy, [[60, 10, 80, 40]])


def test_mdmt_as_downloaded(tmp_path):
    box = '<box frame="0" xtl="60" ytl="10" xbr="80" ybr="40" outside="0" occluded="1"/>'
    for drone in (1, 2):
        write_image(tmp_path / f"train/{drone}/26-{drone}/00000001.jpg")
        write(
            tmp_path / f"new_xml/{drone}/26-{drone}.xml",
            f'<annotations><track id="4" label="car">{box}</track></annotations>',
        )
    first, second = views_of(tmp_path / "train")
    assert first.scene == second.scene
    assert (second.boxes.frame[0], second.boxes.label[0], second.boxes.score[0]) == (1, 3, 0.5)
