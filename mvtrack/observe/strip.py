"""The part of a keyframe that is worth searching, once the keyframes on both sides of it are known.

It is a strip along the frame's long side, so a detector sees it at the frame's own scale.
"""

from collections.abc import Mapping

import cv2
import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.observe.camera_motion import IDENTITY
from mvtrack.observe.chunk import Chunk

# Shares of the frame's short side:
MARGIN = 0.06  # around all that was found or has moved
NARROWEST = 0.4  # a detector needs some surroundings
STEP = 32  # pixels in which a strip's breadth grows, as a network prepares itself anew for each shape


def whole_frame(chunk: Chunk) -> np.ndarray:
    return np.array([0, 0, *chunk.plan.working_size])


def active_strip(chunk: Chunk, found: Mapping[int, Boxes], index: int) -> np.ndarray:
    """The corners of a strip with the boxes of the keyframes around this one, and all motion between them."""
    corners, keyframes = whole_frame(chunk), np.array(list(found), int)
    before, after = keyframes[keyframes < index], keyframes[keyframes > index]
    if not (len(before) and len(after)):
        return corners
    a, b = before.max(), after.min()
    if (chunk.camera_motion[a + 1 : b + 1] != IDENTITY).any() or chunk.blank[a : b + 1].any():
        return corners
    left, top, width, height = cv2.boundingRect(chunk.changes[a + 1 : b + 1].max(axis=0))
    moved = np.array([[left, top, left + width, top + height]] * bool(width)).reshape(-1, 4)
    xyxy = np.vstack([found[a].xyxy, found[b].xyxy, moved / np.tile(chunk.shrink, 2)])
    if len(xyxy):
        axis = int(corners[3] <= corners[2])  # across the strip
        side, low, high = corners[2 + axis], xyxy[:, axis].min(), xyxy[:, 2 + axis].max()
        low, high = max(low - MARGIN * side, 0), min(high + MARGIN * side, side)
        breadth = min(np.ceil(max(high - low, NARROWEST * side) / STEP) * STEP, side)
        start = round(np.clip((low + high - breadth) / 2, 0, side - breadth))
        corners[axis::2] = start, start + breadth
    return corners
