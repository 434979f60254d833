"""Each equation against values worked out apart from the code; the arithmetic is in the comments."""

import math
from types import SimpleNamespace

import pytest
import torch
from pytest import approx
from torch import tensor

from mvtrack.nets.joint import in_cells
from mvtrack.train import losses
from mvtrack.train.recipe import Training
from mvtrack.train.scenes.objective import JointObjective


def test_eq_4_and_5_centre_and_size():
    centre, size = in_cells(tensor([[10.0, 20, 30, 100]]))
    assert (centre.tolist(), size.tolist()) == ([[5, 15]], [[5, 20]])


def test_eq_1_to_3_plain_l1():
    predicted, true = tensor([[0.5, 0.25], [0, 1]]), tensor([[0.25, 0.75], [0, 0]])
    assert losses.weighted_l1(predicted, true, torch.ones(2)) == approx((0.25 + 0.5 + 0 + 1) / 4)


def test_eq_6_7_and_9_weights_cross_at_32_by_32():
    offset, size = losses.size_weights(tensor([[32.0, 32], [64, 48], [16, 16]]))
    # The areas are 1, 3 and 1/4 of 1024: sigmoid of 0, 2 and -0.75.
    assert offset.tolist() == approx([0.5, 0.880797, 0.320821], abs=1e-6)
    assert size.tolist() == approx([0.5, 0.119203, 0.679179], abs=1e-6)


def test_eq_8_and_10_weigh_each_target():
    predicted, true = tensor([[1.0, 2], [3, 4]]), tensor([[2.0, 4], [0, 0]])
    assert losses.weighted_l1(predicted, true, tensor([0.5, 0.1])) == approx((0.5 * 3 + 0.1 * 7) / 4)


@pytest.mark.parametrize(
    ("light", "offset", "size"),
    [
        # The centre lies at (0.5, 0.5) in its cell. The sides are 1 and 2 cells from it, not 2 and 4.
        (False, 0.5, 0.1 * 1.5),
        # From each of the four neighbours it is 1.5 or 0.5 away on one axis, and 0.5 on the other.
        (True, (8 * 0.5 + 2 * 1.5) / 10, 4 * math.log(2)),
    ],
)
def test_the_box_losses_of_each_network(light, offset, size):
    def extent(features, image, cells):
        return torch.zeros(len(cells), 2), tensor([2.0, 4, 2, 4]).expand(len(cells), 4)

    network = SimpleNamespace(light=light, extent=extent)
    objective = SimpleNamespace(network=network, settings=Training(size_weights=False))
    batch = SimpleNamespace(image=tensor([0]), xyxy=tensor([[18.0, 14, 26, 30]]))
    assert JointObjective.box_losses(objective, None, batch) == approx({"offset": offset, "size": size})


def test_focal_loss():
    logits = tensor([0.8, 0.5, 0.1]).logit()
    # 0.2^2 ln 0.8 at the centre; 0.5^4 0.5^2 ln 0.5 beside it; 0.1^2 ln 0.9 far away.
    assert losses.focal_loss(logits, tensor([1, 0.5, 0])) == approx(0.008926 + 0.010830 + 0.001054, abs=2e-6)


def test_heatmap_is_a_gaussian_in_the_right_plane_cut_by_the_border():
    heat = losses.heatmap(
        torch.Size([2, 2, 6, 8]), tensor([1]), tensor([0]), tensor([[0, 3]]), tensor([[10.0, 10]])
    )
    # The radius is floor(sqrt(14^2 + 84) - 14) = 2, so sigma is 5/6, and one cell away lies exp(-0.72).
    assert heat[1, 0, 3, :4].tolist() == approx([1, 0.486752, 0.056135, 0], abs=1e-6)
    assert heat[1, 0, 2, 1] == approx(0.236928, abs=1e-6)
    assert heat.count_nonzero() == heat[1, 0].count_nonzero() == 15


def test_eq_12_to_14_attention_stays_within_an_image():
    features = tensor([[2.0, 0, 0, 0], [0, 2, 0, 0], [0, 0, 3, 0]])
    # In the first image the logits are (4, 0) / sqrt(4), whose softmax is (0.880797, 0.119203).
    expected = tensor([[3.761594, 0.238406, 0, 0], [0.238406, 3.761594, 0, 0], [0, 0, 6, 0]])
    torch.testing.assert_close(losses.self_attention(features, tensor([0, 0, 1])), expected)


def test_eq_15_to_18_cross_entropy():
    logits = tensor([[1.0, 2, 5], [1, 1, 2]]).log()
    assert losses.identity_loss(logits, tensor([1, 2])) == approx((1.386294 + 0.693147) / 2)  # 2/8 and 2/4


def test_eq_20_leaves_out_the_identities_of_other_views():
    logits, rivals = tensor([[1.0, 2, 5]]).log(), tensor([[True, True, False]])
    assert losses.identity_loss(logits, tensor([1]), rivals) == approx(0.405465)  # 2/3


@pytest.mark.parametrize(
    ("total", "expected"),
    [
        (losses.coupled_total, (1 / 2 + 2 / 4 + 3 / 8 + 4.158883 + 4 / 8) / 2),  # ln 64 = 4.158883
        (losses.crossmot_total, (1 / 2 + (2 + 3) / 4 + 2.079442) / 2),  # ln 8 = 2.079442
    ],
)
def test_eq_19_and_the_total_that_it_replaces(total, expected):
    assert total(tensor(1.0), tensor(2.0), tensor(3.0), tensor([2.0, 4, 8]).log()) == approx(expected)


def test_embedding_scale():
    assert losses.embedding_scale(101) == approx(6.512694)  # 1.414214 x 4.605170
    assert losses.embedding_scale(1) == losses.embedding_scale(2) > 0
