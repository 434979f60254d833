import re
import shutil

import pytest

from mvtrack.io.output.folder import own_files
from mvtrack.io.video.view import open_view
from mvtrack.simulate.scene import Recording, walkers


@pytest.fixture
def out(tmp_path, mvtrack, monkeypatch):
    monkeypatch.setattr("mvtrack.report.grid.MIN_HEIGHT", 200)
    monkeypatch.setattr("mvtrack.report.page.pictures.MAP_WIDTH", 100)
    scene = walkers(1, recording=Recording(seconds=1, fps=3, scale=0.25), kinds=("fixed", "fixed"))
    scene.save(tmp_path / "scene")
    mvtrack("associate", tmp_path / "scene/det", "--video", tmp_path / "scene", "-o", tmp_path / "out")
    return tmp_path / "out"


def brightness(video):
    [(_, image)] = open_view(video, "mosaic").read([3])
    return image[:200, :200].mean()


def test_render_draws_on_the_videos_or_without_them_when_they_are_gone(mvtrack, out):
    tracks = (out / "view1.txt").read_bytes()
    assert "tracks.mp4" in mvtrack("render", out).stderr
    assert brightness(out / "tracks.mp4") > 100
    shutil.rmtree(out.parent / "scene")
    assert "view1 has no pictures" in mvtrack("render", out, "--quiet").stderr
    assert brightness(out / "tracks.mp4") < 60
    assert (out / "view1.txt").read_bytes() == tracks


def test_blur_stays_until_it_is_turned_off_and_an_edit_draws_the_video_again(mvtrack, out):
    def shown():
        return re.findall(r'base64,([^"]*)', (out / "report.html").read_text())[-1], own_files(out)[
            "tracks.mp4"
        ]

    mvtrack("render", out, "--blur")
    blurred = shown()
    mvtrack("edit", out, "--drop", 1)
    assert shown()[0] == blurred[0] and shown()[1] != blurred[1]
    mvtrack("render", out, "--no-blur")
    assert shown()[0] != blurred[0]
    mvtrack("render", out, "--blur")
    assert shown()[0] == blurred[0]
    mvtrack("edit", out, "--undo", "--no-render")
    assert not (out / "tracks.mp4").exists()


def test_render_refuses_a_video_that_was_replaced(mvtrack, out):
    shutil.copy(out.parent / "scene/view1.mp4", out.parent / "scene/view2.mp4")
    assert "view2.mp4 has changed" in mvtrack("render", out, status=2).stderr


def test_render_keeps_a_video_that_is_not_ours(mvtrack, out):
    (out / "tracks.mp4").write_text("mine")
    assert "tracks.mp4" in mvtrack("render", out, status=2).stderr
    assert (out / "tracks.mp4").read_text() == "mine"


def test_render_refuses_a_folder_that_is_no_output(mvtrack, tmp_path):
    assert "run.json" in mvtrack("render", tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
