"""A video file as the frames of a view.

Frames are indexed from the packets' timestamps, without decoding. That allows seeking, and keeps frame
numbers right after a damaged frame. Where packets do not stand for frames one to one (a raw stream, a
truncated file, interlaced fields, reordered frames in AVI), the file is decoded once and frames are counted.
"""

import logging
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mvtrack.errors import InputError
from mvtrack.io.bounds import check_footage
from mvtrack.limits import MAX_FRAME_NUMBER
from mvtrack.settings import DEFAULT_FPS

PROBED_FRAMES = 8  # decoded to see whether they carry the packets' timestamps
SEEK_COST = 8  # frames: a seek that skips fewer is slower than decoding them
SEEKABLE = ("mov", "matroska", "avi")  # containers with an index; in others a seek may overshoot
SHORTFALL = 0.5  # seconds by which a whole file may end before its stated duration
NO_STAMP = -(2**63)


class Movie:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.files: Sequence[Path] = [path]
        with self._open() as container:
            stream = video_stream(container)
            check_footage(path, (stream.width, stream.height), stream.frames)
            tick, rate = float(stream.time_base or 0), float(stream.guessed_rate or DEFAULT_FPS)
            stamps, keys, whole = index_packets(container)
            kind = container.format.name  # AVI only guesses at the timestamps of reordered frames
            exact = kind.startswith(SEEKABLE) and not (kind == "avi" and stream.has_b_frames)
        with self._open() as container:
            head = [(f.pts, f.width, f.height, f.rotation) for f in islice(frames(container), PROBED_FRAMES)]
        if not head:
            raise InputError(f"{path}: no frame of this video can be decoded")
        start, width, height, rotation = head[0]
        self.turns = round(rotation / 90) % 4  # anticlockwise
        self.size = (height, width) if self.turns % 2 else (width, height)
        check_footage(path, self.size, len(stamps))

        stamps = stamps[stamps >= (start or 0)]  # a stream may begin with frames that need earlier ones
        self.stamped = whole and increasing(stamps) and stamps[: len(head)].tolist() == [h[0] for h in head]
        if not self.stamped:
            with self._open() as container:
                stamps = np.sort([NO_STAMP if f.pts is None else f.pts for f in frames(container)])
        self.stamps = stamps
        self.entries = np.union1d(0, (np.isin(stamps, keys) & exact & self.stamped).nonzero()[0])
        self.times = (stamps - stamps[0]) * tick if increasing(stamps) else np.arange(len(stamps)) / rate
        if not whole:
            logging.getLogger(__name__).warning(f"{path} is truncated: only {len(stamps)} frames decode")

    def _open(self) -> InputContainer:
        try:
            # An absolute path, so that a name with a colon is not taken for a network protocol.
            container = av.open(str(self.path.absolute()), metadata_errors="replace")
        except av.FFmpegError as error:
            raise InputError(f"{self.path} cannot be read as a video: {error.strerror}") from None
        streams = container.streams.video
        if not streams or streams[0].codec_context is None or container.format.name == "tty":  # tty is text
            container.close()
            raise InputError(f"{self.path} holds no video that can be decoded")
        return container

    def decode(
        self, indices: Iterable[int], size: tuple[int, int]
    ) -> Iterator[tuple[int, np.ndarray | None]]:
        width, height = size[::-1] if self.turns % 2 else size
        converter = VideoReformatter()  # setting one up costs more than converting a frame
        with self._open() as container:
            stream = video_stream(container)
            if self.stamped:  # with threads, a broken packet takes its neighbours along
                stream.thread_type = "AUTO"
            decoded, at, frame = frames(container), -1, None
            for index in indices:
                entry = self.entries[self.entries.searchsorted(index, "right") - 1]
                if entry > at + SEEK_COST:
                    container.seek(int(self.stamps[entry]), stream=stream)
                    decoded = frames(container)
                while at < index:
                    if (frame := next(decoded, None)) is None:
                        at = len(self.stamps)
                    elif self.stamped and frame.pts is not None:
                        at = int(self.stamps.searchsorted(frame.pts))
                    else:
                        at += 1
                if frame is None or at > index:
                    yield index, None
                else:
                    image = converter.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
                    yield index, np.ascontiguousarray(np.rot90(image, self.turns))


def video_stream(container: InputContainer) -> av.VideoStream:
    """The footage, and not a cover picture or a camera's preview."""
    return max(
        container.streams.video,
        key=lambda s: (not s.disposition & s.disposition.attached_pic, (s.codec_context and s.width) or 0),
    )


def frames(container: InputContainer) -> Iterator[av.VideoFrame]:
    """Every frame that decodes from here on."""
    stream = video_stream(container)
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            with suppress(av.FFmpegError):
                yield from packet.decode()
    with suppress(av.FFmpegError):
        yield from stream.decode(None)  # what the decoder still holds if reading failed


def index_packets(container: InputContainer) -> tuple[np.ndarray, np.ndarray, bool]:
    """The sorted timestamps of all frames, those to seek to, and whether the file is whole."""
    stream = video_stream(container)
    stamps, keys, end, corrupt = array("q"), array("q"), 0.0, False
    with suppress(av.FFmpegError):
        for packet in container.demux():
            stamp = NO_STAMP if packet.pts is None else packet.pts
            if stamp != NO_STAMP:  # of any stream, as the stated duration may be the sound's
                end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream_index == stream.index and packet.size and not packet.is_discard:
                stamps.append(stamp)
                corrupt = packet.is_corrupt
                if packet.is_keyframe:
                    keys.append(stamp)
            if len(stamps) > MAX_FRAME_NUMBER:
                break
    stated = (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # its duration is scaled to what is left of the file
        stated = float(stream.frames * (stream.time_base or 0))
    return np.sort(stamps), np.array(keys), not corrupt and not 0 < end < stated - SHORTFALL


def increasing(stamps: np.ndarray) -> bool:
    return bool(len(stamps) and stamps[0] != NO_STAMP and (np.diff(stamps) > 0).all())
