"""The graph associator from the command line, with the shipped heads or the pretrained backbone."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mvtrack.associate.graph import load_encoder, match_at
from mvtrack.boxes import NO_ID
from mvtrack.io.mot import read_folder, write_mot
from mvtrack.metrics import score_scene
from mvtrack.nets import weights
from mvtrack.pipeline import associate, observe_boxes
from mvtrack.settings import Linking
from mvtrack.simulate.scene import Cast, Recording, drones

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
    assert (
        json.loads(mvtrack("evaluate", scene / "gt", tmp_path / "out", "--json").stdout)["overall"]["mda"]
        >= 0.55
    )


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


def test_match_at_gives_rows_of_the_views_own_boxes_in_a_crowd(tmp_path):
    scene = drones(903, Cast(driving=60, parked=60, looks=0.1), Recording(seconds=2, fps=1))
    views = observe_boxes(scene.truth(), scene.save(tmp_path))
    encoder = load_encoder(WEIGHTS, "cpu")
    rows, columns = match_at(*views, 1.0, encoder).matches
    first, second = views[0].boxes[rows], views[1].boxes[columns]
    assert len(first) > 40
    assert {*first.frame, *second.frame} == {2}
    assert np.mean(first.id == second.id) > 0.95
    assert match_at(*views, 9.0, encoder) is None


def test_training_adds_heads_and_leaves_the_network_as_it_was(mvtrack, tmp_path):
    scene, out = (
        drones(1, recording=Recording(seconds=2, fps=1, scale=0.25)).save(tmp_path / "s"),
        tmp_path / "g.safetensors",
    )
    mvtrack(
        "train",
        scene,
        "--model",
        "graph",
        "--weights",
        WEIGHTS,
        "--image-size",
        160,
        "--steps",
        2,
        "--batch",
        2,
        "-o",
        out,
    )
    before, after = (weights.load(path).state_dict() for path in (WEIGHTS, out))
    assert all(before[key].equal(after[key]) for key in before)
    before, after = (weights.load_head(path, "graph") for path in (WEIGHTS, out))
    assert 0 < (before["graph.0.0.weight"] - after["graph.0.0.weight"]).abs().max() < 0.01


def test_training_without_weights_makes_a_whole_checkpoint(mvtrack, tmp_path):
    scene, out = (
        drones(1, recording=Recording(seconds=2, fps=1, scale=0.25)).save(tmp_path / "s"),
        tmp_path / "g.safetensors",
    )
    options = "--model", "graph", "--no-pretrained", "--steps", 1, "--batch", 2
    mvtrack("train", scene, *options, "-o", out)
    assert load_encoder(out, "cpu").network.design.classes[0] == "car"
    (scene / "view2.mp4").unlink()
    (scene / "gt" / "view2.txt").unlink()
    assert "pairs of views" in mvtrack("train", scene, *options, "-o", out, status=2).stderr
