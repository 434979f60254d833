import json

import numpy as np
import pytest

from mvtrack.backends import TRACKERS
from mvtrack.boxes import FILLED_SCORE
from mvtrack.io.mot.files import read_folder


def standing(frames, people=3):
    return "".join(f"{frame},-1,{100 * k},50,40,90,0.9\n" for frame in frames for k in range(people))


def test_boxes_on_keyframes_are_carried_and_not_taken_for_misses(mvtrack, scene, boxes, tmp_path):
    keyframes = {1, 4, 8, 10, 13, 17, 20, 25, 28, 30, 34, 37, 40}
    lines = {path.stem: path.read_text().splitlines(True) for path in (scene / "det").iterdir()}
    sparse = {
        v: "".join(row for row in rows if int(row.split(",")[0]) in keyframes) for v, rows in lines.items()
    }
    options = "--fps", 10, "--no-fill", "--rig", scene / "rig.json"
    said = mvtrack("associate", boxes(**sparse), *options, "-o", tmp_path / "out")
    assert "(13 examined)" in said.stderr
    scores = json.loads(mvtrack("evaluate", scene, tmp_path / "out", "--json").stdout)["overall"]
    assert scores["recall"] > 0.75 and scores["cvidf1"] > 0.8


@pytest.mark.parametrize(("missed", "people"), [({10, 11, 12}, 3), ({3, 8, 9, 15, 21, 26}, 1)])
def test_frames_that_a_detector_could_have_missed_are_filled_or_left(
    mvtrack, boxes, tmp_path, missed, people
):
    folder = boxes(a=standing(sorted(set(range(1, 31)) - missed), people))
    mvtrack("associate", folder, "-o", tmp_path / "out")
    tracks = read_folder(tmp_path / "out")["a"]
    assert set(tracks.frame[tracks.score == FILLED_SCORE]) == missed
    mvtrack("associate", folder, "--no-fill", "-o", tmp_path / "out")
    assert not missed & set(read_folder(tmp_path / "out")["a"].frame)


def test_unlinked_views_are_named_with_the_reason_even_when_quiet(mvtrack, boxes, tmp_path):
    said = mvtrack("associate", boxes(a=standing([1, 2]), b=""), "-o", tmp_path / "out", "--quiet")
    [link] = json.loads((tmp_path / "out/run.json").read_text())["links"]
    assert not link["linked"] and len(link["reason"].split()) > 3
    assert said.stderr.startswith(f"warning: a and b were not linked, and share no ID: {link['reason']}\n")


def test_a_cause_is_given_once_however_many_pairs_share_it(mvtrack, boxes, tmp_path):
    folder = boxes(a=standing([1]), **dict.fromkeys("bcdefgh", ""))
    lines = mvtrack("associate", folder, "-o", tmp_path / "out", "-q").stderr.splitlines()
    reasons = {link["reason"] for link in json.loads((tmp_path / "out/run.json").read_text())["links"]}
    assert [sum(line.endswith(reason) for line in lines) for reason in reasons] == [1] * len(reasons)
    assert len(reasons) < 28 and "a and b; " in lines[0]


@pytest.mark.parametrize(
    ("first_view", "options", "kept"),
    [
        (range(1, 61), [], (21, 30)),
        (range(1, 6), [], (21, 30)),  # its clock runs on after its last box
        (range(1, 61), ["--fps", "a=15000/1001", "--fps", "30000/1001"], (41, 59)),
        (range(1, 61), ["--offset", "b=0.5"], (6, 15)),
    ],
)
def test_frames_are_chosen_by_the_first_views_time(mvtrack, boxes, tmp_path, first_view, options, kept):
    folder = boxes(a=standing(first_view), b=standing(range(1, 91)))
    mvtrack("associate", folder, "--frames", "21:30", "--max-offset", 0, *options, "-o", tmp_path / "out")
    assert np.array_equal(np.unique(read_folder(tmp_path / "out")["b"].frame), range(kept[0], kept[1] + 1))


def test_the_same_boxes_give_the_same_files(mvtrack, scene, tmp_path):
    for out in "ab":
        mvtrack("associate", scene / "det", "--fps", 10, "-o", tmp_path / out)
    for name in ("view1.txt", "view2.txt", "identities.csv"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes() != b""


def test_names_stay_text_in_messages(mvtrack, boxes, tmp_path):
    name = "[red]:smile: é %s"
    said = mvtrack("associate", boxes(**{name: standing([1]), "b": ""}), "-o", tmp_path / "out")
    assert f"{name}: frames 1 to 1" in said.stderr and f"{name} and b were not linked" in said.stderr


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (standing([1]) + "2,-1,ten,50,40,90,0.9\n", [], "a.txt, line 4"),
        (standing([1]), ["--frames", "5:9"], "ends at frame 1"),
        (standing([1]), ["--video", "absent.mp4"], "absent.mp4: no such file"),
        (standing([1]), ["--associator", "appearance"], "--video"),
        (standing([1]), ["--device", "cuda"], "--device cpu"),
    ],
    ids=["row", "frames", "video", "appearance", "cuda"],
)
def test_bad_input_gets_one_line(mvtrack, boxes, tmp_path, monkeypatch, text, options, message):
    monkeypatch.setattr("mvtrack.detect.device.has_cuda", lambda: False)
    said = mvtrack("associate", boxes(a=text, b=text), *options, "-q", "-o", tmp_path / "out", status=2)
    [line] = said.output.splitlines()
    assert message in line and not (tmp_path / "out").exists()


def test_a_scene_in_place_of_its_boxes_is_pointed_to_them(mvtrack, scene, tmp_path):
    assert f"did you mean {scene / 'det'}?" in mvtrack("associate", scene, "-o", tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt, 130, "Stopped"),
        (MemoryError, 1, "out of memory"),
        (OSError("no disk"), 1, "no disk"),
    ],
)
def test_a_run_that_is_cut_short_says_so_and_leaves_the_earlier_output(
    mvtrack, boxes, tmp_path, monkeypatch, error, status, message
):
    def fail(view):
        raise error

    command = ["associate", boxes(a=standing([1])), "-q", "-o", tmp_path / "out"]
    mvtrack(*command)
    before = (tmp_path / "out/run.json").read_bytes()
    monkeypatch.setitem(TRACKERS, "motion", fail)
    [line] = mvtrack(*command, status=status).stderr.splitlines()
    assert message in line and (tmp_path / "out/run.json").read_bytes() == before


@pytest.mark.parametrize(
    ("row", "warning"), [("1,-1,1500,700,80,200", "lie outside its"), ("41,-1,5,5,10,20", "ends at frame 40")]
)
def test_boxes_that_do_not_fit_their_video_are_named(mvtrack, scene, boxes, tmp_path, row, warning):
    options = ["--video", scene / "view1.mp4", "--frames", "1:2", "-q"]
    assert warning in mvtrack("associate", boxes(view1=row), *options, "-o", tmp_path / "out").stderr


def test_a_runs_detections_keep_its_rate_and_size(mvtrack, boxes, tmp_path):
    folder, out = boxes(a="".join(f"{k},-1,{k},9,20,50,0.9\n" for k in range(1, 30))), tmp_path / "out"
    assert "30 fps (assumed" in mvtrack("associate", folder, "-o", out).stderr
    assert "30 fps (assumed" in mvtrack("associate", out / "det", "-o", out).stderr
    mvtrack("associate", folder, "--fps", 12, "--size", "100x80", "-o", out)
    assert "at 12 fps," in mvtrack("associate", out / "det", "-o", out).stderr
    assert json.loads((out / "run.json").read_text())["views"][0]["size"] == [100, 80]
    assert "at 9 fps," in mvtrack("associate", out / "det", "--fps", 9, "-o", out).stderr
