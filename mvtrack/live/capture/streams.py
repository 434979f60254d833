"""Cameras and other streams: opened, put on this machine's clock, and opened again when they fail."""

import logging
import re
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import as_completed
from functools import partial
from itertools import chain
from pathlib import Path
from threading import Event

import av
import numpy as np
from av.container import InputContainer

from mvtrack.errors import InputError, hide_passwords
from mvtrack.io.limit_checks import check_footage
from mvtrack.io.video.decoding import (
    Display,
    decode_frames,
    is_raw,
    open_container,
    stated_rate,
    video_stream,
)
from mvtrack.live.background import in_background
from mvtrack.live.capture.arguments import WEBCAM
from mvtrack.settings import DEFAULT_FPS, Linking
from mvtrack.sources import Size

logger = logging.getLogger(__name__)

WEBCAM_FORMATS = {"darwin": "avfoundation", "win32": "dshow"}  # v4l2 elsewhere
OPTIONS = {"rtsp_flags": "prefer_tcp", "analyzeduration": "300000", "fpsprobesize": "0"}
TIMEOUTS = (6.0, 3.0)  # seconds: to open, and without data
SEGMENTED, SEGMENTED_TIMEOUTS = ("hls", "dash"), (20.0, 20.0)
REFUSALS = (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError)
BACKOFF = (0.25, 2.0)  # the first and the longest pause before another attempt, in seconds
CATCH_UP = 4.0  # times its own rate, at which a stream's backlog is played
LEAK = 0.002  # seconds a second by which the least delay is forgotten, since clocks drift
JUMP = 2.0  # seconds by which timestamps are off, from which they are taken up anew
SHORTEST = 1e-3  # seconds between frames


class StreamClock:
    """The times of a stream's frames: its own timestamps, plus the least delay with which they have come."""

    def __init__(self, hurry: bool) -> None:
        """In a `hurry`, early frames show that others were held up. Otherwise they wait for their time."""
        self.hurry, self.offset, self.stamp, self.seconds = hurry, np.inf, np.inf, -np.inf

    def __call__(self, stamp: float, now: float) -> float:
        step, self.stamp = stamp - self.stamp, stamp
        early = stamp + self.offset - now
        if step <= 0 or early < -JUMP or (early > JUMP and step > JUMP):
            self.offset = now - stamp
        elif early < 0:
            self.offset += min(LEAK * step, -early)
        elif self.hurry:
            self.offset -= min(early, step * (1 - 1 / CATCH_UP))
        self.seconds = max(stamp + self.offset, self.seconds + SHORTEST)
        return self.seconds


class Stream:
    def __init__(self, name: str, location: str, fps: float | None) -> None:
        """Waits for its first picture. `fps` replaces its timestamps."""
        self.name, self.location, self.fps = name, location, fps
        try:
            self._container = self._open()
            self._frames = decode_frames(self._container)
            first = next(self._frames, None)
        except (av.FFmpegError, ValueError) as error:
            raise InputError(f"{self}: {_explain(error)}") from None
        except InputError:
            first = None
        if first is None:
            raise InputError(f"{self}: it sends no video that can be decoded")
        self._frames, self._display = (
            chain([first], self._frames),
            Display.of(video_stream(self._container), first),
        )
        self.size = self._display.size
        check_footage(self, self.size, 1)
        self.picture = self._display.show(first, self.size)
        self.working_size: Size | None = None  # frames are dropped until this is set

    def __str__(self) -> str:
        """Without the credentials, which may hold any character."""
        scheme, slashes, rest = self.location.partition("://")
        return hide_passwords(f"{self.name} ({scheme}{slashes}{rest.rpartition('@')[2].partition('?')[0]})")

    def play(self, stop: Event) -> Iterator[tuple[float, np.ndarray]]:
        """Each frame with its `time.monotonic`, until `stop` or the end of a stream that has one."""
        last = -np.inf
        while True:
            with self._container as container:
                finite, piped = container.duration is not None or (container.size or 0) > 0, self._is_piped
                clock = StreamClock(hurry=not (finite or piped or container.format.name in SEGMENTED))
                clock.seconds = last
                for stamp, frame in self._stamp(container):
                    while finite and not (self.working_size or stop.wait(0.01)):
                        pass
                    last = clock(stamp, now := time.monotonic())
                    if stop.wait(max(last - now, 0)):
                        return
                    if self.working_size:
                        yield last, self._display.show(frame, self.working_size)
            if finite or piped or not self._reconnect(stop):
                return

    @property
    def _is_piped(self) -> bool:
        return self.location.startswith("pipe:") or (
            "://" not in self.location and Path(self.location).is_fifo()
        )

    def _stamp(self, container: InputContainer) -> Iterator[tuple[float, av.VideoFrame]]:
        untimed = is_raw(container) or container.format.name == "mpjpeg"
        period, stamp = 1 / (self.fps or stated_rate(container) or DEFAULT_FPS), 0.0
        for frame in self._frames:
            if self.fps or untimed or frame.time is None:
                stamp = time.monotonic() if untimed and not self.fps else stamp + period
            else:
                stamp = frame.time
            yield stamp, frame

    def _open(self) -> InputContainer:
        location, options = self.location, {"options": OPTIONS, "timeout": TIMEOUTS}
        if WEBCAM.fullmatch(location):
            options = {"format": WEBCAM_FORMATS.get(sys.platform, "v4l2")}
            location = (
                f"/dev/video{location}" if location.isdecimal() and sys.platform == "linux" else location
            )
        elif location.endswith(".sdp") and "://" not in location:
            options["options"] = OPTIONS | {"protocol_whitelist": "file,udp,rtp"}
        elif re.search(r"\.(m3u8|mpd)\b", location):
            options["timeout"] = SEGMENTED_TIMEOUTS
        return open_container(location, **options)

    def _reconnect(self, stop: Event) -> bool:
        logger.warning(f"{self} has stopped sending: reconnecting, while the other views go on")
        pause, since, told = BACKOFF[0], time.monotonic(), False
        while not stop.wait(pause):
            pause = min(2 * pause, BACKOFF[1])
            try:
                self._container = self._open()
            except (av.FFmpegError, InputError) as error:
                if isinstance(error, REFUSALS) and not told:
                    logger.warning(f"{self}: {_explain(error)}")
                    told = True
                continue
            frames = decode_frames(self._container)
            if first := next(frames, None):
                self._frames = chain([first], frames)
                logger.warning(f"{self} is back after {time.monotonic() - since:.0f} s")
                return True
            self._container.close()
        return False


def connect(locations: Mapping[str, str], linking: Linking) -> dict[str, Stream]:
    """All at once. The first that fails is named without waiting for the rest."""
    opened = {
        name: in_background(partial(Stream, name, own, linking.fps_of(name)))
        for name, own in locations.items()
    }
    for future in as_completed(opened.values()):
        future.result()
    return {name: future.result() for name, future in opened.items()}


def _explain(error: Exception) -> str:
    """FFmpeg's own message repeats the address, with its password."""
    if isinstance(error, REFUSALS):
        return "the user name or password is wrong or missing; in them, write # as %23 and / as %2F"
    if isinstance(error, av.error.HTTPNotFoundError):
        return "the server has no stream at this path: check the address"
    if isinstance(error, av.error.ExitError | av.error.TimeoutError):
        return "it does not answer: check the address, and that the camera is on"
    reason = getattr(error, "strerror", None) or "this FFmpeg cannot read it"
    return f"cannot open it ({reason}): check the address"
