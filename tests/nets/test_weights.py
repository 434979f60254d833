import json
import pickle
import zlib
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from mvtrack.errors import InputError
from mvtrack.nets import weights
from mvtrack.nets.design import DLA, Design
from mvtrack.nets.joint import JointNet

TINY = Design("test_resnet", ("person", "car"), (96, 64), embedding=16)


def drawn(key, shape):
    """The values that stand in for a released checkpoint's."""
    u = np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, shape)
    if len(shape) == 4:
        return u * np.sqrt(8 / np.prod(shape[1:]))
    return 1 + 0.1 * u if key.endswith(("weight", "running_var")) else 0.1 * u


def test_dla34_gives_the_outputs_of_the_authors_network(shared, tmp_path):
    state = {"module.base.fc.weight": torch.zeros(1000, 512, 1, 1)}
    for line in (shared / "expected" / "crossmot-keys.tsv").read_text().splitlines()[1:]:
        key, _, shape = line.partition("\t")
        counter = key.endswith("num_batches_tracked")
        values = 0 if counter else drawn(key, [int(side) for side in shape.split("x")]).astype("f4")
        state[f"module.{key}"] = torch.tensor(values)
    torch.save({"epoch": 30, "state_dict": state}, tmp_path / "crossmot.pth")

    network = weights.load(tmp_path / "crossmot.pth")

    # These random weights magnify float32's rounding to about 1e-3, and by how much varies with the thread
    # count. In float64 only the rounding in the expected values is left.
    images = torch.tensor(np.random.RandomState(0).uniform(0, 1, (1, 3, 64, 96)), dtype=torch.float32)
    with torch.no_grad():
        features = network.double().pyramid(images.double())[0]
        for name, expected in np.load(shared / "expected" / "crossmot-outputs.npz").items():
            np.testing.assert_allclose(getattr(network, name)(features)[0, :8], expected, rtol=0, atol=1e-3)


def test_a_fairmot_checkpoint_has_one_embedding_for_both_uses(tmp_path):
    fairmot = JointNet(Design(DLA, embedding=128, single_view=False))
    state = {key.removeprefix("trunk."): value for key, value in fairmot.state_dict().items()}
    torch.save({"epoch": 30, "state_dict": state}, tmp_path / "f.pth")

    with torch.no_grad():
        *_, single, cross = weights.load(tmp_path / "f.pth")(torch.rand(1, 3, 32, 64))

    assert single.shape[2] == 128
    assert torch.equal(single, cross)


def test_a_checkpoint_in_the_old_format_loads_wherever_torch_reads_it_safely(tmp_path):
    path, state = tmp_path / "old.pth", {"id.2.bias": torch.zeros(64)}
    torch.save({"state_dict": state}, path, _use_new_zipfile_serialization=False)
    try:
        torch.load(path, weights_only=True)
    except pickle.UnpicklingError:
        with pytest.raises(InputError, match="save it again"):
            weights.released(path)
    else:
        assert weights.released(path)[0].embedding == 64


def test_a_saved_network_comes_back_with_its_design_and_further_heads(tmp_path):
    network, head, path = JointNet(TINY).eval(), nn.Linear(3, 2), tmp_path / "any name.pt"
    weights.save(path, network, {"graph": head})

    loaded, images = weights.load(path), torch.rand(1, 3, 64, 96)

    assert loaded.design == TINY
    torch.testing.assert_close(loaded.pyramid(images), network.pyramid(images), atol=0.02, rtol=0.02)
    assert torch.equal(weights.load_head(path, "graph")["bias"], head.bias)
    assert weights.load_head(path, "other") == {}


def test_pickled_code_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"state_dict": Trap()}, tmp_path / "trap.pth")
    with pytest.raises(InputError, match="pickled objects"):
        weights.load(tmp_path / "trap.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"mvtrack": json.dumps({"format": 3})}, "newer mvtrack"),
        (None, "not a network from"),
        ({"mvtrack": json.dumps({"format": 1, "design": {"classes": []}})}, "not a network from"),
        (replace(TINY, backbone="local-dir:models").metadata(), "timm has no backbone"),
        (replace(TINY, embedding=8).metadata(), "does not fit"),
    ],
)
def test_a_file_with_the_wrong_settings_is_refused(tmp_path, metadata, message):
    weights.save(tmp_path / "good", JointNet(TINY))
    save_file(load_file(tmp_path / "good"), tmp_path / "bad", metadata)
    with pytest.raises(InputError, match=message):
        weights.load(tmp_path / "bad")


@pytest.mark.parametrize(("length", "message"), [(0, "neither a network"), (-1000, "damaged")])
def test_a_file_cut_short_is_refused(tmp_path, length, message):
    path = tmp_path / "net.safetensors"
    weights.save(path, JointNet(TINY))
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=message):
        weights.load(path)
