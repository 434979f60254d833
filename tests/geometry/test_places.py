"""From boxes to places on the ground, under the renderer's exact cameras, and from places to paths."""

from dataclasses import replace

import numpy as np
import pytest

from mvtrack.classes import PERSON
from mvtrack.geometry.places import invert, likeliest_heading, locate
from mvtrack.geometry.smoothing import smooth_paths, velocities
from mvtrack.geometry.solids import Solids
from mvtrack.simulate.scene import CASES, Recording, drones, walkers


def sighted(scene, view):
    """The camera, its true boxes as solids, and each one's true x, y and heading."""
    camera, boxes = scene.rig().cameras[view], scene.truth()[view]
    poses = scene.targets.at(scene.times(view))[boxes.frame - 1, boxes.id - 1]
    return camera, Solids.of(boxes.frame, boxes.xyxy, boxes.label == PERSON, camera.size), poses


def misses(places, poses):
    return np.linalg.norm(places.mean[:, :2] - poses[:, :2], axis=1)


@pytest.mark.parametrize("kind", ["fixed", "drone"])
def test_people_are_placed_by_their_boxes(kind):
    scene = walkers(940, recording=Recording(seconds=4, fps=2, scale=2, distortion=0.2), kinds=(kind,))
    camera, solids, poses = sighted(scene, "view1")
    assert np.median(misses(locate(camera, solids), poses)) < 0.3


def test_a_box_gives_a_childs_stature_and_place():
    scene = replace(CASES["children"](941, seconds=1), frames=1)
    camera, solids, poses = sighted(scene, "a")
    places, heights = locate(camera, solids), scene.targets.size[scene.truth()["a"].id - 1, 2]
    assert 1.7 * places.mean[:, 2] == pytest.approx(heights, rel=0.05)
    assert misses(places.typical(solids.person), poses).max() < 0.3


def test_someone_whose_feet_are_out_of_the_frame_is_placed_by_the_head():
    camera, solids, poses = sighted(walkers(940, recording=Recording(2, 2, 2), kinds=("fixed",)), "view1")
    xyxy = solids.xyxy.copy()
    xyxy[:, 3] = xyxy[:, 1::2].mean(axis=1)
    cut, whole = (replace(solids, xyxy=xyxy, cut=solids.cut | [0, 0, 0, edge] > 0) for edge in (1, 0))
    known, ignored = (locate(camera, own).typical(own.person) for own in (cut, whole))
    assert np.median(misses(known, poses)) < 0.4 * np.median(misses(ignored, poses))


@pytest.mark.parametrize("view", ["view1", "view2"], ids=["straight down", "oblique"])
def test_vehicles_are_placed_and_turned_by_their_boxes(view):
    camera, solids, poses = sighted(drones(942, recording=Recording(1, 2, 2)), view)
    assert np.median(misses(locate(camera, solids.facing(poses[:, 2])).typical(solids.person), poses)) < 0.3
    # A box cannot tell a heading from its mirror image, so both are compared with the picture's x axis.
    across = np.arctan2(*camera.rotation[0, 0, 1::-1])
    ours, true = (np.abs(np.sin(way - across)) for way in (likeliest_heading(camera, solids), poses[:, 2]))
    assert np.nanmedian(np.abs(ours - true)) < 0.2


def test_many_matrices_are_inverted_as_by_lapack():
    roots = np.random.default_rng(0).normal(size=(100, 3, 5))
    inverse, determinant = invert(roots @ roots.mT)
    assert inverse == pytest.approx(np.linalg.inv(roots @ roots.mT))
    assert determinant == pytest.approx(np.linalg.det(roots @ roots.mT))


def test_smoothing_follows_a_curve_past_noise_an_outlier_and_a_gap_and_keeps_paths_apart():
    time = np.arange(100) * 0.1
    circle, line = 4 * np.c_[np.cos(time / 3), np.sin(time / 3)], np.c_[50 + time, -time]
    true, path = np.concatenate([circle, line, [[7, 7]]]), np.repeat([0, 1, 2], [100, 100, 1])
    row = np.delete(np.arange(201), np.s_[130:140])
    seen = true[row] + np.random.default_rng(0).normal(0, 0.1, (len(row), 2)) + 5 * (row == 50)[:, None]
    xy = smooth_paths(path, 0.1, row, seen, np.tile(100 * np.eye(2), (len(row), 1, 1)), np.full(201, 0.4))
    assert xy == pytest.approx(true, abs=0.2)
    speed = np.linalg.norm(velocities(path, 0.1, xy), axis=1)
    assert np.median(np.abs(speed - np.repeat([4 / 3, 2**0.5, 0], [100, 100, 1]))) < 0.08
    assert speed[-1] == 0


def test_two_views_that_are_each_sure_of_one_direction_fix_a_place():
    turn = np.array([[1, 1], [-1, 1]]) / 2**0.5
    information = turn.T @ np.array([np.diag([400, 0.01]), np.diag([0.01, 400])]) @ turn
    seen = np.array([[0, 2.0], [-3, 0]]) @ turn
    xy = smooth_paths(np.zeros(1, int), 0.1, np.zeros(2, int), seen, information, np.ones(1))
    assert xy == pytest.approx(np.zeros((1, 2)), abs=0.01)
