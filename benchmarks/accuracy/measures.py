"""The figures that several groups share."""

from itertools import combinations

import numpy as np

from benchmarks.accuracy.scenes import Views
from mvtrack.boxes import NO_ID, Boxes, iou
from mvtrack.joins import join, paired
from mvtrack.metrics import score_scene


def scores(truth: Views, tracks: Views, *names: str) -> dict[str, float]:
    overall = score_scene(truth, tracks).overall
    return {name: overall[name] for name in names}


def count_identities(views: Views) -> int:
    return len(np.unique(np.concatenate([boxes.id for boxes in views.values()])))


def judge_pairs(truth: Views, tracks: Views) -> dict[tuple[str, str], np.ndarray]:
    """By pair of views, whether each two boxes that share a frame and an ID lie on different targets."""
    keys, targets, wrong = {}, {}, {}
    for name, boxes in tracks.items():
        target = _targets(truth[name], boxes)
        keys[name], targets[name] = paired(boxes.frame, boxes.id)[target != NO_ID], target[target != NO_ID]
    for first, second in combinations(tracks, 2):
        a, b = join(keys[first], keys[second])
        wrong[first, second] = targets[first][a] != targets[second][b]
    return wrong


def _targets(truth: Boxes, boxes: Boxes) -> np.ndarray:
    """The true ID that each box overlaps most, from an IoU of 0.5."""
    row, true = join(boxes.frame, truth.frame)
    overlap, target = iou(boxes.xyxy[row], truth.xyxy[true]), np.full(len(boxes), NO_ID)
    order = np.argsort(overlap)[np.count_nonzero(overlap < 0.5) :]
    target[row[order]] = truth.id[true[order]]
    return target
