import cv2
import numpy as np
import pytest
import torch

from mvtrack.nets.design import Design
from mvtrack.progress import silent
from mvtrack.train.augment import random_warp, warp_boxes, warp_image
from mvtrack.train.scenes.crowd import crowd
from mvtrack.train.scenes.frame_store import FrameStore, moments_of
from mvtrack.train.scenes.labelled_views import read_labelled_views
from mvtrack.train.scenes.pairs import training_batch
from mvtrack.train.split import split


@pytest.fixture(scope="module")
def store(scene):
    views = read_labelled_views([scene], None, None, ())
    return FrameStore(views, moments_of(views), Design(size=(96, 64)), scene.parent, silent)


@pytest.mark.parametrize("seed", range(10))
def test_a_box_follows_its_target_through_a_warp(seed):
    y, x = np.mgrid[:200, :300] + 0.5
    image = 255 * (((x - 120) / 20) ** 2 + ((y - 100) / 40) ** 2 <= 1).astype(np.uint8)
    warp = random_warp((300, 200), bool(seed % 2), np.random.default_rng(seed))
    rows, columns = (warp_image(image, warp, (320, 224), 0) > 127).nonzero()
    drawn = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    np.testing.assert_allclose(warp_boxes(np.array([[100.0, 60, 140, 140]]), warp)[0], drawn, atol=1)


def test_images_come_in_pairs_of_views_and_boxes_stay_on_them(store):
    for step in range(10):
        batch = training_batch(store, 4, 0.5, (0, 0), step)
        assert batch.images.shape == (4, 3, 64, 96)
        views = [batch.view[batch.image == image].unique().item() for image in range(4)]
        assert sorted(views[:2]) == sorted(views[2:]) == [0, 1]
        assert (batch.xyxy >= 0).all()
        assert (batch.xyxy[:, 2:] <= torch.tensor([96, 64])).all()


def test_a_damaged_frame_teaches_no_target(tmp_path):
    (tmp_path / "gt").mkdir()
    (tmp_path / "gt" / "a.txt").write_text("1,1,40,20,20,30\n2,1,40,20,20,30\n")
    (tmp_path / "a").mkdir()
    cv2.imwrite(str(tmp_path / "a" / "1.jpg"), np.full((64, 96, 3), 90, np.uint8))
    (tmp_path / "a" / "2.jpg").write_text("lost")
    views = read_labelled_views([tmp_path], None, None, ())
    store = FrameStore(views, moments_of(views), Design(size=(96, 64)), tmp_path, silent)
    assert [len(store.boxes(0, frame)) for frame in (1, 2)] == [1, 0]


def test_a_pasted_target_hides_only_those_behind_it_and_brings_no_background():
    ground = np.zeros((40, 40, 3), np.uint8)
    own, other = ground.copy(), ground.copy()
    own[5:15, 5:15], own[20:35, 20:30], other[10:25, 10:25] = 100, 100, 200
    boxes = [np.array([[5, 5, 15, 15], [20, 20, 30, 35]]), np.array([[6, 6, 28, 25]])]
    image = crowd([own, other], boxes, ground)[..., 0]
    assert (image[12, 12], image[22, 22], image[7, 7]) == (200, 100, 100)


def test_validation_moments_are_not_trained_on():
    moments = [[(0, frame)] for frame in range(5000)]
    kept, held = split(moments, [])
    assert sorted(kept + held) == moments
    assert 50 <= len(held) <= 60
