"""Cameras and lenses, against OpenCV and against the renderer."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mvtrack.geometry import lens
from mvtrack.geometry.camera import Cameras
from mvtrack.geometry.frame_size import guess_size
from mvtrack.geometry.planar import Noise, as_complex, as_rows, fit_turn
from mvtrack.simulate.scene.recorders import aimed

LENSES = [[0, 0, 0, 0, 0], [-0.25, 0.08, 0, 0, -0.01], [-0.1, 0.02, 0.003, -0.002, 0], [0.05, 0, 0, 0, 0]]
POINTS = np.random.default_rng(0).uniform([-4, -4, 0], [4, 4, 2], (50, 3))


def recorder(kind="fixed"):
    return aimed(np.random.default_rng(1), kind, (1280, 720), 0.7, 12, 5, 16)


@pytest.fixture(params=LENSES, ids=["straight", "barrel", "tangential", "pincushion"])
def camera(request):
    matrix = np.array([[1000, 0, 630], [0, 1020, 370], [0, 0, 1.0]])
    return replace(recorder().pinhole(np.zeros(1)), K=matrix, dist=np.array(request.param, float))


def test_points_project_as_in_opencv(camera):
    rotation, centre = camera.pose()
    theirs = cv2.projectPoints(POINTS, cv2.Rodrigues(rotation)[0], -rotation @ centre, camera.K, camera.dist)[
        0
    ]
    assert camera.project(POINTS)[0] == pytest.approx(theirs[:, 0], abs=1e-6)


def test_pixels_go_back_to_their_points(camera):
    assert camera.to_ground(camera.project(POINTS)[0], z=POINTS[:, 2]) == pytest.approx(
        POINTS[:, :2], abs=2e-3
    )


def test_the_sky_has_no_place_and_what_is_behind_or_far_aside_is_not_shown(camera):
    assert np.isnan(camera.to_ground(np.array([640, -50.0]))).all()
    right, _, forward = camera.rotation[0]
    angles = np.radians([0, 25, *range(45, 181, 5)])[:, None]  # a polynomial lens folds some of these back
    points = camera.centre + 10 * (np.cos(angles) * forward + np.sin(angles) * right)
    assert np.flatnonzero(camera.shows(points)).tolist() == [0, 1]


def test_a_camera_moved_with_its_ground_sees_the_same(camera):
    turn, shift = 1.7 * np.exp(2j), 30 - 4j
    moved = np.c_[as_rows(turn * as_complex(POINTS) + shift), abs(turn) * POINTS[:, 2]]
    assert camera.move(turn, shift).project(moved)[0] == pytest.approx(camera.project(POINTS)[0])


def test_poses_are_interpolated_between_frames_and_held_beyond_them():
    exact, frames = recorder("drone").pinhole(np.arange(31) / 15), np.arange(1, 32)
    sparse = replace(exact, rotation=exact.rotation[::3], centre=exact.centre[::3], frames=frames[::3])
    assert sparse.project(POINTS[:31], frames)[0] == pytest.approx(
        exact.project(POINTS[:31], frames)[0], abs=0.5
    )
    assert sparse.pose(99)[0] == pytest.approx(exact.rotation[-1])
    assert Rotation.from_matrix(sparse.pose(2)[0]).as_matrix() == pytest.approx(sparse.pose(2)[0])


@pytest.mark.parametrize("distortion", [0, 0.1, 0.3])
def test_a_lens_of_five_numbers_is_the_renderers(distortion):
    filming = replace(recorder(), distortion=distortion)
    camera, pixels = filming.calibration(np.zeros(1)), filming.project(np.zeros(1), POINTS[None])[0][0]
    numbers = lens.lens_of(camera)
    straight = lens.unproject(numbers, lens.normalise(pixels, camera.size))
    assert straight * filming.focal == pytest.approx(filming.undistort(pixels), abs=1)
    K, dist = lens.intrinsics(numbers, camera.size)
    assert replace(camera, K=K, dist=dist).project(POINTS)[0] == pytest.approx(pixels, abs=1)


def test_a_turn_is_fitted_past_outliers():
    source, turn, shift = as_complex(POINTS), 0.8 * np.exp(-1j), 5 + 2j
    target = turn * source + shift + 6 * (np.arange(50) < 6)
    assert fit_turn(source, target) == pytest.approx((turn, shift), abs=0.01)


def test_noise_as_two_numbers_is_a_covariance():
    covariance, factor = np.array([[2.0, 0.7], [0.7, 0.5]]), np.array(1.5 * np.exp(0.6j))
    matrix = as_rows(factor * np.array([1, 1j])).T
    noise, turned = Noise.of(covariance).turn(factor), matrix @ covariance @ matrix.T
    distances = np.einsum("ni,ij,nj->n", POINTS[:, :2], np.linalg.inv(turned), POINTS[:, :2])
    assert np.abs(noise.whiten(as_complex(POINTS))) ** 2 == pytest.approx(distances)
    assert noise.determinant == pytest.approx(np.linalg.det(turned))


@pytest.mark.parametrize(
    ("reach", "clip", "size"),
    [
        ((1900, 900), None, (1920, 1080)),
        ((2100, 1100), (1920, 1024), (1920, 1024)),
        ((90, 70), None, (90, 70)),
    ],
    ids=["nearly filled", "clipped at an unusual size", "too little to tell"],
)
def test_a_frames_size_is_guessed_from_its_boxes(reach, clip, size):
    corners = np.random.default_rng(0).uniform(0, reach, (500, 2)).clip(0, clip)
    assert guess_size(corners) == size


def test_several_cameras_answer_as_each_does_alone():
    random = np.random.default_rng(0)
    poses = [aimed(random, "fixed", (640, 480), k, 12, 5, 14).pinhole(np.zeros(1)) for k in range(3)]
    lenses = np.array([[0, 0, 0, 0, 0], [-0.3, 0.02, 0, 0, 0], [-0.2, 0.05, 0.01, -0.02, 0]])
    members = [replace(camera, dist=dist) for camera, dist in zip(poses, lenses, strict=True)]
    points, pixels = random.uniform([-20, -20, 0], [20, 20, 2], (2000, 3)), random.uniform(0, 480, (3, 4, 2))
    shown = Cameras(members).shows(points)
    assert 0.05 < shown.mean() < 0.95 and (shown == [camera.shows(points) for camera in members]).all()
    rays = Cameras(members).unproject(pixels, np.array([0, 2, 2]))
    np.testing.assert_allclose(rays, [members[0].unproject(pixels[0]), *members[2].unproject(pixels[1:])])
