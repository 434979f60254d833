"""Targets that come back, among lookalikes and after long waits."""

from dataclasses import replace

import numpy as np
import pytest

from mvtrack.appearance.neighbours import find_neighbours
from mvtrack.associate.reentry import cluster_with_appearance
from mvtrack.boxes import Boxes
from mvtrack.classes import PERSON
from mvtrack.tables import Edges, Observation

STAY = 20  # frames, at 5 a second


def visits(clothes, starts):
    """A view in which tracklet `k` wears `clothes[k]`, from `starts[k]` on."""
    ids = np.arange(len(clothes)).repeat(STAY)
    frame = np.repeat(starts, STAY) + np.tile(np.arange(STAY), len(clothes)) + 1
    descriptor = clothes[ids] + np.random.default_rng(1).normal(0, 0.3, clothes[ids].shape)
    boxes = Boxes.of(frame, [[100, 100, 120, 150]] * len(ids), ids, label=PERSON, descriptor=descriptor)
    frames = np.arange(frame.max())
    return Observation("a", (640, 480), 1, frames / 5, frames >= 0, boxes, 0)


def merged(view, *edges):
    identity = cluster_with_appearance([view], Edges.concatenate(edges), [])
    return [np.flatnonzero(identity == own).tolist() for own in np.flatnonzero(np.bincount(identity) > 1)]


def test_a_target_is_known_again_after_hundreds_of_others():
    clothes = np.random.default_rng(0).normal(size=(450, 96))
    assert merged(visits(np.r_[clothes, clothes[:1]], 5 * np.arange(451))) == [[0, 450]]


@pytest.mark.parametrize(("difference", "expected"), [(0.7, [[0, 8]]), (0.0, [])])
def test_similar_coats_do_not_hide_a_return_but_uniforms_do(difference, expected):
    random = np.random.default_rng(0)
    clothes = random.normal(size=(2, 96)).repeat(4, axis=0) + difference * random.normal(size=(8, 96))
    assert merged(visits(np.r_[clothes, clothes[:1]], [0] * 8 + [50])) == expected


def test_a_box_that_takes_in_a_shadow_does_not_speak_against_its_target():
    view = visits(np.random.default_rng(0).normal(size=(7, 96)), [0] * 6 + [STAY])
    onward = Edges(np.array([0]), np.array([6]), np.ones(1))
    swollen = view.boxes.xyxy + np.outer(view.boxes.id == 6, [-10, -25, 10, 0])
    assert merged(view, onward) == []
    assert merged(view.with_boxes(replace(view.boxes, xyxy=swollen)), onward) == [[0, 6]]


def test_most_near_copies_are_found_among_thousands():
    random = np.random.default_rng(0)
    vectors = np.tile(random.normal(size=(1500, 48)), (2, 1)) + random.normal(0, 0.25, (3000, 48))
    a, b = find_neighbours((vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("f4"))
    assert len(np.unique(a[b == a + 1500])) > 0.99 * 1500
