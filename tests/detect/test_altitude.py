from types import SimpleNamespace

import numpy as np
import pytest

from mvtrack.boxes import Boxes
from mvtrack.detect.altitude import aerial_hint
from mvtrack.detect.runtime.int8 import dead_leaves
from mvtrack.settings import Detecting, Linking
from mvtrack.tables import Observation

GROUND = dead_leaves(np.random.default_rng(0))[:180, :320]
WALLS = GROUND[:1].repeat(180, axis=0)
SPECK, PERSON = [5, 5, 15, 25], [5, 5, 55, 155]


def hint(image, xyxy, linking=Linking()):
    boxes, source = Boxes.of(1, xyxy), SimpleNamespace(read=lambda frames, size: [(1, image)])
    view = Observation("drone", (1280, 720), 1, np.zeros(1), np.ones(1, bool), boxes, 0.5, source=source)
    return aerial_hint(SimpleNamespace(views=[view], detections={"drone": boxes}), Detecting(), linking)


@pytest.mark.parametrize("xyxy", [[], [SPECK] * 2])
def test_the_aerial_weights_are_named_where_little_is_found_from_above(xyxy):
    assert "aerial.safetensors" in hint(GROUND, xyxy)
    assert hint(GROUND, xyxy, Linking(weights="aerial.safetensors")) is None


@pytest.mark.parametrize(
    ("image", "xyxy"), [(WALLS, []), (0 * GROUND, []), (GROUND, [PERSON]), (GROUND, [SPECK] * 9)]
)
def test_they_are_not_named_for_an_empty_room_or_where_targets_are_found(image, xyxy):
    assert hint(image, xyxy) is None
