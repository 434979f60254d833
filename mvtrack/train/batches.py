"""Batches of image pairs, made ahead of the training step."""

import itertools
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from mvtrack.boxes import Boxes, areas
from mvtrack.classes import CLASSES
from mvtrack.detect.network import GREY
from mvtrack.train.augment import random_warp, recolour, warp_boxes, warp_image
from mvtrack.train.crowd import crowded
from mvtrack.train.data import Footage, Moment

MIN_INSIDE = 0.2  # the share of a box that must stay on the canvas
AHEAD = 8  # batches


@dataclass(frozen=True)
class Batch:
    """Images 2k and 2k + 1 show one moment, from two views where the scene has two. Then a row a target."""

    images: Tensor  # (B, 3, H, W) RGB from 0 to 1; bytes until `to` has moved them
    image: Tensor  # (N,) the index of the target's image
    clip: Tensor  # (N,) the index of its scene and view in the footage
    xyxy: Tensor  # (N, 4) pixels
    label: Tensor  # (N,) an index into the design's classes
    identity: Tensor  # (N,) from 0, shared across views
    visibility: Tensor  # (N,) from 0 to 1

    def facing(self) -> Tensor:
        """(N, N) whether two rows lie in the two images of a moment."""
        return self.image[:, None] == self.image ^ 1

    def counterparts(self) -> Tensor:
        """(N, N) whether two rows are one target in the two images of a moment."""
        return self.facing() & (self.identity[:, None] == self.identity)

    def to(self, device: torch.device) -> Self:
        columns = (getattr(self, field.name) for field in fields(self))
        if device.type == "cuda":
            columns = (column.pin_memory().to(device, non_blocking=True) for column in columns)
        moved = type(self)(*columns)
        return replace(moved, images=moved.images / 255)


def make_batch(
    footage: Footage,
    moments: Sequence[Moment],
    random: np.random.Generator,
    augment: bool,
    crowding: float = 0,
) -> Batch:
    """`crowding` is the share of images that also get the targets of another frame."""
    classes = np.array([CLASSES[name] for name in footage.design.classes])
    images: list[np.ndarray] = []
    targets = []
    for moment in moments:
        flip = random.random() < 0.5  # both views or neither, so that their layouts do not mirror each other
        for chosen in random.choice(len(moment), 2, replace=len(moment) < 2):
            clip, frame = moment[chosen]
            image, boxes = footage.image(clip, frame), footage.boxes(clip, frame)
            if random.random() < crowding:
                other = footage.any_frame(clip, random)
                more = footage.boxes(clip, other)
                image = crowded(
                    [image, footage.image(clip, other)], [boxes.xyxy, more.xyxy], footage.background(clip)
                )
                boxes = Boxes.concatenate([boxes, more])
            warp = random_warp(footage.sizes[clip], flip, random) if augment else np.eye(2, 3)
            whole = warp_boxes(boxes.xyxy, warp)
            xyxy = whole.clip(0, np.tile(footage.canvas, 2))
            known = boxes.label[:, None] == classes
            kept = (areas(xyxy) > MIN_INSIDE * areas(whole)) & known.any(axis=1)
            place = np.full((2, len(boxes)), [[len(images)], [clip]])
            columns = *place, xyxy.astype("f4"), known.argmax(axis=1), boxes.id, boxes.score.astype("f4")
            targets.append([column[kept] for column in columns])
            image = recolour(image, random) if augment else image
            images.append(warp_image(image, warp, footage.canvas, GREY))
    table = (torch.from_numpy(np.concatenate(column)) for column in zip(*targets, strict=True))
    return Batch(torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2), *table)


def training_batch(footage: Footage, size: int, crowding: float, seed: Sequence[int], step: int) -> Batch:
    """Depends on the seed and the step alone, so that a resumed run sees what an unbroken one would."""
    count = len(footage.moments)
    passes, places = np.divmod(step * size // 2 + np.arange(size // 2), count)
    orders = {number: np.random.default_rng([*seed, 0, number]).permutation(count) for number in set(passes)}
    moments = [footage.moments[orders[number][place]] for number, place in zip(passes, places, strict=True)]
    return make_batch(footage, moments, np.random.default_rng([*seed, 1, step]), True, crowding)


def training_batches(
    footage: Footage, size: int, crowding: float, seed: Sequence[int], first: int
) -> Generator[Batch, None, None]:
    """The batches from step `first` on. Threads suffice, since OpenCV does the work outside the GIL."""
    make = partial(training_batch, footage, size, crowding, seed)
    with ThreadPoolExecutor(AHEAD) as pool:
        waiting = deque(pool.submit(make, step) for step in range(first, first + AHEAD))
        for step in itertools.count(first + AHEAD):
            yield waiting.popleft().result()
            waiting.append(pool.submit(make, step))


def validation_batches(footage: Footage, size: int) -> Iterator[Batch]:
    random = np.random.default_rng(0)
    for start in range(0, len(footage.moments), size // 2):
        yield make_batch(footage, footage.moments[start : start + size // 2], random, augment=False)
