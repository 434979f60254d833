"""`associate OUT/det`, with the same videos, gives what the run gave."""

import json
import logging
import shutil
from pathlib import Path

import numpy as np
import pytest

from mvtrack import api
from mvtrack.io.mot.files import read_folder
from mvtrack.observe import observer

ROOT = Path(__file__).parents[2]
WEIGHTS = ROOT / "weights" / "rendered.safetensors"
VIEWS = ("phone", "pole")


class Overconfident:
    """Finds bright spots, with scores from which its strong one cannot be guessed."""

    key, strong, weak, small, classes, device = "spots", 0.97, 0.3, 0.0, (), "cpu"

    def long_side(self, size):
        return 333

    def __call__(self, images):
        return [self.find(image) for image in images]

    def find(self, image):
        near = np.array([[20.123, 30.456], [120.789, 60.012], [200.345, 90.678]]) + image[:9, :2].mean() / 7
        boxes = api.Boxes.of(0, np.hstack([near, near + 41.234]), score=[0.99123456789, 0.9, 0.45], label=1)
        return boxes[: 3 * bool(image.sum() % 5)]  # some examined frames are empty


def videos(example):
    return [example / f"{name}.mp4" for name in VIEWS]


def assert_same(run, again):
    for a, b in zip(run.views, again.views, strict=True):
        assert len(a.boxes) and (a.first, a.strong, a.working_size) == (b.first, b.strong, b.working_size)
        np.testing.assert_array_equal(a.examined, b.examined)
        np.testing.assert_array_equal(a.camera_motion, b.camera_motion)
        np.testing.assert_array_equal(a.boxes.to_mot(), b.boxes.to_mot())
        for column in ("xyxy", "score", "descriptor", "embedding"):
            np.testing.assert_array_equal(*(getattr(r.detections[a.name], column) for r in (run, again)))


@pytest.fixture(scope="module")
def finished(tmp_path_factory, example):
    out = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(observer, "load_detector", lambda *settings: Overconfident())
        return out, api.track(videos(example), out, linking=api.Linking(frames=(8, 45)))


def test_a_detectors_boxes_give_the_same_again_even_twice(finished, example, tmp_path):
    out, run = finished
    assert not run.views[0].examined.all()
    assert_same(run, api.associate(out / "det", tmp_path, videos(example)))
    assert_same(run, api.associate(tmp_path / "det", None, videos(example)))


def test_without_videos_the_strong_score_and_keyframes_hold_unless_overruled(finished, mvtrack, tmp_path):
    out, run = finished
    for options, strong in (((), 0.97), (("--min-score", 0.5), 0.5)):
        mvtrack("associate", out / "det", "--fps", 15, *options, "-o", tmp_path)
        view = json.loads((tmp_path / "run.json").read_text())["views"][0]
        assert (view["strong_score"], view["examined_frames"]) == (strong, run.views[0].examined.sum())


def test_a_joint_networks_boxes_keep_their_embeddings_and_its_image_size(example, tmp_path, caplog):
    linking, video = api.Linking(weights=WEIGHTS, frames=(1, 4)), videos(example)[:1]
    run = api.track(video, tmp_path, api.Detecting(image_size=480), linking)
    assert_same(run, api.associate(tmp_path / "det", None, video, linking))
    with caplog.at_level(logging.WARNING):
        api.associate(tmp_path / "det", None, video)
    assert f"--weights {WEIGHTS}" in caplog.text


def test_stored_embeddings_never_answer_for_another_image_size(example, tmp_path):
    def embeddings(size, out):
        detecting = api.Detecting(detections=example / "det", image_size=size)
        result = api.track(videos(example)[:1], out, detecting, api.Linking(weights=WEIGHTS, frames=(1, 1)))
        return result.detections[VIEWS[0]].embedding

    smaller, larger = embeddings(704, tmp_path), embeddings(800, tmp_path)  # both exceed the footage's
    assert (smaller != larger).any() and (larger == embeddings(800, None)).all()


def test_a_released_folder_gives_its_strong_scores(tmp_path):
    out = shutil.copytree(ROOT / "tests" / "io" / "format-1", tmp_path / "out")
    record = json.loads((out / "run.json").read_text())
    result = api.associate(out / "det", linking=api.Linking(fps=3))
    assert [view.strong for view in result.views] == [view["strong_score"] for view in record["views"]]
    assert all(view.examined.all() for view in result.views)


def test_keyframes_that_were_only_counted_are_those_with_boxes_and_the_regular_ones(tmp_path):
    out = shutil.copytree(ROOT / "tests" / "io" / "format-1", tmp_path / "out")
    record = json.loads((out / "run.json").read_text())
    for view, boxes in zip(record["views"], read_folder(out / "det").values(), strict=True):
        view["examined_frames"] = 5
        api.write_mot(out / "det" / f"{view['name']}.txt", boxes[np.isin(boxes.frame, [4, 5, 8])])
    (out / "run.json").write_text(json.dumps(record))
    for view in api.associate(out / "det", linking=api.Linking(fps=3)).views:
        assert (view.examined.nonzero()[0] + 1).tolist() == [1, 4, 5, 8, 12]


@pytest.mark.parametrize(
    "damage", [{"examined": "xyz"}, {"frames": []}, {"frames": [1, 1e12]}, {"strong_score": None}]
)
def test_a_damaged_record_is_refused(finished, tmp_path, damage):
    out = shutil.copytree(finished[0], tmp_path / "out")
    record = json.loads((out / "run.json").read_text())
    record["views"][0] |= damage
    (out / "run.json").write_text(json.dumps(record))
    with pytest.raises(api.InputError, match="is damaged"):
        api.associate(out / "det")
