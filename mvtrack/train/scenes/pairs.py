"""Batches of image pairs: one moment from two views."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mvtrack.boxes import Boxes, areas
from mvtrack.classes import label_of
from mvtrack.detect.letterbox import GREY
from mvtrack.train.augment import jitter_colour, random_warp, warp_boxes, warp_image
from mvtrack.train.job import Batch
from mvtrack.train.scenes.crowd import crowd
from mvtrack.train.scenes.frame_store import FrameStore, Moment

MIN_INSIDE = 0.2  # the share of a box that must stay on the canvas


@dataclass(frozen=True)
class PairBatch(Batch):
    """Images 2k and 2k + 1 show one moment, from two views where the scene has two."""

    view: Tensor  # (N,) the index of the target's view in the store
    identity: Tensor  # (N,) from 0, shared across views
    visibility: Tensor  # (N,) from 0 to 1

    def facing(self) -> Tensor:
        """(N, N) whether two rows lie in the two images of a moment."""
        return self.image[:, None] == self.image ^ 1

    def counterparts(self) -> Tensor:
        """(N, N) whether two rows are one target in the two images of a moment."""
        return self.facing() & (self.identity[:, None] == self.identity)


def make_batch(
    store: FrameStore,
    moments: Sequence[Moment],
    random: np.random.Generator,
    augment: bool,
    crowding: float = 0,
) -> PairBatch:
    """`crowding` is the share of images that also get the targets of another frame."""
    classes = np.array([label_of(name) for name in store.design.classes])
    images: list[np.ndarray] = []
    targets = []
    for moment in moments:
        flip = random.random() < 0.5  # both views or neither, so that their layouts do not mirror each other
        for chosen in random.choice(len(moment), 2, replace=len(moment) < 2):
            view, frame = moment[chosen]
            image, boxes = store.image(view, frame), store.boxes(view, frame)
            if random.random() < crowding:
                other = store.any_frame(view, random)
                more = store.boxes(view, other)
                image = crowd(
                    [image, store.image(view, other)], [boxes.xyxy, more.xyxy], store.background(view)
                )
                boxes = Boxes.concatenate([boxes, more])
            warp = random_warp(store.sizes[view], flip, random) if augment else np.eye(2, 3)
            whole = warp_boxes(boxes.xyxy, warp)
            xyxy = whole.clip(0, np.tile(store.canvas, 2))
            known = boxes.label[:, None] == classes
            kept = (areas(xyxy) > MIN_INSIDE * areas(whole)) & known.any(axis=1)
            place, source = np.full((2, len(boxes)), [[len(images)], [view]])
            columns = (
                place,
                xyxy.astype("f4"),
                known.argmax(axis=1),
                source,
                boxes.id,
                boxes.score.astype("f4"),
            )
            targets.append([column[kept] for column in columns])
            image = jitter_colour(image, random) if augment else image
            images.append(warp_image(image, warp, store.canvas, GREY))
    table = (torch.from_numpy(np.concatenate(column)) for column in zip(*targets, strict=True))
    return PairBatch(torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2), *table)


def training_batch(
    store: FrameStore, size: int, crowding: float, seed: Sequence[int], step: int
) -> PairBatch:
    count = len(store.moments)
    passes, places = np.divmod(step * size // 2 + np.arange(size // 2), count)
    orders = {number: np.random.default_rng([*seed, 0, number]).permutation(count) for number in set(passes)}
    moments = [store.moments[orders[number][place]] for number, place in zip(passes, places, strict=True)]
    return make_batch(store, moments, np.random.default_rng([*seed, 1, step]), True, crowding)


def validation_batches(store: FrameStore, size: int) -> Iterator[PairBatch]:
    random = np.random.default_rng(0)
    for start in range(0, len(store.moments), size // 2):
        yield make_batch(store, store.moments[start : start + size // 2], random, augment=False)
