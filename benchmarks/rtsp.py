"""Cameras on loopback, for tests and benchmarks: a real RTSP server, and videos sent to it in real time."""

import socket
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

PASSWORD = "s3cret"
SETTINGS = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
- user: viewer
  pass: {password}
  permissions: [{{action: read}}, {{action: publish}}]
paths:
  all_others:
"""


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    """Runs mediamtx, and gives its address with the password."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "mediamtx.yml").write_text(SETTINGS.format(port=port, password=PASSWORD))
    with subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=folder) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.05)
            yield f"rtsp://viewer:{PASSWORD}@127.0.0.1:{port}"
        finally:
            server.terminate()


def encode(path: Path, images: Iterable[np.ndarray], fps: int) -> Path:
    """As a camera does: H.264 with a keyframe each second, and no frame that waits for a later one."""
    with av.open(str(path), "w") as container:
        options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18", "g": str(fps)}
        stream = container.add_stream("libx264", fps, options)
        for index, image in enumerate(images):
            if not index:
                stream.height, stream.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return path


class Camera:
    """Sends an `encode`d video. Until it is told when to `begin`, it repeats the first frame."""

    def __init__(self, video: Path, address: str) -> None:
        self.address, self.begin = address, np.inf  # by `time.monotonic`
        self.plugged = True
        self._source = av.open(str(video))
        self._stream = self._source.streams.video[0]
        self._packets = [(bytes(p), p.is_keyframe) for p in self._source.demux(self._stream) if p.size]
        self.fps, self._output, self._origin = float(self._stream.average_rate), None, time.monotonic()
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "Camera":
        self._send(0, time.monotonic())
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._source.close()

    @property
    def count(self) -> int:
        return len(self._packets)

    @property
    def end(self) -> float:
        return self.begin + self.count / self.fps

    def _run(self) -> None:
        while not self._stop.wait(1 / self.fps) and time.monotonic() < self.begin - 2 / self.fps:
            self._send(0, time.monotonic())
        for index in range(self.count):
            if self._stop.is_set() or self._stop.wait(
                max(self.begin + index / self.fps - time.monotonic(), 0)
            ):
                break
            self._send(index, self.begin + index / self.fps)
        self.plugged = False
        self._send(0, 0)

    def _send(self, index: int, moment: float) -> None:
        if self._output and not self.plugged:
            self._output = self._output.close()
        elif self.plugged:
            if not self._output:
                self._output = av.open(self.address, "w", format="rtsp", options={"rtsp_transport": "tcp"})
                self._output.add_stream_from_template(self._stream)
            packet = av.Packet(self._packets[index][0])
            packet.stream, packet.time_base = self._output.streams[0], Fraction(1, 90_000)
            packet.pts = packet.dts = round((moment - self._origin) * 90_000)
            packet.is_keyframe = self._packets[index][1]
            self._output.mux(packet)
