"""Merging boxes, and how a network that was trained on crops is given its scale."""

from types import SimpleNamespace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from mvtrack.boxes import Boxes, iou
from mvtrack.detect import suppression
from mvtrack.detect.joint_detector import JointDetector
from mvtrack.detect.search import Search
from mvtrack.nets.design import Design
from mvtrack.resizing import fit, resize, size_of
from mvtrack.settings import Detecting


class Squares(JointDetector):
    """Finds white squares in its input, as a person and, less surely, as a motorcycle."""

    def __init__(self):
        self.design, self.image_size = Design(size=(1360, 765), embedding=0), None
        self.strong, self.weak = 0.3, 0.1

    def __call__(self, images, sides=()):
        return [self.find(image, sides[0] if sides else 640) for image in images]

    def find(self, image, side):
        seen = resize(image, fit(size_of(image), side))[..., 0] > 127
        blobs = cv2.connectedComponentsWithStats(seen.view(np.uint8))[2][1:]
        xyxy = np.hstack([blobs[:, :2], blobs[:, :2] + blobs[:, 2:4]]) * max(image.shape) / side
        return Boxes.concatenate([Boxes.of(0, xyxy, score=s, label=k) for s, k in ((0.9, 1), (0.5, 4))])


def view_of(size, squares):
    image = np.zeros((*size[::-1], 3), np.uint8)
    for x, y, side in squares:
        image[y : y + side, x : x + side] = 255
    return SimpleNamespace(size=size, read=lambda frames, at: [(n, resize(image, at)) for n in frames])


@pytest.mark.parametrize(
    ("size", "side", "tiles"),
    [
        ((1280, 720), 100, 1),  # shrunk
        ((1280, 720), 30, 2),
        ((1280, 720), 8, 4),  # enlarged, up to the limit
        ((3840, 2160), 90, 2),  # as at a third of the size
        ((1280, 720), 0, 2),  # nothing to go by: the footage's own scale
    ],
)
def test_the_scale_follows_the_size_of_the_targets(size, side, tiles):
    view = view_of(size, [(100, 100, side), (700, 400, side)])
    assert Search(Squares(), Detecting()).choose_tiles(view, 1, 1) == tiles


def test_small_and_large_targets_are_each_found_once():
    squares = np.array([(100 + 90 * k, 50, 14) for k in range(12)] + [(400, 200, 450)])
    view, search = view_of((1280, 720), squares), Search(Squares(), Detecting())
    [boxes] = search([view.read([1], view.size)[0][1]], [search.choose_tiles(view, 1, 1)])
    true = np.hstack([squares[:, :2], squares[:, :2] + squares[:, 2:]])
    assert boxes.label.tolist() == [1] * len(true)
    assert iou(boxes.xyxy[:, None], true).max(axis=0).min() > 0.8


@pytest.mark.parametrize("seed", range(5))
def test_frames_that_are_merged_together_give_what_each_gives_alone(seed, monkeypatch):
    monkeypatch.setattr(suppression, "MAX_BOXES_PER_FRAME", 70)
    random = np.random.default_rng(seed)

    def answer(count):
        corners = random.uniform(0, 60, (count, 2))
        xyxy = np.hstack([corners, corners + random.uniform(25, 40, (count, 2))])
        return Boxes.of(0, xyxy, score=random.random(count), label=random.choice([1, 3], count))

    answers = [answer(count) for count in random.permutation([0, 1, 9, 30, 64, 400])]
    images = [np.full((90 + k, 100, 3), k, np.uint8) for k in range(len(answers))]
    detector = Mock(weak=0.1, strong=0.5, side_effect=lambda s: [answers[i.max()] for i in s])
    search = Search(detector, Detecting())
    together = search(images, [1] * len(images))
    assert max(map(len, together)) == 70
    for boxes, image in zip(together, images, strict=True):
        assert boxes.to_mot()[:, 1:].tolist() == search([image], [1])[0].to_mot()[:, 1:].tolist()
        same_class = boxes.label[:, None] == boxes.label
        assert np.triu(iou(boxes.xyxy[:, None], boxes.xyxy) * same_class, 1).max(initial=0) <= 0.7
