import subprocess
import sys

import numpy as np
import pytest

from mvtrack import api
from mvtrack.simulate.scene import Recording, walkers

SCENE = walkers(1, recording=Recording(seconds=1, fps=8, scale=0.25), kinds=("fixed", "fixed"))
LINKING = api.Linking(fps=8)
ROW = np.array([[1, -1, 10, 10, 20, 50.0]])


def test_arrays_give_what_their_files_give(tmp_path):
    det = SCENE.save(tmp_path, videos=False) / "det"
    rows = {path.stem: np.loadtxt(path, delimiter=",") for path in sorted(det.iterdir())}
    from_files, from_rows = (api.associate(boxes, linking=LINKING) for boxes in (str(det), rows))
    for view, tracks in from_files.tracks.items():
        assert len(tracks) and np.array_equal(tracks.to_mot(), from_rows.tracks[view].to_mot())
    truth = {path.stem: np.loadtxt(path, delimiter=",") for path in (tmp_path / "gt").iterdir()}
    as_rows = {view: tracks.to_mot() for view, tracks in from_rows.tracks.items()}
    assert api.evaluate(truth, as_rows).overall == pytest.approx(api.evaluate(tmp_path, from_files).overall)


def test_frames_in_memory_are_views_and_are_never_answered_from_stored_work(tmp_path):
    frames = {view: np.stack(list(SCENE.images(view))) for view in SCENE.cameras}
    inverted = {view: 255 - images for view, images in frames.items()}
    first, second = (api.associate(SCENE.detections(), tmp_path, v, LINKING) for v in (frames, inverted))
    assert first.views[0].size == frames["view1"].shape[2:0:-1]
    assert not np.array_equal(first.detections["view1"].descriptor, second.detections["view1"].descriptor)
    assert api.render(tmp_path).stat().st_size and api.read_result(tmp_path).views[0].source is None


@pytest.mark.parametrize(
    ("boxes", "videos", "message"),
    [
        ({}, (), "no views"),
        ({"../a": ROW}, (), "cannot name a view"),
        ({str(k): ROW for k in range(33)}, (), "the limit is 32"),
        ({"a": ROW[:, :4]}, (), r"shape \(1, 4\)"),
        ({"a": ROW * [0, 1, 1, 1, 1, 1]}, (), "frame 0"),
        ({"a": api.Boxes.of([1], [0, 0, np.nan, 5])}, (), "not a number"),
        ({"a": ROW}, {"a": np.zeros((2, 8, 8, 3))}, "give uint8"),
        ({"a": ROW}, {"b": np.zeros((2, 8, 8, 3), np.uint8)}, "view 'b' is missing"),
    ],
)
def test_bad_arrays_are_refused(boxes, videos, message):
    with pytest.raises(api.InputError, match=message):
        api.associate(boxes, videos=videos)


def test_paths_may_be_text(tmp_path):
    with pytest.raises(api.InputError, match="no such file"):
        api.associate({"a": ROW}, linking=api.Linking(weights=str(tmp_path / "absent")))
    with pytest.raises(api.InputError, match="no such file"):
        api.train([str(tmp_path / "absent")], str(tmp_path / "net.safetensors"))


def test_importing_it_loads_no_network_and_no_video_library():
    code = "import sys, mvtrack.api; print(*{'torch', 'matplotlib', 'av', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
