"""Batches of square crops at every angle and over a wide range of scales. Small targets keep their pixels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mvtrack.boxes import areas, centres, sizes
from mvtrack.classes import plain_name
from mvtrack.detect.letterbox import GREY
from mvtrack.io.datasets.image_sets.labelled_image import LabelledImage
from mvtrack.nets.design import STRIDE, padded
from mvtrack.resizing import resize
from mvtrack.train.augment import warp_boxes, warp_image
from mvtrack.train.images.photometric import degrade
from mvtrack.train.job import Batch

SIDE = 448  # pixels, at most
TYPICAL = 64.0  # pixels: an image is shrunk until the root of its median target's area is no more
ZOOM = (0.5, 2.6)  # times that scale
STRETCH = 0.15  # the deviation of the logarithm of width over height
AIMED, CLOSE = 0.65, 0.12  # the shares of crops that are aimed at a target, and that are close-ups of one
FILL = (0.25, 0.9)  # of a crop's side: what a close-up's target takes. No aimed crop's takes more
MAX_ZOOM = 4.0  # of a close-up
TURNS = {"none": 0.45, "right angles": 0.25, "any": 0.3}
OBLIQUE_WEIGHT = 0.3  # of a box's loss after any turn, since its new bounds are a guess
MIXED = 0.12  # the share of crops that are blended with another
MIN_INSIDE = 0.25  # the share of a box that must stay in the crop
MIN_AREA = 12.0  # pixels
CLIP_NAME = re.compile(r"[^_-]*")  # frames of one clip are named alike up to the first separator


@dataclass(frozen=True)
class CropBatch(Batch):
    weight: Tensor  # (N,) how far the target's box is to be trusted
    labelled: Tensor  # (B, 1, H / 4, W / 4) false in ignored regions


class Crop(NamedTuple):
    pixels: np.ndarray
    labelled: np.ndarray
    xyxy: np.ndarray
    label: np.ndarray
    weight: np.ndarray


def base_zoom(image: LabelledImage, long_side: int | None) -> float:
    if long_side:
        return long_side / max(image.size)
    return min(TYPICAL / np.sqrt(np.median(areas(image.xyxy))), 1.0) if len(image.xyxy) else 1.0


class Crops:
    def __init__(
        self, images: Sequence[LabelledImage], classes: Sequence[str], long_side: int | None, upright: bool
    ) -> None:
        self.images, self.upright = images, upright
        self.zooms = np.array([base_zoom(image, long_side) for image in images])
        self.sizes = np.array([image.size for image in images]) * self.zooms[:, None]
        self.side = min(padded(self.sizes.max()), SIDE)
        number = {plain_name(name): index for index, name in enumerate(classes)}
        self.labels = [np.array([number.get(plain_name(n), -1) for n in i.names], int) for i in images]
        # Rare classes and short clips come up more often than their share, by its root.
        self.rarity = np.bincount(np.concatenate(self.labels) % (len(classes) + 1)).clip(1) ** -0.5
        names = [f"{image.path.parent}/{CLIP_NAME.findall(image.path.stem)[0]}" for image in images]
        _, clip, length = np.unique(names, return_inverse=True, return_counts=True)
        interest = np.array([self.rarity[label].sum() for label in self.labels])
        chances = (interest + interest.mean() + 1e-9) / np.sqrt(length[clip])
        self.chances = chances / chances.sum()

    def training_batch(self, size: int, seed: Sequence[int], step: int) -> CropBatch:
        random = np.random.default_rng([*seed, step])
        crops = []
        for index in random.choice(len(self.images), size // 2, p=self.chances):
            pixels = self.images[index].pixels()  # decoding is the dearest step, so it serves two crops
            crops += [self._crop(index, pixels, *self._random_warp(index, random)) for _ in range(2)]
        for index in np.flatnonzero(random.random(size) < MIXED):
            crops[index] = mix_up(crops[index], crops[index - 2], random.uniform(0.4, 0.6))
        return _batch([crop._replace(pixels=degrade(crop.pixels, crop.xyxy, random)) for crop in crops])

    def validation_batches(self, size: int) -> Iterator[CropBatch]:
        """One plain crop of each image, round a target."""
        random, crops = np.random.default_rng(0), []
        for index, image in enumerate(self.images):
            warp = self._place(image, np.eye(2) * self.zooms[index], self._aim(index, random), random)
            crops.append(self._crop(index, image.pixels(), warp, 1.0))
        return (_batch(crops[start : start + size]) for start in range(0, len(crops), size))

    def _aim(self, index: int, random: Generator, large: bool = False) -> np.ndarray | None:
        xyxy = self.images[index].xyxy
        chances = self.rarity[self.labels[index]] * (areas(xyxy) ** 2 if large else 1)
        return xyxy[random.choice(len(xyxy), p=chances / chances.sum())] if len(xyxy) else None

    def _random_warp(self, index: int, random: Generator) -> tuple[np.ndarray, float]:
        """An affine map (2, 3) from an image to a crop, and the weight of the boxes that it gives."""
        choice = random.random()
        target = self._aim(index, random, choice < CLOSE) if choice < CLOSE + AIMED else None
        zoom = self.zooms[index] * np.exp(random.uniform(*np.log(ZOOM)))
        if target is not None:
            least, most = np.multiply(FILL, self.side / sizes(target).max())
            zoom = min(random.uniform(least, most), MAX_ZOOM) if choice < CLOSE else min(zoom, most)
        turn = "none" if self.upright else random.choice(list(TURNS), p=list(TURNS.values()))
        angles = {"none": 0, "right angles": 90 * int(random.integers(1, 4)), "any": random.uniform(0, 360)}
        stretch = np.exp(random.normal(0, STRETCH) * np.array([0.5, -0.5])) * [random.choice([-1, 1]), 1]
        linear = cv2.getRotationMatrix2D((0, 0), angles[turn], zoom)[:, :2] * stretch
        return self._place(self.images[index], linear, target, random), OBLIQUE_WEIGHT if turn == "any" else 1

    def _place(
        self, image: LabelledImage, linear: np.ndarray, target: np.ndarray | None, random: Generator
    ) -> np.ndarray:
        """Adds the shift that puts the target, or any spot, in the crop, and little of the outside."""
        reach, size = self.side / 2 / np.hypot(*linear), np.array(image.size)  # in the image's pixels
        if target is None:
            middle = random.uniform(0, size)
        else:
            middle = centres(target) + random.uniform(-0.8, 0.8, 2) * (reach - sizes(target) / 2)
        margin = np.minimum(0.9 * reach, size / 2)
        return np.column_stack([linear, self.side / 2 - linear @ middle.clip(margin, size - margin)])

    def _crop(self, index: int, pixels: np.ndarray, warp: np.ndarray, weight: float) -> Crop:
        image, label = self.images[index], self.labels[index]
        # A long box lies along its target, which fills its corners. A square one may hold any shape.
        sides = sizes(image.xyxy)
        whole = warp_boxes(image.xyxy, warp, (3 * sides.min(axis=1) / sides.max(axis=1)).clip(1.3, 2))
        xyxy = whole.clip(0, self.side)
        kept = (areas(xyxy) > np.maximum(MIN_INSIDE * areas(whole), MIN_AREA)) & (label >= 0)

        labelled = np.ones((self.side // STRIDE,) * 2, np.uint8)
        outlines = image.ignored[:, [[0, 1], [2, 1], [2, 3], [0, 3]]] @ warp[:, :2].T + warp[:, 2]
        for outline in (outlines // STRIDE).astype(np.int32):
            cv2.fillConvexPoly(labelled, outline, 0)

        if (shrink := int(1 / np.hypot(*warp[:, 0]))) > 1:  # a warp alone would skip pixels
            smaller = np.maximum(np.array(image.size) // shrink, 1)
            pixels, warp = resize(pixels, tuple(smaller)), warp * [*(image.size / smaller), 1]
        pixels = warp_image(pixels, warp, (self.side, self.side), GREY)
        return Crop(pixels, labelled, xyxy[kept], label[kept], np.full(kept.sum(), weight))


def mix_up(first: Crop, second: Crop, share: float) -> Crop:
    """Both crops at once, so that targets are met faint, and on grounds that they never stood on."""
    pixels = cv2.addWeighted(first.pixels, share, second.pixels, 1 - share, 0)
    targets = (np.concatenate(columns) for columns in zip(first[2:], second[2:], strict=True))
    return Crop(pixels, first.labelled & second.labelled, *targets)


def _batch(crops: Sequence[Crop]) -> CropBatch:
    pixels, labelled, xyxy, label, weight = zip(*crops, strict=True)
    return CropBatch(
        torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2),
        torch.from_numpy(np.arange(len(crops)).repeat([len(boxes) for boxes in xyxy])),
        torch.from_numpy(np.concatenate(xyxy, dtype="f4")),
        torch.from_numpy(np.concatenate(label)),
        torch.from_numpy(np.concatenate(weight, dtype="f4")),
        torch.from_numpy(np.stack(labelled)[:, None] > 0),
    )
