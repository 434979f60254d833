import numpy as np
import pytest
from scipy.stats import multivariate_t

from mvtrack.geometry.likelihood import clutter_density, student_log_density


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_the_density_is_scipys(dimensions):
    misses = np.random.default_rng(0).normal(size=(9, dimensions))
    ours = student_log_density((misses**2).sum(axis=1) / 3, 3.0**dimensions, 4, dimensions)
    assert ours == pytest.approx(multivariate_t(shape=3 * np.eye(dimensions), df=4).logpdf(misses))


def test_a_row_is_more_cluttered_than_a_scatter_and_a_lone_target_least():
    scatter = np.random.default_rng(0).uniform(0, 100, (100, 2))
    row, ones = np.c_[np.arange(100) * 10.0, np.zeros(100)], np.ones(100)
    usual = np.median(clutter_density(scatter, ones, ones, 1e6))
    assert usual == pytest.approx(0.01, rel=0.5)
    assert np.median(clutter_density(row, ones, ones, 1e6)) > usual
    assert clutter_density(scatter[:1], ones[:1], ones[:1], 1e6).tolist() == [1e-6]
