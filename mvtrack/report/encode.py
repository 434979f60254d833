"""Writes H.264 video that ordinary players and browsers open."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

# RGB is converted by BT.601. Unless the file says so, players take large frames for BT.709 and shift colours.
OPTIONS = {"preset": "veryfast", "crf": "23", "colorspace": "smpte170m"}


def write_video(path: Path, images: Iterable[np.ndarray], fps: float) -> None:
    """Encodes RGB images of one size as MP4. H.264 needs an even width and height."""
    # An absolute path, so that a name with a colon is not taken for a network protocol.
    with av.open(str(path.absolute()), "w", format="mp4") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, OPTIONS)
        stream.codec_context.thread_type = "FRAME"  # so images are drawn while earlier ones are encoded
        converter = VideoReformatter()
        for index, image in enumerate(images):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), "rgb24")
            container.mux(stream.encode(converter.reformat(frame, format="yuv420p", threads=1)))
        container.mux(stream.encode())
