"""Writes H.264 video that ordinary players and browsers open."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

# RGB is converted by BT.601. Unless the file says so, players take large frames for BT.709 and shift colours.
OPTIONS = {"preset": "veryfast", "crf": "23", "colorspace": "smpte170m"}
CHROMA = np.array([[-37.797, -74.203, 112], [112, -93.786, -18.214]]) / 255  # U and V, about 128


def write_video(path: Path, images: Iterable[np.ndarray], fps: float) -> None:
    """Encodes RGB images of one size as MP4. H.264 needs an even width and height."""
    # An absolute path, so that a name with a colon is not taken for a network protocol.
    with av.open(str(path.absolute()), "w", format="mp4") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, OPTIONS)
        stream.codec_context.thread_type = "FRAME"  # so images are drawn while earlier ones are encoded
        for index, image in enumerate(images):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_numpy_buffer(_to_yuv(image), "yuv420p")))
        container.mux(stream.encode())


def _to_yuv(image: np.ndarray) -> np.ndarray:
    """The planes of YUV 4:2:0, one below the other, in a third of FFmpeg's time."""
    planes = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
    # OpenCV takes the colour of one pixel in four, which would leave every other thin line grey.
    half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    chroma = cv2.transform(half, np.column_stack([CHROMA, [128, 128]])[[0, 1, 1]])  # three rows are quickest
    planes[len(image) :].reshape(2, *half.shape[:2])[:] = cv2.split(chroma)[:2]
    return planes
