import numpy as np
import pytest
import torch

from mvtrack.associate.graph.local_match import MAX_KEYS, MIN_KEYS, affinity, key_objects


def test_eq_14_holds_edge_cosines_with_nodes_on_the_diagonal():
    first = torch.tensor([[[1, 0], [1, 0]], [[0, 1.0], [1, 0]]])
    second = torch.tensor([[[1, 0], [0.6, 0.8]], [[-0.6, 0.8], [1, 0]]])
    nodes = torch.tensor([[0.9, -0.2], [0.3, 0.7]])
    expected = [[0.9, 0, 0, 0.6], [0, 0, 0, 0], [0, 0.8, 0.3, 0], [0.8, 0, 0, 0.7]]
    assert affinity(first, second, nodes).view(4, 4).numpy() == pytest.approx(np.array(expected))


def test_eq_12_and_13_take_the_targets_above_the_key_score():
    scores = torch.linspace(0, 1, 30)
    assert sorted(key_objects(scores, torch.rand(30, 5)).tolist()) == list(range(15, 30))
    assert len(key_objects(scores / 3, torch.rand(30, 5))) == MIN_KEYS


def test_crowds_are_capped_at_the_same_targets_in_both_frames():
    torch.manual_seed(0)
    cosines = torch.rand(300, 300) / 2 + torch.diag(0.5 + torch.rand(300) / 2)
    rows, columns = key_objects(torch.ones(300), cosines), key_objects(torch.ones(300), cosines.T)
    assert len(rows) == MAX_KEYS
    assert set(rows.tolist()) == set(columns.tolist())
