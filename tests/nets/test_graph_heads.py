import pytest
import torch

from mvtrack.errors import InputError
from mvtrack.nets.graph import Field, GraphHeads, edge_features, edge_points, node_features

# Two rows of three cells, with two channels: cell (x, y) holds (1 + x, 10 y).
FIELD = Field(torch.tensor([[[1.0, 2, 3], [1, 2, 3]], [[0, 0, 0], [10, 10, 10]]]), 4)
CHANNELS = (4, 5, 6, 7)


def pyramid(seed, height=64, width=96):
    torch.manual_seed(seed)
    return [torch.randn(1, c, height >> k, width >> k) for k, c in enumerate(CHANNELS, 2)]


def test_eq_5_samples_evenly_with_both_ends():
    points = edge_points(torch.tensor([[0.0, 8], [12, 0]]), steps=4)
    assert points[0, 1].tolist() == [[0, 8], [3, 6], [6, 4], [9, 2], [12, 0]]
    assert points[1, 1].tolist() == [[12, 0]] * 5


def test_eq_6_and_7_floor_each_axis_and_clamp_to_the_map():
    points = torch.tensor([[3.9, 4.0], [8.0, 3.9], [-5, 99], [99, -5]])
    assert FIELD.at(points).tolist() == [[1, 10], [3, 0], [1, 10], [3, 0]]


def test_eq_8_and_9_concatenate_the_samples_of_directed_edges():
    # From (1, 1) to (1, 7) in seven steps: four samples in the upper cell, then four in the lower.
    edges = edge_features(FIELD, torch.tensor([[0.0, 0, 2, 2], [0, 6, 2, 8]]))
    upper, lower = [1, 0], [0.099504, 0.995037]
    assert edges.shape == (2, 2, 16)
    assert (edges[0, 1] * 8**0.5).tolist() == pytest.approx(upper * 4 + lower * 4, abs=1e-5)
    assert (edges[1, 0] * 8**0.5).tolist() == pytest.approx(lower * 4 + upper * 4, abs=1e-5)
    assert float(edges[0, 1] @ edges[1, 0]) == pytest.approx(0.099504, abs=1e-5)  # Eq. 11


def test_a_node_is_the_mean_over_its_box():
    # Samples at x = 3.6, 6 and 8.4, and y = 2.1, 3.5 and 4.9, average to (2, 10 / 3).
    assert node_features(FIELD, torch.tensor([[0.0, 0, 12, 7]]))[0].tolist() == pytest.approx(
        [0.514496, 0.857493]
    )


def test_eq_1_to_3_join_the_other_views_mean_with_own_and_finest_features():
    head = GraphHeads(CHANNELS).key[0].eval()
    head.detail, head.score = torch.nn.Identity(), torch.nn.Identity()
    own, other = torch.tensor([[[[1.0, 2]]]]), torch.tensor([[[[3.0], [4], [8]]]])
    finest = torch.tensor([[[[0.0, 2, 10, 10], [2, 4, 20, 40]]]])
    assert head(own, other, finest)[0, :, 0].tolist() == [[5, 5], [1, 2], [2, 20]]


def test_key_scores_come_at_three_scales_and_heed_a_view_of_another_size():
    heads, boxes = GraphHeads(CHANNELS).eval(), [torch.tensor([[0.0, 0, 9, 9], [50, 30, 96, 64]])]
    [first], [second] = (heads.key_logits(pyramid(0), pyramid(seed, 32, 32), boxes) for seed in (1, 2))
    assert first.shape == (2, 3)
    assert (first != second).all()


def test_stored_heads_keep_their_level_and_misfits_are_refused():
    state = GraphHeads(CHANNELS, level=2).state_dict()
    [field] = GraphHeads.of(CHANNELS, state).fields(pyramid(0))
    assert (field.stride, field.values.shape[1:]) == (16, (4, 6))
    with pytest.raises(InputError, match="graph heads"):
        GraphHeads.of((8, 8, 8, 8), state)
