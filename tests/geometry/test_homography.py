import numpy as np
import pytest

from mvtrack.geometry.homography import fit_similarity, project


def test_points_and_lengths_are_mapped():
    points, growth = project(np.array([[2.0, 0, 1], [0, 4, 2], [0.5, 0, 1]]), np.array([[2.0, 3], [-4, 0]]))
    assert points[0].tolist() == [2.5, 7]
    # At (2, 3), dx'/dx = 0.375, dx'/dy = 0 and dy'/dy = 2. The second point lies beyond the horizon.
    assert growth.tolist() == pytest.approx([0.75**0.5, 0])


def test_a_similarity_passes_through_two_points_and_is_found_again_from_more():
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(2, 20, 2, 2))
    maps = fit_similarity(source, target)
    landed, growth = project(maps, source)
    assert landed == pytest.approx(target)
    lengths = np.linalg.norm(np.diff([source, target], axis=2), axis=3)
    assert growth == pytest.approx(np.tile(lengths[1] / lengths[0], 2))
    points = rng.normal(size=(5, 2))
    assert fit_similarity(points, project(maps, points)[0]) == pytest.approx(maps)
