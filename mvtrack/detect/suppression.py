"""Keeping one box for each target."""

from dataclasses import replace

import numpy as np

from mvtrack.boxes import Boxes, areas, intersections, sizes
from mvtrack.classes import PERSON, kind
from mvtrack.limits import MAX_BOXES_PER_FRAME
from mvtrack.sources import Size

SAME = 0.7  # the IoU from which two boxes show one target
INSIDE = 0.8  # the share of a box that lies in another, from which it is a part of it
BLOCK = 64  # boxes that are compared with the rest at once
WIDE = 0.8  # width over height, from which a person's box may show a group,
HELD = 0.5  # if it holds this share of another person's
ALMOST = 0.8  # that has this share of its score
DEMOTION = 0.5  # times a group's score
MARGIN = 2  # pixels from the frame's edge, which may cut a person down to a wide box


def suppress_repeats(boxes: Boxes, cut: np.ndarray) -> Boxes:
    """One frame's boxes, less repeats and parts of targets that a tile has `cut`."""
    order = np.lexsort((-boxes.score, cut))
    xyxy, kinds, cut = boxes.xyxy[order], kind(boxes.label[order]), cut[order]
    kept = np.ones(len(order), bool)
    for start in range(0, len(order), BLOCK):
        rows = start + np.flatnonzero(kept[start : start + BLOCK])
        later = start + np.flatnonzero(kept[start:])  # it begins with `rows`
        shared, area = intersections(xyxy[rows, None], xyxy[later]), areas(xyxy[later])
        same = shared > SAME * (area[: len(rows), None] + area - shared)
        hides = (same | cut[later] & (shared > INSIDE * area)) & (kinds[rows, None] == kinds[later])
        hides &= rows[:, None] < later
        for row in np.flatnonzero(hides.any(axis=1)):
            if kept[rows[row]]:
                kept[later[hides[row]]] = False
        if kept[: start + BLOCK].sum() >= MAX_BOXES_PER_FRAME:
            break
    return boxes[order[kept][:MAX_BOXES_PER_FRAME]]


def demote_groups(boxes: Boxes, size: Size) -> Boxes:
    """One frame's boxes, with lower scores for those that take people side by side for one wide person."""
    xyxy, (width, height), person = boxes.xyxy, sizes(boxes.xyxy).T, boxes.label == PERSON
    whole = ((xyxy[:, :2] > MARGIN) & (xyxy[:, 2:] < np.subtract(size, MARGIN))).all(axis=1)
    group = person & whole & (width > WIDE * height)
    rivals = person & (boxes.score >= ALMOST * boxes.score[group, None])
    held = intersections(xyxy[group, None], xyxy) > HELD * areas(xyxy)
    group[group] = (rivals & held).sum(axis=1) > 1  # a box holds itself too
    return replace(boxes, score=np.where(group, DEMOTION * boxes.score, boxes.score))
