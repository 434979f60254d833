import json
import resource
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from shapely import LineString, box

from mvtrack import api
from mvtrack.io.zones import to_geojson
from mvtrack.simulate.scene import Recording, drones


def lines_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def events_of(lines, kind):
    return [event for line in lines for event in line.get("events", ()) if event["type"] == kind]


def started(*arguments, **options):
    command = [sys.executable, "-m", "mvtrack", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("delay", [0, 0.5])
def test_a_rig_shares_ids_from_the_first_step(mvtrack, surveyed, saved, tmp_path, delay):
    lines = lines_of(mvtrack(*surveyed, "--delay", delay, "-o", tmp_path))
    assert [line["frames"] for line in lines] == [{"view1": k, "view2": k} for k in range(1, 71)]
    assert sum(len(target["boxes"]) == 2 for target in lines[0]["targets"]) >= 3
    assert api.evaluate(saved / "gt", tmp_path).overall["cvidf1"] > 0.9
    assert api.evaluate(saved / "ground.csv", tmp_path).overall["idf1"] > 0.9
    written = api.read_mot(tmp_path / "view2.txt").to_mot()[:, :6]
    told = [
        [k, t["id"], *t["boxes"]["view2"]]
        for k, line in enumerate(lines, 1)
        for t in line["targets"]
        if "view2" in t["boxes"]
    ]
    np.testing.assert_allclose(written, told, atol=0.011)


def test_without_a_rig_the_views_join_and_no_line_depends_on_later_frames(mvtrack, saved, tmp_path):
    lines = lines_of(mvtrack("live", saved / "det", "--fps", 10, "--fast", "-o", tmp_path / "out"))
    assert lines[0]["targets"] and all(len(t["boxes"]) == 1 and t["x"] is None for t in lines[0]["targets"])
    assert events_of(lines, "link")[-1]["groups"] == [["view1", "view2"]]
    assert api.evaluate(saved / "gt", tmp_path / "out", frames=(45, 70)).overall["cvidf1"] > 0.9
    assert set(api.read_rig(tmp_path / "out").groups.items()) == {("view1", 1), ("view2", 1)}
    gone = set()
    for line in lines:
        gone |= {event["gone"] for event in events_of([line], "merge")}
        assert not gone & {target["id"] for target in line["targets"]}
    assert gone

    for name, boxes in api.read_folder(saved / "det").items():
        later = boxes.frame > 30
        changed = replace(boxes, xyxy=boxes.xyxy * (1 + later[:, None]), score=boxes.score / (1 + later))
        api.write_mot(tmp_path / f"{name}.txt", changed[boxes.frame < 35], labels=True)
    other = lines_of(mvtrack("live", tmp_path, "--fps", 10, "--fast"))
    assert other[:25] == lines[:25] and other[30] != lines[30]


def test_unlike_rates_are_paired_by_time(mvtrack, saved, tmp_path):
    slow, quick = api.read_folder(saved / "det").values()
    api.write_mot(tmp_path / "view1.txt", replace(slow, frame=slow.frame // 2 + 1)[slow.frame % 2 == 1])
    api.write_mot(tmp_path / "view2.txt", quick)
    rates = "--fps", 10, "--fps", "view1=5"
    lines = lines_of(mvtrack("live", tmp_path, "--rig", saved, *rates, "--fast", "-o", tmp_path / "out"))
    assert [line["frames"] for line in lines[:35]] == [
        {"view1": k + 1, "view2": 2 * k + 1} for k in range(35)
    ]
    assert np.mean([len(target["boxes"]) == 2 for line in lines for target in line["targets"]]) > 0.6
    assert len(set(api.read_mot(tmp_path / "out/view2.txt").frame)) == 70


def test_zones_count_as_in_a_finished_run(mvtrack, surveyed, saved, tmp_path):
    zones = [api.Zone("=line", LineString([(0, -20), (0, 20)])), api.Zone("left", box(-20, -20, 0, 20))]
    (file := tmp_path / "zones.geojson").write_text(json.dumps(to_geojson(zones)))
    lines = lines_of(mvtrack(*surveyed, "--zones", file, "-o", tmp_path / "out"))
    counts = api.associate(saved / "det", linking=api.Linking(fps=10, rig=saved, zones=file)).counts
    crossings = sorted(events_of(lines, "crossing"), key=lambda event: event["seconds"])
    assert crossings and [event["direction"] for event in crossings] == [
        c.direction for c in counts.crossings
    ]
    assert len(events_of(lines, "enter")) == len(events_of(lines, "leave")) == len(counts.visits)
    assert (tmp_path / "out/crossings.csv").read_text().count("\n'=line,") == len(crossings)
    assert api.evaluate(saved / "gt", tmp_path / "out").overall["cvidf1"] > 0.9

    file.write_text(json.dumps(to_geojson([api.Zone("", box(-50, -50, 0, 50), "ignore")])))
    assert (
        min(t["x"] for line in lines_of(mvtrack(*surveyed, "--zones", file)) for t in line["targets"]) > -0.7
    )


def test_a_killed_run_leaves_a_folder_that_the_next_goes_on_with(mvtrack, surveyed, saved, tmp_path):
    with started(*surveyed[:-1], "-o", tmp_path) as run:
        told = [json.loads(run.stdout.readline()) for _ in range(3)]
        run.kill()
    first = api.read_mot(tmp_path / "view1.txt")
    assert (
        first.frame.max() >= 3 and api.evaluate(saved / "gt", tmp_path, frames=(1, 3)).overall["mota"] > 0.7
    )
    with (tmp_path / "view1.txt").open("a") as file:
        file.write("4,1,27.")
    again = lines_of(mvtrack("live", saved / "det", "--fps", 10, "--fast", "--frames", "1:5", "-o", tmp_path))
    assert min(t["id"] for t in again[0]["targets"]) > max(t["id"] for line in told for t in line["targets"])
    assert again[0]["targets"][0]["x"] is not None  # by the rig that the folder holds
    later = api.read_mot(tmp_path / "view1.txt")[len(first) :]
    assert later.frame.min() > first.frame.max() and later.id.min() > first.id.max()


@pytest.mark.parametrize("end", ["signal", "pipe", "disk"])
def test_it_ends_cleanly(surveyed, tmp_path, end):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    arguments = surveyed if end == "disk" else surveyed[:-1]
    with started(*arguments, "-q", "-o", tmp_path, preexec_fn=limit if end == "disk" else None) as run:
        run.stdout.readline()
        if end == "signal":
            run.send_signal(signal.SIGTERM)
        run.stdout.close() if end == "pipe" else run.stdout.read()
        message = run.stderr.read()
    assert (run.returncode, message.partition(":")[0]) == {
        "signal": (0, ""),
        "pipe": (1, ""),
        "disk": (1, "error"),
    }[end]
    assert 0 < api.read_mot(tmp_path / "view1.txt").frame.max() < 70 and len(
        api.read_ground(tmp_path / "ground.csv")
    )
    assert all(path.read_text().endswith("\n") for path in [*tmp_path.glob("*.txt"), *tmp_path.glob("*.csv")])


def test_other_folders_are_left_alone(mvtrack, surveyed, saved, tmp_path):
    (tmp_path / "view1.txt").write_text("mine")
    assert "not mvtrack's" in mvtrack(*surveyed, "-o", tmp_path, status=2).stderr
    mvtrack("associate", saved / "det", "--frames", "1:3", "-o", tmp_path / "finished")
    assert "finished run" in mvtrack(*surveyed, "-o", tmp_path / "finished", status=2).stderr
    mvtrack(*surveyed, "--frames", "1:3", "-o", tmp_path / "live")
    assert "overwritten" in mvtrack("associate", saved / "det", "-o", tmp_path / "live", status=2).stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["a=rtsp://me:hunter2@127.0.0.1/a", "--fast"], "--fast is for files"),
        (["a=rtsp://me:hunter2@127.0.0.1/a", "a=rtsp://127.0.0.1/b"], "not all different"),
        (["nothing.mp4"], "no such file"),
        (["nothing.mp4", "--delay", "-1"], "--delay -1"),
        (["nothing.mp4", "--associator", "graph"], "whole clip"),
    ],
)
def test_mistakes_are_named(mvtrack, arguments, message):
    said = mvtrack("live", *arguments, status=2).stderr
    assert message in said and "hunter2" not in said


@pytest.mark.parametrize("fast", [["--fast"], []])
def test_videos_are_played(mvtrack, example, tmp_path, fast):
    given = f"pole={example / 'pole.mp4'}", "--detections", example / "det", "--frames", "11:22"
    lines = lines_of(mvtrack("live", *given, *fast, "-o", tmp_path))
    assert [line["frames"]["pole"] for line in lines] == list(range(11, 23))
    assert not fast or api.evaluate(example / "gt/pole.txt", tmp_path, frames=(11, 22)).overall["idf1"] > 0.9


def test_moving_cameras_give_positions_on_one_ground(mvtrack, tmp_path):
    folder = drones(0, recording=Recording(seconds=5, fps=6)).save(tmp_path / "scene", videos=False)
    options = "--fps", 6, "--size", "640x360", "--fast", "-o", tmp_path / "out"
    lines = lines_of(mvtrack("live", folder / "det", *options))
    assert {target["group"] for line in lines[15:] for target in line["targets"]} - {None} == {1}
    found = api.evaluate(folder / "ground.csv", tmp_path / "out", frames=(16, 30)).overall
    assert found["idf1"] > 0.8 and found["error"] < 0.4
