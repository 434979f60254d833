"""A video file as the frames of a view.

Frames are indexed from the packets' timestamps, without decoding. That allows seeking, and keeps frame
numbers right after a damaged frame. Where packets do not stand for frames one to one (a raw stream, a
truncated file, interlaced fields, reordered frames in AVI), the file is decoded once and frames are counted.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mvtrack.errors import InputError
from mvtrack.io.bounds import check_footage
from mvtrack.io.video.packets import Packets, clock, stamp_of, video_stream
from mvtrack.settings import DEFAULT_FPS

PROBED_FRAMES = 8  # decoded to see whether they carry the packets' timestamps
SEEK_COST = 8  # frames: a seek that skips fewer is slower than decoding them
INDEX_LAST = (".mp4", ".m4v", ".mov", ".3gp")  # cameras write their index only when the recording ends
SEEKABLE = ("mov", "matroska", "avi")  # containers with an index; in others a seek may overshoot


class Movie:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.files: Sequence[Path] = [path]
        with self._open() as container:
            stream = video_stream(container)
            check_footage(path, (stream.width, stream.height), stream.frames)
            tick, rate = float(stream.time_base or 0), float(stream.guessed_rate or DEFAULT_FPS)
            kind = container.format.name  # AVI only guesses at the timestamps of reordered frames
            seekable = kind.startswith(SEEKABLE) and not (kind == "avi" and stream.has_b_frames)
            packets = Packets.of(container)
        with self._open() as container:
            decoded = frames(container)
            if (first := next(decoded, None)) is None:
                raise InputError(f"{path}: no frame of this video can be decoded")
            self.transposed, self.flips = orientation(first)
            self.size = (first.height, first.width) if self.transposed else (first.width, first.height)
            check_footage(path, self.size, len(packets.stamps))
            shown = map(stamp_of, chain([first], decoded))
            head = list(islice(shown, PROBED_FRAMES))
            # The first packets may need frames from before the file.
            stamps = packets.stamps[packets.stamps >= head[0]]
            self.stamped = packets.whole and packets.orderly and stamps[: len(head)].tolist() == head
            self.stamps = stamps if self.stamped else np.array([*head, *shown])
        self.times = clock(self.stamps, tick, rate)
        keys = np.isin(stamps, packets.keys) & (seekable and self.stamped)
        self.entries = np.union1d(0, keys.nonzero()[0])
        if not packets.whole:
            logging.getLogger(__name__).warning(f"{path} is truncated: only {len(self.times)} frames decode")

    def _open(self) -> InputContainer:
        try:
            # An absolute path, so that a name with a colon is not taken for a network protocol.
            container = av.open(str(self.path.absolute()), metadata_errors="replace")
        except av.FFmpegError as error:
            indexed = isinstance(error, av.InvalidDataError) and self.path.suffix.lower() in INDEX_LAST
            cause = ". If it was cut short, it lacks its index: copy it again, or repair it" * indexed
            raise InputError(f"{self.path} cannot be read as a video: {error.strerror}{cause}") from None
        streams = container.streams.video
        if not streams or streams[0].codec_context is None or container.format.name == "tty":  # tty is text
            container.close()
            raise InputError(f"{self.path} holds no video that can be decoded")
        return container

    def decode(
        self, indices: Iterable[int], size: tuple[int, int]
    ) -> Iterator[tuple[int, np.ndarray | None]]:
        width, height = size[::-1] if self.transposed else size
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
                    upright = np.flip(image.swapaxes(0, int(self.transposed)), self.flips)
                    yield index, np.ascontiguousarray(upright)


def frames(container: InputContainer) -> Iterator[av.VideoFrame]:
    """Every frame that decodes from here on."""
    stream = video_stream(container)
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            with suppress(av.FFmpegError):
                yield from packet.decode()
    with suppress(av.FFmpegError):
        yield from stream.decode(None)  # what the decoder still holds if reading failed


def orientation(frame: av.VideoFrame) -> tuple[bool, tuple[int, ...]]:
    """What makes a frame upright: whether to swap its axes, and which to reverse after that."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    transposed = abs(b) > abs(a)  # a point (x, y) is shown at (a x + c y, b x + d y)
    return transposed, tuple(axis for axis, sign in enumerate((b, c) if transposed else (d, a)) if sign < 0)
