from dataclasses import replace

import numpy as np
import pytest

from mvtrack.boxes import NO_ID, Boxes
from mvtrack.errors import InputError
from mvtrack.tables import Observation
from mvtrack.track.deepsort import track


def view_of(*rows, every=1):
    """Rows of frame, left edge, and which of four orthogonal embeddings; they must be in frame order."""
    frame, left, look = np.transpose(rows)
    boxes = Boxes.of(frame, left[:, None] * [1, 0, 1, 0] + [0, 0, 40, 80], descriptor=np.eye(4)[look])
    count = np.arange(200)
    return Observation("a", (640, 360), 1, count / 30, count % every == 0, boxes, 0.5)


def standing(frames, left=0, look=0):
    return [(frame, left, look) for frame in frames]


def test_three_hits_confirm_a_track_from_its_first_box():
    ids = track(view_of(*standing([1, 2]), *standing([5, 6, 7])))
    assert ids.tolist() == [NO_ID, NO_ID, 2, 2, 2]


def test_skipped_frames_are_not_misses():
    assert track(view_of(*standing([1, 5, 9]), every=4)).tolist() == [0, 0, 0]


@pytest.mark.parametrize(("back", "look", "same"), [(83, 0, True), (84, 0, False), (10, 1, False)])
def test_a_lost_target_is_known_by_its_look_for_80_frames(back, look, same):
    ids = track(view_of(*standing([1, 2, 3]), *standing(range(back, back + 3), look=look)))
    assert (ids[0] == ids[-1]) == same


def test_appearance_beats_position_within_the_gate_only():
    def swapped(apart):
        rows = [row for frame in (1, 2, 3, 4) for row in [(frame, 0, 0), (frame, apart, 1)]]
        ids = track(view_of(*rows, (5, 0, 1), (5, apart, 0)))
        return ids[-1] == ids[0]

    assert swapped(8)
    assert not swapped(300)


def test_a_cut_ends_every_track_and_the_camera_carries_them():
    view = view_of(*standing([1, 2, 3]), *standing([4, 5, 6], left=200))
    camera = np.tile(np.eye(2, 3), (200, 1, 1))
    camera[3, 0, 2] = 200
    assert len(set(track(replace(view, camera_motion=camera)))) == 1
    camera[3] = np.nan
    assert len(set(track(replace(view_of(*standing(range(1, 7))), camera_motion=camera)))) == 2


def test_it_needs_appearance():
    view = view_of(*standing([1]))
    with pytest.raises(InputError, match="--weights"):
        track(view.with_boxes(view.boxes.without_appearance()))
