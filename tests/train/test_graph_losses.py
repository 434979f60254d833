import pytest
import torch

from mvtrack.train.scenes.graph import key_labels, key_loss, triplet_loss
from mvtrack.train.scenes.pairs import PairBatch


def test_a_key_object_is_unoccluded_in_both_views_of_its_moment():
    batch = PairBatch(
        **dict.fromkeys(["images", "view", "xyxy", "label"]),
        image=torch.tensor([0, 0, 0, 1, 1, 2]),
        identity=torch.tensor([7, 8, 9, 7, 8, 9]),
        visibility=torch.tensor([1, 1, 1, 0.9, 0.5, 1]),
    )
    assert key_labels(batch).tolist() == [True, False, False, True, False, False]


def test_eq_4_is_binary_cross_entropy():
    scores = torch.tensor([[0.9, 0.5], [0.2, 0.6]])
    # -(ln 0.9 + ln 0.5 + ln 0.8 + ln 0.4) / 4
    assert float(key_loss(scores.logit(), torch.tensor([True, False]))) == pytest.approx(0.484485, abs=1e-5)


def test_eq_10_pushes_negatives_a_margin_below_the_positive():
    cosines = torch.tensor([[0.8, 0.7, 0.9, 0.1], [0.2, 0.9, 0.0, 0.5], [1.0, 1.0, 1.0, 1.0]])
    same = torch.tensor([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0]]).bool()
    # The first anchor has hinges 0.2 and 0.4, the second none, and the third row is no anchor.
    assert float(triplet_loss(cosines, same)) == pytest.approx((0.3 + 0) / 2)


def test_images_without_targets_cost_nothing():
    assert float(triplet_loss(torch.zeros(3, 0), torch.zeros(3, 0).bool())) == 0
    assert float(key_loss(torch.zeros(0, 3), torch.zeros(0).bool())) == 0
