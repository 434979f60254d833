"""Seeded damage to detections: dropout, false boxes and jitter."""

from dataclasses import dataclass, replace

import numpy as np

from mvtrack.boxes import NO_ID, Boxes, sizes
from mvtrack.errors import InputError
from mvtrack.metrics.overlaps import Overlaps, ranks
from mvtrack.simulate.settings import Damage

THINNEST = 0.1  # the share of its size under which jitter does not shrink a box


@dataclass(frozen=True)
class Damaged:
    """One view's boxes at every rate. A box lost at one is lost at all higher ones, so curves are smooth."""

    boxes: Boxes  # without ids, and shuffled within each frame because the order would tell them
    endurance: np.ndarray  # the highest rate that each box survives

    def at(self, rate: float) -> Boxes:
        return self.boxes[self.endurance >= rate]


def damage_view(
    boxes: Boxes, truth: Boxes | None, fps: float, dark: bool, damage: Damage, rng: np.random.Generator
) -> Damaged:
    """`dark` says whether this is the view that goes dark, and `truth` tells targets apart for bursts."""
    # Random numbers are dealt out by row, so rows are first put in an order that the file's does not affect.
    boxes = boxes[np.lexsort((boxes.id, boxes.score, *boxes.xyxy.T, boxes.frame))].without_appearance()
    if damage.mode == "burst":
        boxes = boxes.with_ids(_targets(boxes, truth))
    boxes = Boxes.concatenate([_jittered(boxes, damage.jitter, rng), _false(boxes, damage.false_boxes, rng)])
    boxes = boxes[np.lexsort((rng.random(len(boxes)), boxes.frame))]
    if damage.mode == "random" or not len(boxes):
        endurance = rng.random(len(boxes))
    elif damage.mode == "burst":
        endurance = _bursts(boxes, max(round(damage.burst * fps), 1), rng)
    else:
        endurance = _darkness(boxes.frame, rng) if dark else np.ones(len(boxes))
    return Damaged(boxes.with_ids(NO_ID), endurance)


def _jittered(boxes: Boxes, deviation: float, rng: np.random.Generator) -> Boxes:
    size = sizes(boxes.xyxy)
    xyxy = boxes.xyxy + rng.normal(0, deviation, boxes.xyxy.shape) * np.tile(size, 2)
    xyxy[:, 2:] = np.maximum(xyxy[:, 2:], xyxy[:, :2] + THINNEST * size)
    return replace(boxes, xyxy=xyxy)


def _false(boxes: Boxes, share: float, rng: np.random.Generator) -> Boxes:
    """Copies of random boxes, with their frames, sizes, scores and classes, put anywhere in the view."""
    like = boxes[np.sort(rng.integers(max(len(boxes), 1), size=round(share * len(boxes))))]
    size = sizes(like.xyxy)
    corner = rng.random(size.shape) * (boxes.xyxy[:, 2:].max(axis=0, initial=0) - size)
    return replace(like, xyxy=np.hstack([corner, corner + size])).with_ids(NO_ID)


def _targets(boxes: Boxes, truth: Boxes | None) -> np.ndarray:
    """Which target each box shows: its own id, or else that of the true box which it matches."""
    if not len(boxes) or (boxes.id != NO_ID).any():
        return boxes.id
    if truth is None:
        raise InputError("--mode burst drops whole targets, so boxes without IDs need --gt")
    close = Overlaps.of(truth, boxes).close()
    matches = close.match(close.iou)
    targets = np.full(len(boxes), NO_ID)
    targets[matches[matches >= 0]] = truth.id[matches >= 0]
    return targets


def _bursts(boxes: Boxes, length: int, rng: np.random.Generator) -> np.ndarray:
    """Cuts each target's time into stretches, at a phase of its own, which are lost or kept whole."""
    target = ranks(np.where(boxes.id == NO_ID, -1 - np.arange(len(boxes)), boxes.id))
    stretch = (boxes.frame + rng.integers(length, size=len(boxes))[target]) // length
    return rng.random(len(boxes))[ranks(stretch * len(boxes) + target)]


def _darkness(frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One stretch, the rate's share of the clip, that grows both ways from a random moment."""
    place, moment = (frames - frames[0] + 0.5) / (frames[-1] - frames[0] + 1), rng.uniform(0.1, 0.9)
    return np.maximum((moment - place) / moment, (place - moment) / (1 - moment))
