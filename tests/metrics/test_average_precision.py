import numpy as np
from pytest import approx

from mvtrack.metrics.average_precision import Detections, average_precision


def image(scores, overlaps, excused=()):
    return Detections(np.array(scores), np.array(overlaps), np.isin(np.arange(len(scores)), excused))


def test_a_repeat_is_false_and_a_miss_caps_recall():
    # Right, a repeat, right: precision 1 up to recall 1/3 (34 levels), and 2/3 up to 2/3 (33 levels).
    found = image([0.9, 0.8, 0.7], [[0.6, 0, 0], [0.9, 0, 0], [0, 0.5, 0]])
    assert average_precision([found]) == approx((34 + 33 * 2 / 3) / 101)
    assert average_precision([found], 0.75) == approx(34 / 2 / 101)


def test_an_ignored_region_excuses_false_boxes_and_keeps_right_ones():
    assert average_precision([image([0.9, 0.8], [[0], [1]])]) == approx(0.5)
    assert average_precision([image([0.9, 0.8], [[0], [1]], excused=[0, 1])]) == 1


def test_scores_are_ranked_across_images():
    assert average_precision([image([0.5], [[1]]), image([0.9], np.zeros((1, 0)))]) == approx(0.5)


def test_no_truth_has_no_score_and_no_box_scores_nothing():
    assert np.isnan(average_precision([image([0.9], np.zeros((1, 0)))]))
    assert average_precision([image([], np.zeros((0, 2)))]) == 0
