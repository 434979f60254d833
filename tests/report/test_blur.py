import numpy as np
import pytest

from mvtrack.boxes import Boxes
from mvtrack.report.blur import find_people, hide


def hidden(view, detections, frame):
    """Which pixels of a frame of noise have lost their detail."""
    image = np.random.default_rng(0).integers(0, 256, (180, 320, 3), np.uint8)
    blurred = image.copy()
    hide(blurred, find_people(view, detections, frame), view.size)
    changed = (blurred != image).any(axis=2)
    assert not changed.any() or blurred[changed].std() < image.std() / 4
    return changed


@pytest.mark.parametrize("frame", [1, 4, 6, 9, 11])
def test_a_weak_detection_without_an_id_is_hidden_between_its_keyframes_too(view, frame):
    weak = Boxes.of([1, 11], [[10, 50, 30, 110], [110, 50, 130, 110]], score=0.05, label=1)
    changed = hidden(view(frames=11), weak, frame)
    assert changed[50:110, 10 * frame : 10 * frame + 20].all() and not changed[:, 150:].any()


def test_tracks_riders_and_boxes_of_no_known_class_are_hidden_but_not_cars(view):
    lefts = [-10, 80, 160, 240]
    boxes = Boxes.of(1, [[left, 50, left + 30, 110] for left in lefts], id=[1, 2, 3, 4], label=[1, 2, -1, 3])
    changed = hidden(view(boxes=boxes), Boxes.of([], []), 1)
    assert [changed[80, left + 15] for left in lefts] == [True, True, True, False]
