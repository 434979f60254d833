import logging
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from mvtrack.detect import device
from mvtrack.detect.runtime.int8 import dead_leaves
from mvtrack.detect.runtime.network import open_network
from mvtrack.detect.runtime.torch_network import TorchNetwork

IMAGES = [dead_leaves(np.random.default_rng(seed))[: 128 + 64 * (seed % 2)] for seed in range(20, 25)]
SIZES = [(320, 80 + 40 * (seed % 2)) for seed in range(20, 25)]
CANVASES = [(320, 128)] * 5


class Tiny(nn.Module):
    def __init__(self, room=100):
        super().__init__()
        torch.manual_seed(0)
        backbone = nn.Sequential(nn.Conv2d(3, 8, 5, 4), nn.ReLU(), nn.Conv2d(8, 8, 3, 2), nn.ReLU())
        self.layers, self.room = nn.Sequential(OrderedDict(backbone=backbone)), room
        self.mlp = nn.Sequential(nn.Linear(8, 4))

    def forward(self, images):
        if len(images) > self.room:
            raise torch.OutOfMemoryError
        return (self.mlp(self.layers(images).flatten(2).transpose(1, 2)),)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MVTRACK_CACHE", str(tmp_path))


def outputs(network):
    return np.array(network(IMAGES, SIZES, CANVASES))


@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_batches_in_torch_equal_single_images_in_onnx_even_as_memory_runs_out(where):
    expected = outputs(open_network(Tiny, "tiny", "cpu"))
    for room in (1, 8):
        network = TorchNetwork(Tiny(room), where)
        network.batch = 8
        assert outputs(network) == pytest.approx(expected, abs=0.002) and network.batch == room
    with pytest.raises(MemoryError, match="--image-size"):
        outputs(TorchNetwork(Tiny(room=0), where))


@pytest.mark.skipif(not device.weight_bits(), reason="int8 is used only on x86")
def test_int8_is_close_to_float_and_the_same_every_time(tmp_path, caplog):
    exact = outputs(open_network(Tiny, "tiny", "cpu"))
    first, second = (outputs(open_network(Tiny, key, "cpu", int8=True)) for key in "ab")
    assert (first == second).all() and np.abs(first - exact).mean() < 0.05 * exact.std(axis=2).mean()
    graph = onnx.load(next(tmp_path.glob("a-*.onnx"))).graph
    assert {"QLinearConv", "MatMulInteger"} <= {node.op_type for node in graph.node} and not caplog.text
    weights = [onnx.numpy_helper.to_array(w) for w in graph.initializer if w.data_type == w.INT8]
    assert max(np.abs(w.astype(int)).max() for w in weights) <= 2 ** (device.weight_bits() - 1)


@pytest.mark.skipif(not device.weight_bits(), reason="int8 is used only on x86")
def test_quantizing_leaves_no_handler_that_would_repeat_later_warnings(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    outputs(open_network(Tiny, "tiny", "cpu", int8=True))
    assert not logging.root.handlers


def test_runs_side_by_side_export_once_and_leave_no_scratch(tmp_path):
    built = []
    networks = [open_network(lambda: built.append(1) or Tiny(), "tiny", "cpu") for _ in range(3)]
    assert not built  # until the first call
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(outputs, networks))
    assert len(built) == 1 and {path.suffix for path in tmp_path.iterdir()} <= {".onnx", ".crc", ".lock"}


@pytest.mark.parametrize(
    "damage", [lambda data: data[:900], lambda data: data[:-2000] + bytes(64) + data[-1936:]]
)
def test_a_damaged_cache_is_rebuilt(tmp_path, damage):
    expected, path = outputs(open_network(Tiny, "tiny", "cpu")), tmp_path / "tiny.onnx"
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert (outputs(open_network(Tiny, "tiny", "cpu")) == expected).all() and path.read_bytes() == whole
