"""Keeping one box for each target. Many frames go together, as calls cost more than their boxes do."""

from dataclasses import replace

import numpy as np

from mvtrack.boxes import Boxes, areas, intersections, sizes
from mvtrack.classes import PERSON, kind
from mvtrack.joins import join
from mvtrack.limits import MAX_BOXES_PER_FRAME

SAME = 0.7  # the IoU from which two boxes show one target
INSIDE = 0.8  # the share of a box that lies in another, from which it is a part of it
BLOCK = 64  # boxes that are compared with the rest at once
WIDE = 0.8  # width over height, from which a person's box may show a group,
HELD = 0.5  # if it holds this share of another person's
ALMOST = 0.8  # that has this share of its score
DEMOTION = 0.5  # times a group's score
MARGIN = 2  # pixels from the frame's edge, which may cut a person down to a wide box


def suppress_repeats(boxes: Boxes, cut: np.ndarray) -> Boxes:
    """Each frame's boxes, the surest first, less repeats and parts of targets that a tile has `cut`."""
    order = np.lexsort((-boxes.score, cut, boxes.frame))
    frame, xyxy, kinds, cut = boxes.frame[order], boxes.xyxy[order], kind(boxes.label[order]), cut[order]
    kept = np.ones(len(order), bool)
    for start in range(0, len(order), BLOCK):
        last = boxes.rows(frame[start : start + BLOCK][-1])  # the frame in which the block ends
        rows = start + np.flatnonzero(kept[start : start + BLOCK])
        later = start + np.flatnonzero(kept[start : last.stop])  # it begins with `rows`
        shared, area = intersections(xyxy[rows, None], xyxy[later]), areas(xyxy[later])
        same = shared > SAME * (area[: len(rows), None] + area - shared)
        hides = (same | cut[later] & (shared > INSIDE * area)) & (kinds[rows, None] == kinds[later])
        hides &= (rows[:, None] < later) & (frame[rows, None] == frame[later])
        for row in np.flatnonzero(hides.any(axis=1)):
            if kept[rows[row]]:
                kept[later[hides[row]]] = False
        if kept[last.start : start + BLOCK].sum() >= MAX_BOXES_PER_FRAME:
            kept[start + BLOCK : last.stop] = False
    rank = np.arange(kept.sum()) - frame[kept].searchsorted(frame[kept])
    return boxes[order[kept][rank < MAX_BOXES_PER_FRAME]]


def demote_groups(boxes: Boxes, sizes_by_frame: np.ndarray) -> Boxes:
    """With lower scores for the boxes that take people side by side for one wide person."""
    xyxy, (width, height), person = boxes.xyxy, sizes(boxes.xyxy).T, boxes.label == PERSON
    whole = ((xyxy[:, :2] > MARGIN) & (xyxy[:, 2:] < sizes_by_frame[boxes.frame] - MARGIN)).all(axis=1)
    wide = np.flatnonzero(person & whole & (width > WIDE * height))
    outer, inner = join(boxes.frame[wide], boxes.frame)
    held = intersections(xyxy[wide[outer]], xyxy[inner]) > HELD * areas(xyxy[inner])
    held &= person[inner] & (boxes.score[inner] >= ALMOST * boxes.score[wide[outer]])
    score = boxes.score.copy()
    score[wide[np.bincount(outer[held], minlength=len(wide)) > 1]] *= DEMOTION  # a box holds itself too
    return replace(boxes, score=score)
