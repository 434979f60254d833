"""Keeping one box for each target."""

import numpy as np

from mvtrack.boxes import Boxes, areas, intersections, iou
from mvtrack.classes import kind
from mvtrack.limits import MAX_BOXES_PER_FRAME

SAME = 0.7  # the IoU from which two boxes show one target
INSIDE = 0.8  # the share of a box that lies in another, from which it is a part of it
SPANNED = 0.8  # the IoU with their common bounds from which a box shows a group of surer ones


def distinct(boxes: Boxes, cut: np.ndarray) -> Boxes:
    """One frame's boxes, less repeats, boxes round groups, and parts of targets that a tile has `cut`."""
    order = np.lexsort((-boxes.score, cut))
    xyxy, kinds, cut = boxes.xyxy[order], kind(boxes.label[order]), cut[order]
    kept: list[int] = []
    waiting = np.arange(len(order))
    while len(waiting) and len(kept) < MAX_BOXES_PER_FRAME:
        best, waiting = waiting[0], waiting[1:]
        if is_group(xyxy[best], xyxy[kept][kinds[kept] == kinds[best]]):
            continue
        kept.append(best)
        rest = xyxy[waiting]
        part = cut[waiting] & (intersections(xyxy[best], rest) > INSIDE * areas(rest))
        waiting = waiting[~((iou(xyxy[best], rest) > SAME) | part) | (kinds[waiting] != kinds[best])]
    return boxes[order[kept]]


def is_group(box: np.ndarray, surer: np.ndarray) -> bool:
    members = surer[intersections(box, surer) > INSIDE * areas(surer)]
    return len(members) > 1 and iou(box, np.r_[members[:, :2].min(0), members[:, 2:].max(0)]) > SPANNED
