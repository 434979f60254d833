import shutil
import socket
import time
from contextlib import closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import islice
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pytest

from benchmarks import rtsp
from mvtrack import api
from mvtrack.live.capture.streams import Stream, StreamClock
from mvtrack.live.live_run import run_live

ROOT = Path(__file__).parent.parent.parent


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    if not shutil.which("mediamtx"):
        pytest.skip("mediamtx is not installed")
    with rtsp.serving(tmp_path_factory.mktemp("server")) as address:
        yield address


def until(steps, condition):
    deadline = time.monotonic() + 120
    for step in steps:
        if condition(step):
            return step
        assert time.monotonic() < deadline


def test_a_camera_that_drops_rejoins_while_the_other_goes_on(address, scene, tmp_path, caplog):
    videos = [rtsp.encode(tmp_path / f"{name}.mp4", [scene.image(name, 1)], 10) for name in scene.cameras]
    api.write_rig(tmp_path / "rig.json", scene.rig())
    linking = api.Linking(weights=ROOT / "weights/rendered.safetensors", rig=tmp_path)
    with (
        rtsp.Camera(videos[0], f"{address}/a") as first,
        rtsp.Camera(videos[1], f"{address}/b"),
        closing(run_live([f"{address}/a", f"{address}/b"], tmp_path / "out", linking=linking)) as steps,
    ):

        def shared(step):
            return {target.id for target in step.targets if len(target.boxes) == 2}

        before = shared(until(steps, lambda step: len(shared(step)) >= 3))
        first.plugged = False
        # A line does not wait for a frame that is late, so any one step may lack the running view too.
        gone = until(steps, lambda step: set(step.frames) == {"view2"})
        later = until(steps, lambda step: step.seconds > gone.seconds + 1 and set(step.frames) == {"view2"})
        assert {target.id for target in later.targets} >= before
        first.plugged = True
        assert len(before & shared(until(steps, lambda step: len(shared(step)) >= 3))) >= 3
    assert "has stopped sending" in caplog.text and "is back" in caplog.text
    written = "".join(path.read_text() for path in (tmp_path / "out").glob("*.*") if path.is_file())
    assert rtsp.PASSWORD not in caplog.text + written


def test_a_wrong_password_or_path_is_named(mvtrack, address):
    said = mvtrack("live", f"door={address.replace(rtsp.PASSWORD, 'hunter2')}/a", status=2).stderr
    assert "door" in said and "password is wrong" in said and "hunter2" not in said
    said = mvtrack("live", f"door={address}/nothing", status=2).stderr
    assert "no stream at this path" in said and rtsp.PASSWORD not in said


def test_a_wrong_address_is_named(mvtrack):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))  # ours, and it takes no connection
        where = f"127.0.0.1:{held.getsockname()[1]}"
        said = mvtrack("live", f"rtsp://me:hunter 2@{where}/a?token=hunter{'3' * 300}", status=2).stderr
    assert where in said and "check the address" in said and "hunter" not in said


@pytest.mark.parametrize("seed", range(3))
def test_a_streams_clock_sees_through_delays_bursts_and_restarts(seed):
    taken = np.arange(1500) / 25
    arrived = np.maximum(taken + 0.1 + np.random.default_rng(seed).exponential(0.03, len(taken)), 1)
    arrived[(taken > 20) & (taken < 21)] = 21.2
    stamps = 500 + taken * 1.0005 - 530 * (taken > 40)
    clock, now, times = StreamClock(hurry=True), 0, []
    for stamp, moment in zip(stamps, arrived, strict=True):
        times.append(now := clock(stamp, max(now, moment)))
    assert (np.diff(times) > 0).all() and np.abs(times - taken - 0.1)[taken > 2].max() < 0.15
    assert np.median(np.abs(times - taken - 0.1)) < 0.01


def test_a_file_on_a_server_is_played_once(tmp_path):
    rtsp.encode(tmp_path / "clip.ts", [np.zeros((64, 64, 3), np.uint8)] * 5, 25)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            stream = Stream("clip", f"http://127.0.0.1:{server.server_port}/clip.ts", None)
            stream.working_size = stream.size
            assert len([*islice(stream.play(Event()), 6)]) == 5
        finally:
            server.shutdown()
