import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mvtrack.boxes import Boxes
from mvtrack.errors import InputError
from mvtrack.evaluation import evaluate
from mvtrack.io.mot.files import write_mot


def walkers(seed):
    rng = np.random.default_rng(seed)
    frame, who = np.repeat(np.arange(1, 41), 5), np.tile(np.arange(5), 40)
    corner = rng.uniform(150, 900, (5, 2))[who] + rng.uniform(-3, 3, (5, 2))[who] * frame[:, None]
    return Boxes.of(frame, np.hstack([corner, corner + np.array([40, 90])]), who)


TRUTH = {"a": walkers(1), "b": walkers(2)}


def save(folder, views):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, boxes in views.items():
        write_mot(Path(folder, f"{name}.txt"), boxes)


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("gt", TRUTH)
    save("out", TRUTH)


@pytest.fixture
def overall(mvtrack):
    return lambda *options: json.loads(mvtrack("evaluate", "gt", "out", "--json", *options).stdout)["overall"]


def advice(message):
    return message[message.index("--read-as") :].split()[:2]


def test_a_right_result_gets_full_marks_and_no_warning(mvtrack, overall):
    run = mvtrack("evaluate", "gt", "out")
    assert not run.stderr and "CVIDF1" in run.stdout and "1.000" in run.stdout
    full = ["cvma", "cvidf1", "cvidp", "cvidr", "mda", "hota", "mota", "idf1", "precision", "recall"]
    assert overall() == dict.fromkeys(full, 1) | {"mdma": 0, "switches": 0}


def test_paths_and_boxes_score_alike():
    result = {"a": TRUTH["a"], "b": TRUTH["b"].with_ids(TRUTH["b"].id + 5)}
    save("out", result)
    scores = [
        evaluate(true, reported).overall for true in ("gt", TRUTH) for reported in (Path("out"), result)
    ]
    assert all(each == pytest.approx(scores[0]) for each in scores)
    assert (scores[0]["cvidf1"], scores[0]["idf1"], scores[0]["mda"]) == (0.5, 1, 0)
    assert evaluate(TRUTH["a"], TRUTH["a"]).overall["hota"] == 1


def test_a_folder_of_scenes_is_averaged_unweighted(mvtrack):
    save("scenes/[long]/gt", TRUTH)
    save("scenes/short/gt", {"a": TRUTH["a"][:5]})
    save("results/[long]", TRUTH)
    save("results/short", {"a": TRUTH["a"][:0]})
    scores = json.loads(mvtrack("evaluate", "scenes", "results", "--json").stdout)
    assert (scores["overall"]["hota"], scores["overall"]["mda"]) == (0.5, 1)
    assert scores["scenes"]["short"]["views"]["a"]["precision"] is None
    run = mvtrack("evaluate", "scenes", "results")
    assert "[long]" in run.stdout and "short/a.txt has no boxes" in run.stderr


@pytest.mark.parametrize("folder", ["gt", "out"])
@pytest.mark.parametrize("rows", [slice(None), slice(1)])
def test_corners_are_named_and_the_advice_works(mvtrack, overall, folder, rows):
    views = {name: boxes[rows] for name, boxes in TRUTH.items()}
    save("gt", views)
    save("out", views)
    near, far = views["a"].xyxy[:, :2], views["a"].xyxy[:, 2:]
    save(folder, {"a": replace(views["a"], xyxy=np.hstack([near, near + far]))})
    assert "right and bottom" in mvtrack("evaluate", "gt", "out", status=2).stderr
    assert overall("--read-as", f"{folder}/a.txt=corners")["mota"] == 1


@pytest.mark.parametrize("scale", [(3640 / 1920, 2048 / 1080), (0.5, 0.5), (1, 0.75)])
def test_truth_at_another_resolution_is_named_and_the_advice_works(mvtrack, overall, scale):
    save("gt", {"b": replace(TRUTH["b"], xyxy=TRUTH["b"].xyxy * np.tile(scale, 2))})
    message = mvtrack("evaluate", "gt", "out", status=2).stderr
    assert "another resolution" in message and overall(*advice(message))["hota"] == 1


def test_boxes_that_are_merely_off_get_their_bad_score(overall):
    save("out", {name: replace(boxes, xyxy=boxes.xyxy + 30) for name, boxes in TRUTH.items()})
    assert overall()["mota"] == -1


@pytest.mark.parametrize("folder", ["gt", "out"])
def test_counting_from_0_is_noticed_without_a_frame_0(mvtrack, overall, folder):
    save("gt", {"a": TRUTH["a"][5:]})
    save("out", {"a": TRUTH["a"][5:]})
    save(folder, {"a": replace(TRUTH["a"], frame=TRUTH["a"].frame - 1)[5:]})
    assert overall(*advice(mvtrack("evaluate", "gt", "out").stderr))["hota"] == 1


def test_an_entry_without_a_path_leaves_our_own_output_alone(overall):
    Path("out/run.json").touch()
    Path("out/identities.csv").touch()
    save("gt", {name: replace(boxes, xyxy=boxes.xyxy * 2) for name, boxes in TRUTH.items()})
    assert overall("--read-as", "2x2:1x1")["hota"] == 1


def test_partial_results_are_named_and_frames_scores_the_part(mvtrack, overall):
    save("out", {name: boxes[boxes.rows(11, 30)] for name, boxes in TRUTH.items()})
    assert "--frames 11:30" in mvtrack("evaluate", "gt", "out").stderr
    assert (overall()["recall"], overall("--frames", "11:30")["recall"]) == (0.5, 1)
    assert "nothing to score" in mvtrack("evaluate", "gt", "out", "--frames", "50:60", status=2).stderr


@pytest.mark.parametrize(
    ("folder", "views", "status", "message"),
    [
        ("gt", {"a": TRUTH["a"][:100]}, 0, "a.txt covers only frames 1 to 20"),
        ("out", {"a": TRUTH["a"][TRUTH["a"].frame % 3 == 1]}, 0, "skips the frames"),
        ("gt", {"a": TRUTH["a"].with_ids(np.r_[1, TRUTH["a"].id[1:]])}, 0, "id 1 is repeated in frame 1"),
        ("out", {"a": TRUTH["a"].with_ids(np.r_[1, TRUTH["a"].id[1:]])}, 0, "id 1 is repeated in frame 1"),
        ("out", {"a": walkers(3)}, 0, "almost no box"),
        ("out", {"c": TRUTH["a"]}, 0, "left out c"),
        ("gt", {"c": TRUTH["a"]}, 2, "view 'c' is missing"),
        ("out", {"a": TRUTH["b"], "b": TRUTH["a"]}, 2, "swapped"),
        ("out", {"a": TRUTH["a"].with_ids(-1)}, 2, "these are detections"),
    ],
)
def test_mismatches_are_named(mvtrack, folder, views, status, message):
    save(folder, views)
    assert message in mvtrack("evaluate", "gt", "out", status=status).stderr


def test_missing_folders_are_named():
    for truth, result in [("nowhere", "out"), ("gt", "nowhere")]:
        with pytest.raises(InputError, match="nowhere: no such"):
            evaluate(truth, result)


@pytest.mark.parametrize(
    ("name", "tails", "read_as", "precision"),
    [
        ("mdmt", ["0,1,1", "0,3,1", "0,2,0.5"], [], 1),
        ("cars", ["1,1,1", "1,3,1", "1,8,1"], [], 1),
        ("ignored", ["1,-1,-1", "0,-1,-1", "1,-1,-1"], [], 2 / 3),
        ("distractor", ["1,1,1", "0,7,1", "0,6,1"], [], 1 / 2),
        ("MOT17-02", ["1,1,1", "1,8,1", "1,3,1"], [], 1 / 2),
        ("MOT20-01", ["1,1,1", "0,7,1", "0,6,1"], [], 1),
        ("chosen", ["1,1,1", "0,7,1", "1,3,1"], ["mot15"], 2 / 3),
        ("chosen", ["1,1,1", "0,7,1", "0,6,1"], ["all-rows"], 1),
    ],
)
def test_which_rows_of_truth_count(name, tails, read_as, precision):
    rows = [f"1,{k},{100 * k + 100},50,20,40" for k in range(3)]
    Path(f"{name}.txt").write_text("".join(f"{row},{tail}\n" for row, tail in zip(rows, tails, strict=True)))
    Path("result.txt").write_text("\n".join(rows))
    scores = evaluate(f"{name}.txt", "result.txt", read_as=read_as).overall
    assert (scores["recall"], scores["precision"]) == (1, pytest.approx(precision))


def test_scoring_imports_no_heavy_library():
    code = "import sys, mvtrack.cli, mvtrack.evaluation as e; e.evaluate('gt', 'out'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "pandas", "cv2", "av"} & set(modules.split())


def test_labelled_images_take_a_detector_and_no_options_for_tracks(mvtrack):
    Path("data.yaml").write_text("names: [car]")
    assert "do not apply" in mvtrack("evaluate", "data.yaml", "a.onnx", "--frames", "1:2", status=2).stderr
    assert "1.000" in mvtrack("evaluate", ".", "out").stdout
