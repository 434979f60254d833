"""Keeping one box for each target."""

import numpy as np

from mvtrack.boxes import Boxes, areas, intersections, iou
from mvtrack.classes import kind
from mvtrack.limits import MAX_BOXES_PER_FRAME

SAME = 0.7  # the IoU from which two boxes show one target
INSIDE = 0.8  # the share of a box that lies in another, from which it is a part of it


def distinct(boxes: Boxes, cut: np.ndarray) -> Boxes:
    """One frame's boxes, less repeats and parts of targets that a tile has `cut`."""
    order = np.lexsort((-boxes.score, cut))
    xyxy, kinds, cut = boxes.xyxy[order], kind(boxes.label[order]), cut[order]
    kept: list[int] = []
    waiting = np.arange(len(order))
    while len(waiting) and len(kept) < MAX_BOXES_PER_FRAME:
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        rest = xyxy[waiting]
        part = cut[waiting] & (intersections(xyxy[best], rest) > INSIDE * areas(rest))
        waiting = waiting[~((iou(xyxy[best], rest) > SAME) | part) | (kinds[waiting] != kinds[best])]
    return boxes[order[kept]]
