"""`mvtrack track` on files, with an ONNX detector that finds the one red target."""

import resource
import signal
import subprocess
import sys
import time
from functools import partial

import av
import cv2
import numpy as np
import onnx
import pytest

from mvtrack.boxes import iou
from mvtrack.io.mot.files import read_mot

FIND_RED = """
<ir_version: 9, opset_import: ["": 17], metadata_props: ["names": "{0: 'person'}"]>
find_red (float[1, 3, height, width] images) => (float[1, 1, 6] boxes)
<int64[3] shape = {1, 1, 6}, float[1] half = {0.5},
 float[6] ends = {0, 0, 1, 1, 0, 0}, float[1, 1] label = {0}>
{
    red, green, blue = Split<axis = 1>(images)
    redness = Sub(red, green)
    is_red = Greater(redness, half)
    mask = Cast<to = 1>(is_red)
    columns = ReduceMax<axes = [1, 2], keepdims = 0>(mask)
    rows = ReduceMax<axes = [1, 3], keepdims = 0>(mask)
    left = ArgMax<axis = 1>(columns)
    top = ArgMax<axis = 1>(rows)
    right = ArgMax<axis = 1, select_last_index = 1>(columns)
    bottom = ArgMax<axis = 1, select_last_index = 1>(rows)
    pixels = Concat<axis = 1>(left, top, right, bottom)
    corners = Cast<to = 1>(pixels)
    score = ReduceMax<axes = [1]>(rows)
    row = Concat<axis = 1>(corners, score, label)
    whole = Add(row, ends)
    boxes = Reshape(whole, shape)
}
"""
GROUND = cv2.resize(np.random.default_rng(0).integers(40, 200, (20, 27), np.uint8), (160, 120))


def box_at(seconds):
    left = round(70 + 60 * np.sin(seconds / 2))
    return np.array([left, 40, left + 20, 90])


def pictures(count, fps):
    for index in range(count):
        image, (left, top, right, bottom) = np.dstack([GROUND] * 3), box_at(index / fps)
        image[top:bottom, left:right] = 255, 0, 0
        yield image


def film(path, count, fps=25, codec="libx264", turns=0):
    path.parent.mkdir(exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, fps, {"qp": "15", "qmax": "3"} if codec == "mpeg4" else {})
        stream.height, stream.width = np.rot90(GROUND, turns).shape
        stream.set_display_rotation(-90 * turns)
        for image in pictures(count, fps):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.rot90(image, turns).copy())))
        container.mux(stream.encode())
    return path


def assert_follows(file, count, fps):
    tracks = read_mot(file)
    assert tracks.frame.tolist() == list(range(1, count + 1)) and len(set(tracks.id)) == 1
    assert iou(tracks.xyxy, np.array([box_at(index / fps) for index in range(count)])).min() > 0.7


def files(out):
    return {path.relative_to(out): path.read_bytes() for path in [*out.rglob("*.txt"), *out.glob("*.csv")]}


@pytest.fixture(scope="module")
def track(tmp_path_factory):
    onnx.save(onnx.parser.parse_model(FIND_RED), path := tmp_path_factory.mktemp("model") / "red.onnx")
    return "track", "--detector", path, "--image-size", 160


@pytest.fixture(scope="module")
def long_run(tmp_path_factory, mvtrack, track):
    """A command without its output folder, and the files that it writes when left alone."""
    folder = tmp_path_factory.mktemp("long")
    command = *track, film(folder / "view.mp4", 600), "--detect-every", 1, "-o"
    mvtrack(*command, folder / "out")
    return command, files(folder / "out")


def start(*arguments, **options):
    command = [sys.executable, "-m", "mvtrack", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def assert_resumes(mvtrack, long_run, out):
    command, expected = long_run
    assert not files(out)
    log = mvtrack(*command, out).stderr
    assert files(out) == expected and "frames: 600/600" in log and "frames: 0/600" not in log


def test_unlike_cameras_in_one_run(tmp_path, mvtrack, track):
    upright = film(tmp_path / "north" / "vidéo 1.MOV", 50, turns=1)
    slow = film(tmp_path / "south" / "vidéo 1.MOV", 15, fps=10)
    cut = film(tmp_path / "cut.avi", 60, codec="mpeg4")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    (stills := tmp_path / "stills").mkdir()
    (stills / "notes.txt").write_text("not a frame")
    for frame, image in enumerate(pictures(12, 30), 1):
        cv2.imwrite(stills / f"{frame}.png", image[..., ::-1])

    log = mvtrack(*track, upright, slow, cut, stills, "-o", (out := tmp_path / "out")).stderr
    [north], [south] = out.glob("north*.txt"), out.glob("south*.txt")
    assert_follows(north, 50, 25)
    assert_follows(south, 15, 10)
    assert_follows(out / "stills.txt", 12, 30)
    count = read_mot(out / "cut.txt").frame.max()
    assert 10 < count < 60 and f"cut.avi is truncated: only {count} frames decode" in log


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_to_the_same_files(tmp_path, mvtrack, long_run, stop):
    # A shell starts its background jobs deaf to Ctrl-C, and they pass that on.
    run = start(*long_run[0], tmp_path, preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL))
    while run.poll() is None and sum(path.stat().st_size for path in tmp_path.glob(".*/*/*.observed")) < 20e3:
        time.sleep(0.002)
    run.send_signal(stop)
    assert "Traceback" not in run.communicate()[1] and run.returncode
    assert_resumes(mvtrack, long_run, tmp_path)


def test_a_run_that_fills_the_disk_resumes_to_the_same_files(tmp_path, mvtrack, long_run):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (50_000, 50_000))
    run = start(*long_run[0], tmp_path, preexec_fn=limit)
    message = run.communicate()[1].splitlines()[-1]
    assert run.returncode == 1 and str(tmp_path) in message and "the same command" in message
    assert_resumes(mvtrack, long_run, tmp_path)


def test_a_replaced_video_is_tracked_afresh(tmp_path, mvtrack, track):
    for fps in (25, 10):
        mvtrack(*track, film(tmp_path / "view.mp4", 30, fps), "-o", tmp_path / "out")
        assert_follows(tmp_path / "out" / "view.txt", 30, fps)
