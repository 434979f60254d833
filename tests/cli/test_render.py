import shutil

import pytest

from mvtrack.io.video.view import open_view
from mvtrack.simulate.scene import Recording, walkers


@pytest.fixture
def out(tmp_path, mvtrack):
    scene = walkers(1, recording=Recording(seconds=1, fps=6, scale=0.25), kinds=("fixed", "fixed"))
    scene.save(tmp_path / "scene")
    mvtrack("associate", tmp_path / "scene/det", "--video", tmp_path / "scene", "-o", tmp_path / "out")
    return tmp_path / "out"


def brightness(video):
    [(_, image)] = open_view(video, "mosaic").read([6])
    return image.mean()


def test_render_draws_on_the_videos_or_without_them_when_they_are_gone(mvtrack, out):
    tracks = (out / "view1.txt").read_bytes()
    assert "tracks.mp4" in mvtrack("render", out).stderr
    assert brightness(out / "tracks.mp4") > 100
    shutil.rmtree(out.parent / "scene")
    assert "view1 has no pictures" in mvtrack("render", out, "--quiet").stderr
    assert brightness(out / "tracks.mp4") < 60
    assert (out / "view1.txt").read_bytes() == tracks


def test_render_keeps_a_video_that_is_not_ours(mvtrack, out):
    (out / "tracks.mp4").write_text("mine")
    assert "tracks.mp4" in mvtrack("render", out, status=2).stderr
    assert (out / "tracks.mp4").read_text() == "mine"


def test_render_refuses_a_folder_that_is_no_output(mvtrack, tmp_path):
    assert "run.json" in mvtrack("render", tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
