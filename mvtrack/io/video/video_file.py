"""A video file as the frames of a view.

Frames are indexed from the packets' timestamps, without decoding. That allows seeking, and keeps frame
numbers right after a damaged frame. Where packets do not stand for frames one to one (a raw stream, a
truncated file, interlaced fields, reordered frames in AVI), the file is decoded once and frames are counted.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from mvtrack.errors import InputError
from mvtrack.io.limit_checks import check_footage
from mvtrack.io.video.clock import mend_clock
from mvtrack.io.video.decoding import (
    Display,
    decode_frames,
    is_raw,
    open_container,
    stated_rate,
    video_stream,
)
from mvtrack.io.video.packets import NO_STAMP, Packets, stamp_of
from mvtrack.settings import DEFAULT_FPS
from mvtrack.sources import Size

PROBED_FRAMES = 8  # decoded to see whether they carry the packets' timestamps
SEEK_COST = 8  # frames: a seek that skips fewer is slower than decoding them
RETREATS = 3  # to an earlier keyframe, when decoding from one starts too late
INDEX_LAST = (".mp4", ".m4v", ".mov", ".3gp")  # cameras write their index only when the recording ends
SEEKABLE = ("mov", "matroska", "avi")  # containers with an index; in others a seek may overshoot


class VideoFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.files: Sequence[Path] = [path]
        with self._open() as container:
            stream = video_stream(container)
            codec = stream.codec_context
            check_footage(path, (codec.width, codec.height), stream.frames)
            tick, rate, raw = float(stream.time_base or 0), stated_rate(container), is_raw(container)
            kind = container.format.name  # AVI only guesses at the timestamps of reordered frames
            seekable = kind.startswith(SEEKABLE) and not (kind == "avi" and codec.has_b_frames)
            packets = Packets.of(container)
        with self._open() as container:
            decoded = decode_frames(container)
            if (first := next(decoded, None)) is None:
                raise InputError(f"{path}: no frame of this video can be decoded")
            self.display = Display.of(video_stream(container), first)
            self.size, self.stored_size = self.display.size, self.display.stored_size
            check_footage(path, self.size, len(packets.stamps))
            try:
                self.display.show(first, self.size)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            shown = map(stamp_of, chain([first], decoded))
            head = list(islice(shown, PROBED_FRAMES))
            # The first packets may need frames from before the file.
            stamps = packets.stamps[packets.stamps >= head[0]]
            self.stamped = packets.whole and packets.orderly and stamps[: len(head)].tolist() == head
            self.stamps = stamps if self.stamped else np.array([*head, *shown])
        times = None if raw or NO_STAMP in self.stamps else mend_clock(self.stamps, tick, rate or DEFAULT_FPS)
        self.times = np.arange(len(self.stamps)) / (rate or DEFAULT_FPS) if times is None else times
        self.rate_stated = times is not None or rate is not None
        keys = np.isin(stamps, packets.keys) & (seekable and self.stamped)
        self.entries = np.union1d(0, keys.nonzero()[0])
        if not packets.whole:
            logging.getLogger(__name__).warning(f"{path} is truncated: only {len(self.times)} frames decode")

    def _open(self) -> InputContainer:
        try:
            # An absolute path, so that a name with a colon is not taken for a network protocol.
            return open_container(str(self.path.absolute()))
        except av.FFmpegError as error:
            indexed = isinstance(error, av.InvalidDataError) and self.path.suffix.lower() in INDEX_LAST
            cause = ". If it was cut short, it lacks its index: copy it again, or repair it" * indexed
            raise InputError(f"{self.path} cannot be read as a video: {error.strerror}{cause}") from None

    def decode(self, indices: Iterable[int], size: Size) -> Iterator[tuple[int, np.ndarray | None]]:
        display = replace(self.display)
        with self._open() as container:
            cursor = _Cursor(self, container)
            for index in indices:
                frame = cursor.reach(index)
                yield index, None if frame is None else display.show(frame, size)


class _Cursor:
    """A place in an open video, which moves forward by decoding, or by seeking where that is quicker."""

    def __init__(self, video: VideoFile, container: InputContainer) -> None:
        self.video, self.container, self.stream = video, container, video_stream(container)
        if video.stamped:  # with threads, a broken packet takes its neighbours along
            self.stream.codec_context.thread_type = "AUTO"
        self.decoded, self.at = decode_frames(container), -1
        self.frame: av.VideoFrame | None = None
        self.lag = (
            0  # frames from a keyframe to the first whole picture, which intra refresh builds up slowly
        )

    def reach(self, index: int) -> av.VideoFrame | None:
        if self._entry(index) > self.at + SEEK_COST:
            for _ in range(1 + RETREATS):
                self._seek(entry := self._entry(index))
                if self.at <= index or not entry:
                    break
                self.lag = index - entry + 1
        while self.at < index:
            self._advance()
        return self.frame if self.at == index else None

    def _entry(self, index: int) -> int:
        entries = self.video.entries
        return int(entries[entries.searchsorted(max(index - self.lag, 0), "right") - 1])

    def _seek(self, entry: int) -> None:
        self.container.seek(int(self.video.stamps[entry]), stream=self.stream)
        self.decoded = decode_frames(self.container)
        self._advance()

    def _advance(self) -> None:
        self.frame = next(self.decoded, None)
        if self.frame is None:
            self.at = len(self.video.stamps)
        elif self.video.stamped and self.frame.pts is not None:
            self.at = int(self.video.stamps.searchsorted(self.frame.pts))
        else:
            self.at += 1
