"""Bundle adjustment and its solver, from known identities."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from mvtrack.calibrate.bundle import Bundle
from mvtrack.calibrate.least_squares import CAUCHY, Term, Unknowns, minimise
from mvtrack.calibrate.scale import measure_scale
from mvtrack.geometry.sightings import Sightings
from mvtrack.geometry.solids import HEIGHT, Solids
from mvtrack.simulate.scene import CASES


def exact(scene):
    """The true cameras, and every fifth frame's true boxes."""
    cameras, sightings = dict(enumerate(scene.rig().cameras.values())), {}
    for view, boxes in enumerate(scene.truth().values()):
        boxes = boxes[boxes.frame % 5 == 1]
        solids = Solids.of(boxes.frame, boxes.xyxy, np.ones(len(boxes)), cameras[view].size)
        sightings[view] = Sightings(boxes.frame, boxes.id, np.arange(len(boxes)), solids)
    return cameras, sightings


def test_the_solver_agrees_with_scipy_and_leaves_what_is_not_free():
    x = np.linspace(0, 2, 40)
    y = 3 * np.exp(-1.2 * x) + 0.5 + np.random.default_rng(0).normal(0, 0.02, 40) + (np.arange(40) == 9)
    table = Unknowns(np.array([[1, -0.5, 0.5]]), np.array([True, True, False]))

    def errors(p):
        return (p[..., :1] * np.exp(p[..., 1:2] * x) + p[..., 2:] - y) / 0.02

    minimise([table], [Term(errors, [(table, np.zeros(1, int))], robust=True)], 50)
    theirs = least_squares(lambda p: errors(np.append(p, 0.5)), [3, -1], loss="cauchy", f_scale=CAUCHY).x
    assert table.values[0] == pytest.approx([*theirs, 0.5], abs=2e-3)


def test_a_camera_that_starts_wrong_is_brought_back_to_the_given_ones(square):
    cameras, sightings = exact(square)
    true, knock = cameras[2], Rotation.from_rotvec([0.03, -0.04, 0.05]).as_matrix()
    K = true.K * [[1.2, 1, 1], [1, 1.2, 1], [1, 1, 1]]
    start = replace(true, K=K, rotation=true.rotation @ knock, centre=true.centre + np.array([1, -1, 0.5]))
    bundle = Bundle(cameras | {2: start}, sightings, frozen={0, 1})
    before = bundle.errors()[2]
    bundle.solve(30)
    found = bundle.cameras()
    assert found[0] is cameras[0]
    assert found[2].K[0, 0] == pytest.approx(true.K[0, 0], rel=0.03)
    assert found[2].centre == pytest.approx(true.centre, abs=0.5)
    assert found[2].rotation == pytest.approx(true.rotation, abs=0.01)
    assert bundle.errors()[2] < before / 3


@pytest.mark.parametrize("wrong", [0.7, 1.5])
def test_the_metre_is_the_adults_although_half_are_children(wrong):
    scene = CASES["children"](943, seconds=4)
    cameras, sightings = exact(scene)
    bundle = Bundle({view: camera.move(wrong + 0j) for view, camera in cameras.items()}, sightings, {0, 1})
    bundle.solve()
    factor, scale = measure_scale(bundle)
    assert factor * wrong == pytest.approx(HEIGHT[1] / scene.targets.size[5:, 2].mean(), rel=0.04)
    assert scale.source == "people"
