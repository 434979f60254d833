"""Input from which little or nothing can be known still gives a sound result."""

import numpy as np
import pytest

from mvtrack import api

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

FRAMES, TALL, WIDE = np.arange(1, 31), np.array([300, 200, 340, 300]), np.array([300, 200, 400, 240])
NONE = api.Boxes.of([], [])
BOXES = {
    "one box": api.Boxes.of(1, TALL),
    "one frame": api.Boxes.of(1, TALL + np.arange(12)[:, None] * [50, 9, 50, 12]),
    "one spot": api.Boxes.of(FRAMES, np.tile(TALL, (30, 1))),
    "one vehicle's spot": api.Boxes.of(FRAMES, np.tile(WIDE, (30, 1))),
    "a heap": api.Boxes.of(FRAMES.repeat(3), np.tile(TALL, (90, 1))),
    "one line": api.Boxes.of(FRAMES, TALL + FRAMES[:, None] * [8, 0, 8, 0]),
    "the whole frame": api.Boxes.of(FRAMES, np.tile([0, 0, 1280, 720], (30, 1))),
    "a pixel": api.Boxes.of(FRAMES, np.array([9, 9, 10, 10]) + FRAMES[:, None] * [0.2, 0, 0.2, 0]),
    "far apart in time": api.Boxes.of([1, 2, 50_000, 50_001], np.tile(TALL, (4, 1))),
}


@pytest.mark.parametrize("name", BOXES)
@pytest.mark.parametrize("company", ["itself", "an empty view", "a busy view", "a rig", "points"])
def test_labels_keep_their_targets_and_every_number_is_finite(square, saved, link, name, company):
    boxes, busy = BOXES[name], square.detections()["view2"]
    others = {"itself": {"view2": boxes}, "an empty view": {"view2": NONE}}
    given = {"a rig": {"rig": saved / "rig.json"}, "points": {"points": saved / "points" / "view1.csv"}}
    views = {"view1": boxes} | others.get(company, {"view2": busy[busy.frame <= 30]})
    result = link(square, views, **given.get(company, {}))
    assert set(result.tracks["view1"].frame) >= set(boxes.frame)
    numbers = [result.ground.xy, result.ground.speed, [pair.confidence for pair in result.links]]
    numbers += [part for c in result.rig.cameras.values() for part in (c.K, c.dist, c.rotation, c.centre)]
    assert all(np.isfinite(part).all() for part in numbers)
    assert all(camera.centre[:, 2].min() > 0 for camera in result.rig.cameras.values())
    if company == "a busy view":
        assert not result.links[0].linked
