"""Views that only their pixels can link, with no network."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from mvtrack.associate.by_stills import match_stills
from mvtrack.boxes import NO_ID, iou
from mvtrack.io.mot.files import read_folder, write_mot
from mvtrack.pipeline import observe_boxes
from mvtrack.progress import silent
from mvtrack.simulate.scene import CASES, Cast, Recording, drones
from mvtrack.tables import Association, Edges, PairLink
from mvtrack.track.motion import track
from mvtrack.track.tracklets import make_tracklets


def matched(scene, folder, other=None):
    """The link that `match_stills` makes of two unlinked views, and whether each of its matches is right.

    The second view films the `other` scene, if there is one.
    """
    views = observe_boxes(scene.detections(), scene.save(folder))
    if other:
        views[1] = observe_boxes(other.detections(), other.save(folder / "other"))[1]
    views = make_tracklets(views, track, silent)
    apart = PairLink(*scene.cameras, False, 0.0, "none", reason="no map")
    found = match_stills(Association(views, Edges.concatenate([]), [apart]), silent)
    target = {}
    for view in views:
        true = scene.truth()[view.name]
        overlap = iou(view.boxes.xyxy[:, None], true.xyxy) * (view.boxes.frame[:, None] == true.frame)
        target |= zip(view.boxes.id, true.id[overlap.argmax(axis=1)], strict=True)
    edges, sure = found.edges, found.edges.log_odds > 0
    return found.links[0], [target[a] == target[b] for a, b in zip(edges.a[sure], edges.b[sure], strict=True)]


def test_photographs_of_a_few_cars_link(tmp_path):
    link, right = matched(drones(906, Cast(driving=7, parked=7, looks=0.3), Recording(1, 1)), tmp_path)
    assert link.linked and not link.reason
    assert len(right) >= 5 and all(right)


def test_a_car_park_is_not_matched_one_bay_along(tmp_path):
    link, right = matched(CASES["car-park"](3, seconds=0.1).resize(0.25), tmp_path)
    assert link.linked
    assert len(right) >= 15 and all(right)


@pytest.mark.parametrize("same_place", [True, False])
def test_other_cars_in_such_bays_do_not_link(same_place, tmp_path):
    here, there = (CASES["car-park"](seed, seconds=0.1).resize(0.33) for seed in (10, 19))
    link, _ = matched(here, tmp_path, replace(here, targets=there.targets) if same_place else there)
    assert not link.linked


@pytest.mark.parametrize("seed", range(2))
def test_the_same_ground_under_other_cars_does_not_link(seed, tmp_path):
    scene = drones(seed, Cast(driving=24), Recording(1, 1, delays={"view2": 60}))
    link, right = matched(scene, tmp_path)
    assert (link.linked, link.reason, right) == (False, "no map", [])


def test_a_real_drone_pair_links_by_default_without_torch(mvtrack, shared, tmp_path):
    scene, out = shared / "data" / "images" / "mdmt-59", tmp_path / "out"
    for view, boxes in read_folder(scene / "gt").items():
        write_mot(tmp_path / f"{view}.txt", replace(boxes, score=np.ones(len(boxes))).with_ids(NO_ID))
    code = "import sys, mvtrack.api; mvtrack.api.associate(*sys.argv[1:]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, tmp_path, out, scene], check=True)
    assert json.loads(mvtrack("evaluate", scene / "gt", out, "--json").stdout)["overall"]["mda"] >= 0.55
