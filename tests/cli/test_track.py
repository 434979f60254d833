import json
import shutil

import numpy as np
import pytest
from PIL import Image

from mvtrack.io.mot.files import read_folder


@pytest.fixture(scope="module")
def run(mvtrack, scene, tmp_path_factory):
    out = tmp_path_factory.mktemp("track")
    return out, mvtrack("track", scene, "--detections", scene / "det", "--render", "-o", out)


def test_a_run_writes_shared_ids_and_all_its_files(mvtrack, scene, run):
    out, _ = run
    names = {"view1.txt", "view2.txt", "det", "identities.csv", "run.json", "report.html", "tracks.mp4"}
    names |= {"rig.json", "ground.csv"}
    assert {path.name for path in out.iterdir()} - {".mvtrack"} == names
    rows = np.loadtxt(out / "view1.txt", delimiter=",")
    assert rows[:, :2].min() == 1 and (rows[:, 6] > 0).all() and (rows[:, 7:] == [-1, -1, -1]).all()
    assert json.loads(mvtrack("evaluate", scene, out, "--json").stdout)["overall"]["cvidf1"] > 0.9


def test_the_record_has_the_settings_timings_and_links(scene, run):
    record = json.loads((run[0] / "run.json").read_text())
    assert record["format"] == 1 and record["settings"]["detections"] == str(scene / "det")
    assert list(record["timings"]) == ["observe", "track", "associate", "fill"]
    [link] = record["links"]
    assert (link["first"], link["second"], link["linked"]) == ("view1", "view2", True)
    assert 0.5 < link["confidence"] <= 1


def test_without_a_terminal_progress_and_the_summary_are_plain_lines_on_standard_error(run):
    out, said = run
    assert said.stdout == "" and said.stderr.isascii() and "\x1b" not in said.stderr
    for line in ("frames: 80/80", "view2: frames 1 to 40 at 10 fps", "view1 and view2: linked"):
        assert line in said.stderr
    assert said.stderr.endswith(f"See {out / 'report.html'} and {out / 'tracks.mp4'}\n")


def test_a_run_on_its_own_detections_is_quiet_and_gives_the_same_tracks(mvtrack, scene, run, tmp_path):
    out = shutil.copytree(run[0], tmp_path / "out")
    assert mvtrack("track", scene, "--detections", out / "det", "-o", out, "--quiet").output == ""
    for name in ("view1.txt", "view2.txt", "det/view1.txt", "identities.csv"):
        assert (out / name).read_bytes() == (run[0] / name).read_bytes()


def test_one_view_keeps_its_frame_numbers_and_hears_of_idle_options(mvtrack, scene, tmp_path):
    options = ["--detections", scene / "det/view2.txt", "--frames", "11:15", "--tiles", 2, "-q"]
    said = mvtrack("track", scene / "view2.mp4", *options, "-o", tmp_path)
    assert set(read_folder(tmp_path)["view2"].frame) == {11, 12, 13, 14, 15}
    assert said.stderr == "warning: --tiles has no effect with --detections\n"


@pytest.mark.parametrize(
    ("options", "why"), [(["--classes", "car"], "no box of the chosen"), (["--min-score", 2], "--min-score")]
)
def test_a_run_that_tracks_nothing_says_why(mvtrack, scene, tmp_path, options, why):
    options = ["--detections", scene / "det", "--frames", "1:3", *options]
    assert why in mvtrack("track", scene, *options, "-o", tmp_path, "-q").stderr
    assert (tmp_path / "view1.txt").read_text() == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("view1.mp4 absent.mp4", "absent.mp4: no such file"),
        ("view1.mp4 view1.mp4", "given twice"),
        ("det/view1.txt", "view1.txt holds no video"),
        ("det", "holds no videos"),
        (" ".join(f"{k}.mp4" for k in range(33)), "the limit is 32"),
        (". --detections absent", "absent: no such folder"),
        (". --detections det/view1.txt", "view 'view2' is missing"),
        (". --zones absent.geojson", "absent.geojson"),
        (". --blur --classes car", "add person to --classes"),
        (". --min-score nan", "--min-score nan"),
        (". --image-size 100000", "from 32 to 4096"),
        (". --tiles 0", "from 1 to 16"),
        (". --tiles many", "write auto"),
        (". --detect-every 0", "--detect-every 0"),
        (". --tracker sort", "choose from motion"),
        (". --associator magic", "choose from geometry"),
        (". --weights absent.pth", "absent.pth: no such file"),
        (". --device gpu", "choose from auto"),
        (". --device cuda", "--device cpu"),
        (". --read-as sideways", "'sideways' is not one of"),
        (". --fps 0", "--fps 0"),
        (". --fps 25/0", "not a number"),
        (". --fps left=25", "no view 'left'"),
        (". --offset 3", "say which view"),
        (". --offset view2=inf", "--offset inf"),
        (". --max-offset -1", "from 0 to 600"),
        (". --frames 5", "FIRST:LAST"),
        (". --frames 0:5", "count from 1"),
        (". --frames 50:60", "view1 ends at frame 40"),
        (". --frames 1:5 --offset view2=60", "view2 has no frame"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(mvtrack, scene, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(scene)
    monkeypatch.setattr("mvtrack.detect.device.has_cuda", lambda: False)
    said = mvtrack("track", *arguments.split(), "-o", tmp_path / "out", status=2)
    [line] = said.output.splitlines()
    assert line.startswith("error: ") and message in line and not (tmp_path / "out").exists()


@pytest.mark.parametrize("out", [".", "gt", "det", "view1.mp4"])
def test_the_scene_and_its_truth_are_never_written_to(mvtrack, scene, out):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in scene.rglob("*")}

    before = contents()
    mvtrack("track", scene, "--detections", scene / "det", "-o", scene / out, status=2)
    assert contents() == before


@pytest.mark.parametrize(
    "view", ["images/test/Circle_View{k}/img1", "test/{k}/26-{k}"], ids=["DIVOTrack", "MDMT"]
)
def test_a_data_sets_scene_is_tracked_as_downloaded(mvtrack, boxes, tmp_path, view):
    folders = [tmp_path / "set" / view.format(k=k) for k in (1, 2)]
    for folder in folders:
        folder.mkdir(parents=True)
        Image.new("RGB", (64, 48)).save(folder / "00000001.jpg")
    names = [folder.parent.name if folder.name == "img1" else folder.name for folder in folders]
    detections = boxes(**dict.fromkeys(names, "1,-1,30,5,10,30"))
    mvtrack("track", tmp_path / "set", "--detections", detections, "-o", tmp_path / "out")
    assert {name: len(tracks) for name, tracks in read_folder(tmp_path / "out").items()} == dict.fromkeys(
        names, 1
    )
