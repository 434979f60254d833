import cv2
import numpy as np
import pytest

from mvtrack.detect.runtime.int8 import dead_leaves
from mvtrack.observe.camera_motion import IDENTITY, camera_motion, rescale_motion

GROUND, OTHER = (cv2.cvtColor(dead_leaves(np.random.default_rng(s)), cv2.COLOR_RGB2GRAY) for s in (1, 2))
CORNERS = np.array([[0, 0, 1], [320, 0, 1], [0, 240, 1], [320, 240, 1]])


def pose(x, y=0.0, degrees=0.0, zoom=1.0):
    """The 3x3 map from the ground to a frame."""
    return np.vstack([cv2.getRotationMatrix2D((256, 192), degrees, zoom), [0, 0, 1]]) - np.outer(
        [96 + x, 72 + y, 0], [0, 0, 1]
    )


def film(poses, ground=GROUND):
    random = np.random.default_rng(0)
    frames = [
        cv2.warpAffine(ground, move[:2], (320, 240)) + random.normal(0, 2, (240, 320)) for move in poses
    ]
    frames = [frame.clip(0, 255).astype(np.uint8) for frame in frames]
    for frame in frames:
        cv2.putText(frame, "watermark", (150, 230), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 2)
    return frames


def test_a_fixed_camera_is_exactly_still_behind_a_large_passer_by():
    frames = film([pose(0.3 * (step % 2)) for step in range(25)])
    for step, frame in enumerate(frames):
        frame[:, 6 * step : 6 * step + 150] = OTHER[:240, :150]
    assert (camera_motion(frames) == IDENTITY).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_moving_camera_is_followed_despite_a_watermark(seed):
    steps = np.random.default_rng(seed).normal(0, [8, 5, 1, 0.01], (6, 4)).cumsum(axis=0)
    poses = [pose(x, y, degrees, 1 + zoom) for x, y, degrees, zoom in steps]
    for found, before, after in zip(camera_motion(film(poses))[1:], poses, poses[1:], strict=False):
        true = (after @ np.linalg.inv(before))[:2]
        assert np.abs(CORNERS @ (found - true).T).max() < 1


def test_a_slow_drift_adds_up():
    shifts = camera_motion(film([pose(0.2 * step) for step in range(25)]))[:, :, :] @ [160, 120, 1] - [
        160,
        120,
    ]
    assert shifts.sum(axis=0) == pytest.approx([-4.8, 0], abs=0.5)


def test_a_cut_is_nan_but_a_blackout_or_a_change_of_light_is_not():
    here, there, black = film([pose(0)])[0], film([pose(0)], OTHER)[0], np.zeros((240, 320), np.uint8)
    maps = camera_motion([black, here, black, here, here // 2, here, there, there, black, here])
    assert np.isnan(maps[:, 0, 0]).nonzero()[0].tolist() == [6, 9]
    assert (np.delete(maps, [6, 9], axis=0) == IDENTITY).all()


def test_targets_on_bare_ground_move_neither_the_camera_nor_the_scene():
    frames = np.full((5, 240, 320), 90, np.uint8)
    for step, frame in enumerate(frames):
        frame[100:160, 50 * step : 50 * step + 60] = GROUND[:60, :60]
    assert (camera_motion(frames) == IDENTITY).all()


def test_rescaling_commutes_with_the_motion():
    move, scale = pose(3, 4, 10, 1.1)[:2], np.array([2.0, 3.0])
    assert rescale_motion(move, scale) @ [10, 21, 1] == pytest.approx(move @ [5, 7, 1] * scale)
