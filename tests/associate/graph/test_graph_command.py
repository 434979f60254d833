"""The graph associator from the command line, with the shipped heads or the pretrained backbone."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mvtrack.associate import graph
from mvtrack.associate.graph.encoders import load_encoder
from mvtrack.associate.graph.local_match import MAX_KEYS
from mvtrack.boxes import NO_ID
from mvtrack.io.mot.files import read_folder, write_mot
from mvtrack.metrics import score_scene
from mvtrack.nets import weights
from mvtrack.pipeline import associate, observe_boxes
from mvtrack.progress import silent
from mvtrack.settings import Linking
from mvtrack.simulate.scene import Cast, Recording, drones
from mvtrack.track.motion import track
from mvtrack.track.tracklets import make_tracklets

WEIGHTS = Path(__file__).parents[3] / "weights" / "rendered.safetensors"
STILL = Recording(seconds=1, fps=1)


def photographs(folder, views):
    """A scene folder of stills, from a rendered scene's view for each name. Returns the truth."""
    (folder / "det").mkdir()
    for name, (scene, view) in views.items():
        (folder / name).mkdir()
        Image.fromarray(scene.image(view, 1)).save(folder / name / "1.png")
        write_mot(folder / "det" / f"{name}.txt", scene.truth()[view].with_ids(NO_ID), labels=True)
    return {name: scene.truth()[view] for name, (scene, view) in views.items()}


def link_photographs(mvtrack, folder):
    options = "--associator", "graph", "--weights", WEIGHTS, "--no-fill"
    mvtrack("associate", folder / "det", "--video", folder, "-o", folder / "out", *options)
    return read_folder(folder / "out")


def test_two_photographs_link_and_a_third_of_another_place_does_not(mvtrack, tmp_path):
    here, there = drones(900, recording=STILL), drones(901, recording=STILL)
    truth = photographs(tmp_path, {"a": (here, "view1"), "b": (here, "view2"), "c": (there, "view2")})
    found = link_photographs(mvtrack, tmp_path)
    assert score_scene({view: truth[view] for view in "ab"}, found).overall["mda"] > 0.9
    assert not np.isin(found["c"].id, np.r_[found["a"].id, found["b"].id]).any()


def test_a_real_drone_pair_links_without_trained_weights(mvtrack, shared, tmp_path):
    scene = shared / "data" / "images" / "mdmt-59"
    for view, boxes in read_folder(scene / "gt").items():
        write_mot(tmp_path / f"{view}.txt", boxes.with_ids(NO_ID))
    mvtrack("associate", tmp_path, "--video", scene, "--associator", "graph", "-o", tmp_path / "out")
    scores = json.loads(mvtrack("evaluate", scene / "gt", tmp_path / "out", "--json").stdout)
    assert scores["overall"]["mda"] >= 0.55


def test_without_images_it_says_that_it_needs_them(mvtrack, example, tmp_path):
    result = mvtrack("associate", example / "det", "--associator", "graph", "-o", tmp_path / "out", status=2)
    assert "needs images" in result.stderr


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_clip_links_and_keeps_promoted_boxes_without_filling(device, tmp_path):
    scene = drones(902, recording=Recording(seconds=1, fps=5))
    truth, boxes = scene.truth(), {view: true.with_ids(NO_ID) for view, true in scene.truth().items()}
    faint = np.intersect1d(*(true.id[true.frame == 3] for true in truth.values()))[:2]
    boxes["view2"] = replace(boxes["view2"], score=np.where(np.isin(truth["view2"].id, faint), 0.2, 1.0))
    linking = Linking(associator="graph", weights=WEIGHTS, fill=False, device=device)
    tracks = associate(boxes, videos=scene.save(tmp_path), linking=linking).tracks
    assert score_scene(truth, tracks).overall["mda"] > 0.85
    assert np.count_nonzero(tracks["view2"].score == 0.2) >= 8


def test_a_crowd_past_the_cap_on_key_objects_is_matched_in_full(mvtrack, tmp_path):
    scene = drones(903, Cast(driving=60, parked=60, looks=0.1), STILL)
    truth = photographs(tmp_path, {view: (scene, view) for view in scene.cameras})
    assert min(map(len, truth.values())) > MAX_KEYS
    assert score_scene(truth, link_photographs(mvtrack, tmp_path)).overall["mda"] > 0.9


def test_one_view_has_nothing_to_link(mvtrack, tmp_path):
    truth = photographs(tmp_path, {"a": (drones(900, recording=STILL), "view1")})
    assert len(set(link_photographs(mvtrack, tmp_path)["a"].id)) == len(truth["a"])


def test_the_shipped_file_detects_and_links_in_track(mvtrack, tmp_path):
    scene = drones(900, recording=STILL)
    truth = photographs(tmp_path, {view: (scene, view) for view in scene.cameras})
    views = (tmp_path / view for view in truth)
    mvtrack("track", *views, "--associator", "graph", "--weights", WEIGHTS, "-o", tmp_path / "out")
    assert score_scene(truth, read_folder(tmp_path / "out")).overall["mda"] > 0.6


def test_under_dropout_it_stays_far_ahead_of_appearance(mvtrack, tmp_path):
    scene = drones(900, recording=STILL).save(tmp_path / "scene")
    inputs = scene / "det", "--gt", scene / "gt", "--video", scene, "--weights", WEIGHTS, "--rates", 0.2
    options = "--associator", "graph", "--associator", "appearance", "-o", tmp_path / "out"
    mvtrack("simulate-dropout", *inputs, *options)
    ours, appearance = np.genfromtxt(tmp_path / "out" / "dropout.csv", delimiter=",", names=True)["mda"]
    assert ours > max(2 * appearance, 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_and_of_views_does_not_change_the_matches(seed, tmp_path):
    scene, rng = drones(seed, Cast(driving=7, parked=7, looks=0.2), STILL), np.random.default_rng(seed)
    photographs(tmp_path, {view: (scene, view) for view in scene.cameras})
    linking = Linking(associator="graph", weights=WEIGHTS)
    views = make_tracklets(observe_boxes(scene.detections(), tmp_path), track, silent)
    shuffled = [view.with_boxes(view.boxes[rng.permutation(len(view.boxes))]) for view in views[::-1]]
    found = [graph.associate(order, linking, silent) for order in (views, shuffled)]
    first, second = (each.edges.between(np.arange(100)) for each in found)
    assert len(first.a) >= 4
    assert (first.a.tolist(), first.b.tolist()) == (second.a.tolist(), second.b.tolist())
    assert first.log_odds == pytest.approx(second.log_odds)
    assert [each.links[0].first for each in found] == ["view1", "view2"]


@pytest.fixture
def small(tmp_path):
    return drones(1, recording=Recording(seconds=2, fps=1, scale=0.25)).save(tmp_path / "scene")


def test_training_adds_heads_and_leaves_the_network_as_it_was(mvtrack, small, tmp_path):
    out, options = tmp_path / "g.safetensors", ("--image-size", 160, "--steps", 2, "--batch", 2)
    mvtrack("train", small, "--model", "graph", "--weights", WEIGHTS, *options, "-o", out)
    before, after = (weights.load(path).state_dict() for path in (WEIGHTS, out))
    assert all(before[key].equal(after[key]) for key in before)
    before, after = (weights.load_head(path, "graph") for path in (WEIGHTS, out))
    assert 0 < (before["graph.0.0.weight"] - after["graph.0.0.weight"]).abs().max() < 0.01


def test_training_without_weights_makes_a_whole_checkpoint(mvtrack, small, tmp_path):
    out, options = tmp_path / "g.safetensors", ("--no-pretrained", "--steps", 1, "--batch", 2)
    mvtrack("train", small, "--model", "graph", *options, "-o", out)
    assert load_encoder(out, "cpu").network.design.classes[0] == "car"


def test_training_on_one_view_is_refused(mvtrack, small, tmp_path):
    (small / "view2.mp4").unlink()
    (small / "gt" / "view2.txt").unlink()
    options = "--model", "graph", "--no-pretrained", "-o", tmp_path / "g.safetensors"
    assert "pairs of views" in mvtrack("train", small, *options, status=2).stderr
