from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from mvtrack.associate import crossmot as appearance
from mvtrack.boxes import Boxes
from mvtrack.errors import InputError
from mvtrack.pipeline import link
from mvtrack.progress import silent
from mvtrack.settings import Linking
from mvtrack.tables import Observation

PAPER = Linking(tracker="crossmot", associator="appearance", fill=False)


def view_of(name, outfits, every=1):
    """`outfits[frame][place]` says which of six orthogonal embeddings stands at each of some fixed places."""
    frames, places = np.indices(np.shape(outfits))[:, ::every].reshape(2, -1)
    vectors = np.eye(6)[np.ravel(outfits[::every])]
    boxes = Boxes.of(
        frames + 1, 100 * places[:, None] * [1, 0, 1, 0] + [0, 0, 40, 80], -1, 1, 1, vectors, vectors
    )
    count = np.arange(len(outfits))
    return Observation(name, (640, 360), 1, count / 10, count % every == 0, boxes, 0.5)


def ids_at(result, view, frame):
    boxes = result.tracks[view][result.tracks[view].rows(frame)]
    return boxes.id[np.argsort(boxes.xyxy[:, 0])].tolist()


def test_eq_24_and_25():
    cosines = np.array([[0.9, 0.0, 0.0], [0.0, 0.0, 0.3]])
    # The mean is 0.2 and the median 0, so S = 3^1.2 = 3.737193 and tau = 2 ln(S + 1).
    assert appearance.adaptive_temperature(cosines) == approx(3.110890, abs=1e-5)
    assert appearance.fixed_temperature(cosines) == approx(2.197225)  # 2 ln 3


def test_eq_21_and_23():
    probabilities = appearance.match_probabilities(np.array([[1.0, 0.5, 0.0]]), lambda _: np.log(4))
    assert probabilities[0] == approx([4 / 7, 2 / 7, 1 / 7])


def test_only_the_adaptive_temperature_tells_look_alikes_apart():
    cosines = 0.8 + 0.2 * np.eye(4)
    assert not len(appearance.match(cosines, appearance.fixed_temperature)[0])
    assert appearance.match(cosines, appearance.adaptive_temperature)[1].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(("frames", "every"), [(1, 1), (30, 1), (30, 4)])
def test_three_views_share_ids_whatever_their_keyframes(frames, every):
    orders = [0, 1, 2], [2, 0, 1], [1, 2, 3]
    result = link(
        [view_of(f"v{k}", [order] * frames, 1 + k * (every - 1)) for k, order in enumerate(orders)], PAPER
    )
    a, b, c = ids_at(result, "v0", 1)
    assert ids_at(result, "v1", 1) == [c, a, b]
    assert ids_at(result, "v2", 1) == [b, c, 4]


def test_one_column_does_not_link_a_stranger():
    result = link([view_of("a", [[0]] * 20), view_of("b", [[1]] * 20)], PAPER)
    assert ids_at(result, "a", 1) != ids_at(result, "b", 1)
    assert not result.links[0].linked


def test_a_tracklet_that_changes_target_is_cut_there():
    views = [view_of("a", [[0]] * 15 + [[1]] * 15), view_of("b", [[0, 1]] * 30)]
    result = link(views, replace(PAPER, tracker="motion"))
    assert ids_at(result, "a", 15) + ids_at(result, "a", 16) == ids_at(result, "b", 1)


def test_an_empty_view_is_no_error():
    empty = view_of("b", [[0]] * 5).with_boxes(Boxes.of([], []))
    assert ids_at(link([view_of("a", [[0, 1]] * 5), empty], PAPER), "a", 5) == [1, 2]


def test_without_a_network_it_uses_the_descriptor_and_without_pixels_it_says_so():
    views = [view_of("a", [[0, 1, 2]] * 9), view_of("b", [[2, 1, 0]] * 9)]
    views = [view.with_boxes(replace(view.boxes, embedding=view.boxes.embedding[:, :0])) for view in views]
    result = link(views, PAPER)
    assert ids_at(result, "a", 1) == ids_at(result, "b", 1)[::-1]
    blind = [view.with_boxes(view.boxes.without_appearance().with_ids(0)[:1]) for view in views]
    with pytest.raises(InputError, match="needs pixels"):
        appearance.associate(blind, PAPER, silent)


def crowd(name, outfits, rng):
    """People in a row, whose embeddings are their outfits and some noise."""
    view = view_of(name, [[0] * len(outfits)] * 20)
    vectors = np.tile(outfits, (20, 1)) + rng.normal(0, 0.3, (len(view.boxes), outfits.shape[1]))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return view.with_boxes(replace(view.boxes, descriptor=vectors, embedding=vectors))


@pytest.mark.parametrize("seed", range(8))
def test_the_best_matches_among_strangers_make_no_link_and_share_no_id(seed):
    rng = np.random.default_rng(seed)
    here, there = rng.normal(size=(2, 6, 12))
    result = link([crowd("a", here, rng), crowd("b", here[::-1], rng), crowd("c", there, rng)], PAPER)
    assert [pair.linked for pair in result.links] == [True, False, False]
    assert result.links[0].confidence > 0.99
    assert max(pair.confidence for pair in result.links[1:]) < 0.5
    assert "--points" in result.links[1].reason
    assert not set(ids_at(result, "c", 1)) & set(ids_at(result, "a", 1))
