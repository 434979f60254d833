"""From anything that FFmpeg opens to pictures as a player shows them. Nothing here seeks."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mvtrack.errors import InputError
from mvtrack.io.video.images import to_bytes
from mvtrack.limits import FPS_RANGE
from mvtrack.sources import Size

# Before version 19, which dropped this option, PyAV refuses a file whose title is not UTF-8.
LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
NO_TIMESTAMPS = 0x80  # among the flags of a format, as AVFMT_NOTIMESTAMPS
STRETCHES = (1.02, 4.0)  # a pixel's long side over its short one: less is rounding, and more is a mistake
BT709, YCGCO, BT2020 = 1, 8, 9  # colour matrices, numbered as in H.273
CONVERTIBLE = (0, BT709, 2, 4, 5, 6, 7, BT2020)  # by FFmpeg's scaler
FROM_YCGCO = np.array([[1, -1, 1, 0], [1, 1, 0, -128], [1, -1, -1, 256]], float)


def open_container(location: str, **options: Any) -> InputContainer:
    """Takes `av.open`'s options, and raises its errors."""
    container = av.open(location, "r", **LENIENT, **options)
    decodable = any(stream.codec_context for stream in container.streams.video)
    if not decodable or container.format.name == "tty":  # tty is text
        container.close()
        raise InputError(f"{location} holds no video that can be decoded")
    return container


def video_stream(container: InputContainer) -> av.VideoStream:
    """The footage, and not a cover picture or a camera's preview."""
    streams = (stream for stream in container.streams.video if stream.codec_context)
    return max(streams, key=lambda s: (not s.disposition & s.disposition.attached_pic, s.codec_context.width))


def is_raw(container: InputContainer) -> bool:
    """Whether it is a bare stream, for which FFmpeg makes up timestamps and 25 fps."""
    return bool(container.format.flags & NO_TIMESTAMPS)


def stated_rate(container: InputContainer) -> float | None:
    stream = video_stream(container)
    rate = stream.codec_context.framerate if is_raw(container) else stream.guessed_rate
    return float(rate) if rate and FPS_RANGE[0] <= float(rate) <= FPS_RANGE[1] else None


def decode_frames(container: InputContainer) -> Iterator[av.VideoFrame]:
    """Every frame that decodes from here on."""
    stream = video_stream(container)
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            with suppress(av.FFmpegError):
                yield from packet.decode()
    with suppress(av.FFmpegError):
        yield from stream.decode(None)  # what the decoder still holds if reading failed


@dataclass(frozen=True)
class Display:
    """How a stream's frames are shown. One thread uses one; `dataclasses.replace` makes another."""

    stored_size: Size  # upright
    size: Size  # with square pixels too
    transposed: bool
    flips: tuple[int, ...]  # the axes to reverse, after any transposition
    # Setting one up costs more than converting a frame.
    converter: VideoReformatter = field(default_factory=VideoReformatter, init=False)

    @classmethod
    def of(cls, stream: av.VideoStream, first: av.VideoFrame) -> Self:
        side = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (1, 0, 0, 0, 1) if side is None else np.frombuffer(bytes(side), np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)  # a point (x, y) is shown at (a x + c y, b x + d y)
        flips = tuple(axis for axis, sign in enumerate((b, c) if transposed else (d, a)) if sign < 0)
        stored = shown = first.width, first.height
        aspect = float(stream.sample_aspect_ratio or 1)
        if STRETCHES[0] < max(aspect, 1 / aspect) <= STRETCHES[1]:  # one side grows, so no detail is lost
            shown = round(first.width * max(aspect, 1)), round(first.height / min(aspect, 1))
        return cls(stored[::-1], shown[::-1], True, flips) if transposed else cls(stored, shown, False, flips)

    def show(self, frame: av.VideoFrame, size: Size) -> np.ndarray:
        try:
            image = self._to_rgb(frame, *(size[::-1] if self.transposed else size))
        except av.FFmpegError:
            raise InputError(
                f"pixels stored as {frame.format.name} cannot be read: convert to H.264"
            ) from None
        return np.ascontiguousarray(np.flip(image.swapaxes(0, int(self.transposed)), self.flips))

    def _to_rgb(self, frame: av.VideoFrame, width: int, height: int) -> np.ndarray:
        def convert(pixels: str, **options: Any) -> np.ndarray:
            options |= {"interpolation": "BILINEAR" if self.size == self.stored_size else "BICUBIC"}
            return self.converter.reformat(frame, width, height, pixels, threads=1, **options).to_ndarray()

        if frame.format.name.startswith("gray16"):
            return cv2.cvtColor(to_bytes(convert("gray16le")), cv2.COLOR_GRAY2RGB)
        if (matrix := frame.colorspace) in CONVERTIBLE:
            return convert("rgb24")
        frame.colorspace = BT2020 if matrix > BT2020 else BT709  # the nearest; brightness stays right
        try:
            if matrix != YCGCO:
                return convert("rgb24")
            return cv2.transform(cv2.merge(list(convert("yuv444p", dst_color_range="JPEG"))), FROM_YCGCO)
        finally:
            frame.colorspace = matrix  # the frame may be shown again
