import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors import safe_open

from benchmarks.aerial import count_pairs
from mvtrack.boxes import Boxes, iou
from mvtrack.detect.joint_detector import JointDetector
from mvtrack.detect.runtime.torch_network import TorchNetwork
from mvtrack.io.video.view import open_view
from mvtrack.nets.design import Design
from mvtrack.nets.joint import Head, JointNet, patches_at


@pytest.fixture(scope="module")
def shipped(example):
    return example.parent.parent / "weights" / "rendered.safetensors"


@pytest.fixture(scope="module")
def images(example):
    views = [open_view(example / f"{name}.mp4", name) for name in ("drone", "phone")]
    return [image for view in views for _, image in view.read([1, 40])]


@pytest.fixture(scope="module")
def found(shipped, images):
    return JointDetector(shipped, None, "cpu")(images)


def assert_alike(found, expected, overlap, cosine):
    for ours, theirs in zip(found, expected, strict=True):
        sure = theirs[theirs.score > 0.4]
        assert len(sure) >= 3
        overlaps = iou(sure.xyxy[:, None], ours.xyxy)
        assert overlaps.max(axis=1).min() > overlap
        assert (sure.embedding * ours.embedding[overlaps.argmax(axis=1)]).sum(axis=1).mean() > cosine


def test_a_head_at_chosen_cells_equals_its_whole_map():
    head, features = Head(4, 8, 3), torch.randn(2, 4, 5, 7)
    image, cells = torch.tensor([0, 1, 1]), torch.tensor([[0, 0], [6, 4], [3, 2]])
    expected = head(features)[image, :, cells[:, 1], cells[:, 0]]
    torch.testing.assert_close(head.at(patches_at(features, image, cells)), expected)


def test_a_peak_becomes_a_box_as_in_crossmot(monkeypatch):
    network, heat = JointNet(Design("test_resnet", ("person", "car"))).eval(), torch.full((1, 2, 8, 16), -9.0)
    heat[0, 1, 3, 10], heat[0, 0, 3, 11] = 2, 1  # the second is beside a better one
    monkeypatch.setattr(network, "heat", lambda _: heat)
    monkeypatch.setattr(
        network, "extent", lambda *_: (torch.tensor([[0.5, 0.25]]), torch.tensor([[1.0, 2, 3, 4]]))
    )
    xyxy, score, kind, *_ = network(torch.zeros(1, 3, 32, 64))
    assert (xyxy.tolist(), kind.tolist()) == ([[[38, 5, 54, 29]]], [[1]])
    assert score.item() == pytest.approx(0.880797)


def test_onnx_gives_what_torch_gives_in_batches(shipped, images, found):
    eager = JointDetector(shipped, None, "cpu")
    eager.finder = TorchNetwork(eager.module, "cpu")
    assert_alike(found, eager(images), overlap=0.8, cosine=0.98)


@pytest.mark.cuda
def test_cuda_gives_what_the_cpu_gives(shipped, images, found):
    detector = JointDetector(shipped, None, "cuda")
    assert_alike(detector(images), found, overlap=0.8, cosine=0.97)
    assert_alike(detector.describe(images, found), found, overlap=0.99, cosine=0.9)


def test_supplied_boxes_are_described_like_found_ones(shipped, images, found):
    detector = JointDetector(shipped, None, "cpu")
    assert_alike(detector.describe(images, [b.without_appearance() for b in found]), found, 0.99, cosine=0.9)
    outside, none = detector.describe(images[:2], [Boxes.of(1, [-50, 900, -10, 990]), Boxes.of([], [])])
    assert np.isfinite(outside.embedding).all()
    assert none.embedding.shape == (0, 128)


def test_the_demo_tracks_the_example_from_pixels(mvtrack, shipped, example, tmp_path):
    mvtrack("track", example, "--weights", shipped, "-o", tmp_path)
    scores = json.loads(mvtrack("evaluate", example / "gt", tmp_path, "--json").stdout)["overall"]
    assert min(scores["cvma"], scores["cvidf1"]) > 0.8


def test_blank_and_tiny_frames_hold_nothing(shipped):
    detector = JointDetector(shipped, None, "cpu")
    for boxes in detector([np.zeros((360, 640, 3), np.uint8), np.zeros((1, 40, 3), np.uint8)]):
        assert not (boxes.score >= detector.strong).any()


def test_a_warm_cache_needs_no_torch(shipped, found):
    code = (
        "import sys, numpy; from mvtrack.detect.joint_detector import JointDetector;"
        "JointDetector(sys.argv[1], None, 'cpu')([numpy.zeros((9, 9, 3), 'u1')]);"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, shipped], check=True)


def test_the_released_weights_are_of_format_1(shipped):
    with safe_open(shipped, "numpy") as file:
        assert json.loads(file.metadata()["mvtrack"])["format"] == 1  # so the tests above load that format


def test_the_aerial_weights_link_two_drones_from_pixels(shipped, shared):
    weights = shipped.with_name("aerial.safetensors")
    assert weights.stat().st_size < 15e6
    right, wrong, _ = count_pairs(weights, shared / "data" / "images" / "mdmt-59")
    assert right >= 3
    assert wrong == 0
