"""The rows and columns of a fixed camera's keyframe that are worth searching, given the keyframes beside it.

A target either is where one of those shows a box, or makes the frame differ from both. Leaving out whole rows
and columns keeps the scene's layout, and gives each target some of its own surroundings.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from mvtrack.boxes import Boxes, centres
from mvtrack.observe.camera_motion import IDENTITY
from mvtrack.observe.chunk import CHUNK, Chunk, find_changes

MARGIN = 0.03  # of the frame's short side, around all that was found or has changed
CELL = 32  # input pixels, as a network's coarsest features go: a part of one costs as much as the whole
NARROWEST = 9  # cells: in less, DETR misplaces boxes by enough to lose small targets
SUFFICIENT = 0.6  # of a frame's side, where that is less


class Cutout(NamedTuple):
    columns: np.ndarray
    rows: np.ndarray

    def cut(self, image: np.ndarray) -> np.ndarray:
        return image.take(self.rows, axis=0).take(self.columns, axis=1)

    def put_back(self, boxes: Boxes) -> Boxes:
        """In the frame's pixels. A box moves with its centre, so one across a seam keeps its size."""
        places = centres(boxes.xyxy).astype(int).T
        shifts = np.transpose([lines[place] - place for lines, place in zip(self, places, strict=True)])
        return replace(boxes, xyxy=boxes.xyxy + np.tile(shifts, 2))


def choose_cutout(chunk: Chunk, found: Mapping[int, Boxes], index: int, scale: float) -> Cutout | None:
    """None for the whole frame. The detector scales the frame by `scale`."""
    beside = _keyframes_beside(chunk, np.array(list(found), int), index)
    if not beside:
        return None
    active = np.minimum.reduce([find_changes(chunk.thumbnails[k], chunk.thumbnails[index]) for k in beside])
    xyxy = np.vstack([found[k].xyxy for k in beside]) * np.tile(chunk.shrink, 2)
    for left, top, right, bottom in xyxy.clip(0).astype(int):
        active[top : bottom + 1, left : right + 1] = 1
    size = chunk.plan.working_size
    return Cutout(*(_choose_lines(active.any(axis), size[axis], min(size), CELL / scale) for axis in (0, 1)))


def _keyframes_beside(chunk: Chunk, keyframes: np.ndarray, index: int) -> list[int]:
    """The last one and any next one; none if the camera moved between them, or if a whole frame is due."""
    before, after = np.sort(keyframes[keyframes < index])[-1:], np.sort(keyframes[keyframes > index])[:1]
    if not len(before):
        return []
    start, stop, count = before[0], max([index, *after]), chunk.first - chunk.plan.first
    due = not len(after) and (count + start) // CHUNK < (count + index) // CHUNK
    moved = (chunk.camera_motion[start + 1 : stop + 1] != IDENTITY).any()
    return [] if due or moved or chunk.blank[start : stop + 1].any() else [start, *after]


def _choose_lines(active: np.ndarray, count: int, side: int, cell: float) -> np.ndarray:
    """Of `count` rows or columns, whole cells of those nearest to the thumbnail's `active` ones."""
    idle = ~active[np.arange(count) * len(active) // count]
    distance = cv2.distanceTransform(idle.view(np.uint8)[None], cv2.DIST_L1, 3)[0]
    needed = max((distance <= MARGIN * side).sum(), min(NARROWEST * cell, SUFFICIENT * count))
    return np.sort(distance.argsort(kind="stable")[: int(np.ceil(needed / cell) * cell)])
