import json
from itertools import islice

import cv2
import numpy as np
import pytest
import torch

from mvtrack.boxes import iou
from mvtrack.io.datasets.image_sets import read_split
from mvtrack.nets import weights
from mvtrack.train.images import crops
from mvtrack.train.prefetch import in_processes, in_threads

TINY = ("--backbone", "test_resnet", "--no-pretrained")


def draw_set(folder, count, balls=3):
    """Discs on images of mixed sizes, in YOLO's layout."""
    random = np.random.default_rng(0)
    for name in ("images", "labels"):
        (folder / name).mkdir()
    for number in range(count):
        size = np.array([(64, 48), (48, 64), (64, 64)][number % 3])
        image, rows = np.full((*size[::-1], 3), 114, np.uint8), []
        for cell in random.permutation(4)[:balls]:
            centre, radius = (
                (size * (np.array(divmod(cell, 2)) + 0.5) / 2).astype(int),
                random.integers(5, 10),
            )
            cv2.circle(image, centre.tolist(), int(radius), (255, 255, 255), cv2.FILLED)
            rows.append([0, *(centre + 0.5) / size, *(2 * radius + 1) / size])
        cv2.imwrite(str(folder / "images" / f"{number}.png"), image)
        np.savetxt(folder / "labels" / f"{number}.txt", rows)
    (folder / "data.yaml").write_text("train: images\nnames: [ball]\n")
    return folder / "data.yaml"


@pytest.fixture(scope="module")
def balls(tmp_path_factory):
    return draw_set(tmp_path_factory.mktemp("balls"), 9)


def test_a_users_own_class_is_learnt_scored_tracked_and_taught_on(mvtrack, balls, tmp_path):
    net = tmp_path / "net.safetensors"
    mvtrack("train", balls, "-o", net, "--steps", 100, *TINY)

    scores = json.loads(mvtrack("evaluate", balls, net, "--json").stdout)
    assert scores["classes"]["ball"]["ap50"] > 0.8
    assert scores["overall"]["targets"] == 27

    view, out = tmp_path / "view", tmp_path / "out"
    view.mkdir()
    for frame in range(8):
        (view / f"{frame}.png").write_bytes((balls.parent / "images" / "2.png").read_bytes())
    mvtrack("track", view, "--weights", net, "--classes", "ball", "--min-score", 0.2, "-o", out)
    assert (out / "identities.csv").read_text().count("ball") == 3

    mvtrack("train", view, "--labels", out, "--weights", net, "-o", tmp_path / "joint", "--steps", 1)
    design = weights.load(tmp_path / "joint").design
    assert (design.classes, design.embedding) == (("ball",), 128)


def test_a_box_follows_its_target_into_every_crop(tmp_path, monkeypatch):
    monkeypatch.setattr(crops, "degrade", lambda pixels, *_: pixels)
    monkeypatch.setattr(crops, "MIXED", 0)
    batch = crops.Crops(read_split(draw_set(tmp_path, 6, 1), "train"), ["ball"], None, False).training_batch(
        60, (0, 0), 0
    )
    whole = ((batch.xyxy > 0) & (batch.xyxy < 64)).all(dim=1)
    assert whole.sum() > 30
    for image, xyxy in zip(batch.image[whole], batch.xyxy[whole].numpy(), strict=True):
        rows, columns = (batch.images[image, 0].numpy() > 150).nonzero()
        assert iou(xyxy, np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])) > 0.6


def test_an_ignored_region_teaches_nothing(tmp_path):
    settings = draw_set(tmp_path, 1)
    settings.write_text("train: images\nnames: [ball, ignored regions]\n")
    (tmp_path / "labels" / "0.txt").write_text("0 0.1 0.1 0.1 0.1\n1 0.75 0.5 0.5 1\n")
    [batch] = crops.Crops(read_split(settings, "train"), ["ball"], None, False).validation_batches(2)
    assert batch.labelled[0, 0, 8].tolist() == [True] * 8 + [False] * 8


@pytest.mark.parametrize("workers", [in_threads, in_processes])
@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_workers_give_each_step_its_own_batch(balls, workers):
    source = crops.Crops(read_split(balls, "train"), ["ball"], None, False)

    def make(step):
        return source.training_batch(2, (0, 0), step)

    for step, batch in enumerate(islice(workers(make, 5, 2), 3), 5):
        assert torch.equal(batch.images, make(step).images)


def test_an_image_set_does_not_mix_with_scenes(mvtrack, balls, scene, tmp_path):
    assert "give one kind" in mvtrack("train", balls, scene, "-o", tmp_path / "n", status=2).stderr
    assert "need scenes" in mvtrack("train", balls, "--model", "graph", "-o", tmp_path / "n", status=2).stderr
