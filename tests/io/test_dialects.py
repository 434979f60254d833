"""What other trackers and labelling tools write."""

import json
import zipfile
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from mvtrack.api import Detecting, InputError, Linking, evaluate, read_folder, read_mot
from mvtrack.classes import label_of
from mvtrack.inputs import Inputs
from mvtrack.io.datasets.layouts import read_views
from mvtrack.progress import silent

TALL, WIDE = (20, 60), (90, 40)


@pytest.fixture(autouse=True)
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(name, rows, delimiter=","):
        text = rows if isinstance(rows, str) else "".join(delimiter.join(map(str, r)) + "\n" for r in rows)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)

    return save


def walking(identity, size=TALL, *tail, frames=range(1, 21)):
    return [[frame, identity, 150 * identity + 3 * frame, 200, *size, *tail] for frame in frames]


def observed(boxes, classes=(), videos=(), **settings):
    views = Inputs.of(videos, boxes, Detecting(classes), Linking(**settings)).observe(None, silent)
    return {view.name: view for view in views}


def labels(*arguments, **options):
    return {name: sorted(set(v.boxes.label.tolist())) for name, v in observed(*arguments, **options).items()}


def test_classes_from_0_are_read_for_the_whole_scene(save, mvtrack):
    save("det/a.txt", walking(1, TALL, 0.9, 0) + walking(2, WIDE, 0.9, 7) + walking(3, TALL, 0.9, 56))
    save("det/b.txt", walking(1, WIDE, 0.9, 2))
    assert labels("det") == {"a": [1, 8], "b": [3]}
    assert labels("det", ["person"]) == {"a": [1], "b": []}
    assert "as YOLO's" in mvtrack("associate", "det", "-o", "out").stderr
    assert labels("out/det") == {"a": [1, 8], "b": [3]}
    assert not mvtrack("evaluate", "det", "det").stderr


@pytest.mark.parametrize("numbers", [[2], [2, 2, 3], [0, 1], [0, 1, 2, 3, 4]])
def test_numbers_that_can_be_read_two_ways_are_not_guessed(save, caplog, numbers):
    rows = [row for k, number in enumerate(numbers) for row in walking(k, WIDE, 0.9, number)]
    save("a.txt", rows)
    for boxes in ("a.txt", {"a": np.array(rows)}):
        assert labels(boxes) == {"a": [-1]} and "ambiguous" in caplog.text
        with pytest.raises(InputError, match="--read-as classes-from-0"):
            labels(boxes, ["car"])
        assert labels(boxes, ["car"], read_as=("classes-from-0",)) == {"a": [3] * (2 in numbers)}
    with pytest.raises(InputError, match="several ways"):
        read_views(Path("a.txt"), ["a"])


def test_classes_can_be_named(save):
    save("det/a.txt", walking(1, TALL, 0.9, 0) + walking(2, WIDE, 0.9, 1) + walking(3, WIDE, 0.9, 2))
    expected = {"a": [1, label_of("forklift")]}
    assert labels("det", read_as=("0:worker,1:forklift",)) == expected
    save("det/classes.txt", "worker\nforklift\n")
    assert labels("det") == expected and observed("det")["a"].classes == ("forklift",)
    with pytest.raises(InputError, match="no class 'peple'"):
        labels("det", ["peple"])


def test_cvats_mot_export_counts_every_class(save):
    save("gt/gt.txt", walking(1, WIDE, 1, 1, 1) + walking(2, TALL, 1, 2, 1) + walking(3, TALL, 0, 2, 1))
    save("gt/labels.txt", "car\nperson\n")
    assert set(read_views(Path("gt"), ["door"])["door"].label) == {3, 1}
    save("result.txt", walking(1, WIDE) + walking(2))
    assert evaluate("gt", "result.txt").overall["mota"] == 1


@pytest.mark.parametrize("header", ["", "camera_id obj_id frame_id xmin ymin width height xworld yworld\n"])
def test_one_file_with_the_camera_first(save, mvtrack, header):
    rows = walking(1) + walking(2)
    save("all.txt", [[camera, row[1], row[0], *row[2:], -1, -1] for camera in (2, 10) for row in rows], " ")
    save("all.txt", header + Path("all.txt").read_text())
    for camera in ("c002", "c010"):
        save(f"views/{camera}.txt", rows)
    assert list(read_folder("all.txt")) == ["2", "10"]
    for truth, result in (("all.txt", "all.txt"), ("all.txt", "views"), ("views", "all.txt")):
        scores = json.loads(mvtrack("evaluate", truth, result, "--json").stdout)["overall"]
        assert scores["cvma"] == scores["mda"] == 1
    with pytest.raises(InputError, match="holds the cameras 2, 10"):
        read_mot("all.txt")


def test_other_orders_of_columns(save):
    save("vatic.txt", '4 10 20 30 80 0 0 0 0 "Pedestrian"\n4 10 20 30 80 1 1 0 1 "Pedestrian"\n')
    save("darklabel.txt", "0,person,4,10,20,20,60\n")
    save("named.csv", "frame,camera,class,left,top,w,h,id\n1,door,person,10,20,20,60,4\n")
    for name in ("vatic.txt", "darklabel.txt", "named.csv"):
        assert read_mot(name).to_mot().tolist() == [[1, 4, 10, 20, 20, 60, 1, 1]]
    save("untracked.csv", "frame,x1,y1,x2,y2,conf,tracker_id\n1,10,20,30,80,0.5,\n2,10,20,30,80,0.5,7\n")
    assert read_mot("untracked.csv").id.tolist() == [-1, 7]
    save("two.csv", "cam,frame,id,x,y,w,h\ndoor,1,1,10,20,20,60\nDoor,2,1,10,20,20,60\n")
    with pytest.raises(InputError, match="two ways: Door, door"):
        read_folder("two.csv")


def test_a_file_for_each_frame(save):
    for video in ("left", "cam_2"):
        save(f"run/labels/{video}_2.txt", "0 0.5 0.5 0.1 0.4 0.75 9\n")
        save(f"run/labels/{video}_10.txt", "2 0.5 0.5 0.4 0.1 0.5\n0 0.25 0.5 0.1 0.4 7\n")
    views = observed("run", size=(200, 200))
    assert sorted(views) == ["cam_2", "left"]
    expected = [
        [2, 9, 90, 60, 20, 80, 0.75, 1],
        [10, 7, 40, 60, 20, 80, -1, 1],
        [10, -1, 60, 90, 80, 20, 0.5, 3],
    ]
    assert views["left"].boxes.to_mot() == pytest.approx(np.array(expected))
    with pytest.raises(InputError, match="fractions"):
        observed("run")


def cvat(*identities):
    box = '<box frame="0" xtl="{0}" ytl="5" xbr="{0}9" ybr="50" outside="0">{1}</box>'
    boxes = [
        box.format(k, f'<attribute name="identity">{n}</attribute>') for k, n in enumerate(identities, 1)
    ]
    tracks = [f'<track id="{k}" label="Pickup truck">{box}</track>' for k, box in enumerate(boxes)]
    return f"<annotations>{''.join(tracks)}</annotations>"


def test_cvat_gives_classes_and_shared_ids(save):
    save("gt/a.xml", cvat(12, 0))
    save("gt/b.xml", cvat(5))
    save("gt/sidecar.xml", "<NonRealTimeMeta/>")
    with zipfile.ZipFile("gt/b.zip", "w") as archive:
        archive.writestr("annotations.xml", cvat(12, 0))
    a, b = read_views(Path("gt"), "ab").values()
    assert a.id[0] == b.id[0] == 12 and len({*a.id, *b.id}) == 3
    assert {*a.label, *b.label} == {8} and a.frame.tolist() == [1, 1]
    assert evaluate("gt", "gt").overall["mda"] == 1


def test_nothing_counts_in_an_ignored_region(save):
    regions = [[f, 0, x, 0, 100, 100, 0, 0, 0, 0] for f in range(1, 21) for x in (0, 0, 100)]
    hidden = [[3, 9, 10, 10, 20, 60, 1, 1, 0, 0]]
    save("truth.txt", walking(1, TALL, 1, 1, 0, 0) + walking(2, WIDE, 1, 4, 0, 0) + regions + hidden)
    inside, across, brushing = [5, 7, 50, 5, 20, 60], [5, 8, 90, 50, 20, 60], [6, 7, 20, 80, 20, 60]
    save("result.txt", [*walking(1), *walking(2, WIDE), inside, across, brushing])
    scores = evaluate("truth.txt", "result.txt").overall
    assert (scores["recall"], scores["precision"]) == (1, 40 / 41)
    assert labels("truth.txt") == {"truth": [1, 3]}


@pytest.mark.parametrize("frames", [range(5, 100, 10), [1, *range(10, 100, 10)], [1, 8, 16, 23, 31, 38]])
def test_truth_on_every_nth_frame_is_scored_there(save, caplog, frames):
    every = range(1, frames[-1] + 1)
    for view in "ab":
        save(f"gt/{view}.txt", walking(1, frames=frames))
        save(f"out/{view}.txt", [[f, 1 + (f > 30), *box] for f, _, *box in walking(1, frames=every)])
    scores = evaluate("gt", "out").overall
    assert scores["precision"] == 1 and "only those are scored" in caplog.text
    assert scores["cvma"] == pytest.approx(1 - 1 / (2 * len(frames)))


def test_the_order_of_rows_changes_nothing(save):
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.integers(1, 4, (200, 6)), rng.integers(1, 3, 200) / 2])
    first, *others = (observed({"a": rng.permutation(rows)})["a"].boxes.to_mot() for _ in range(4))
    assert all(np.array_equal(first, other) for other in others)


def test_boxes_of_stored_pixels_are_stretched_with_the_video(save):
    with av.open("a.mp4", "w") as container:
        stream = container.add_stream("libx264", 25)
        codec = stream.codec_context
        codec.width, codec.height, codec.sample_aspect_ratio = 64, 64, Fraction(2)
        container.mux(stream.encode(av.VideoFrame(64, 64, "yuv420p")) + stream.encode())
    for left, read_as, expected in ((20, (), 40), (90, (), 90), (20, ("128x64:128x64",), 20)):
        save("a.txt", [[1, 1, left, 5, 10, 30]])
        inputs = Inputs.of("a.mp4", "a.txt", Detecting(), Linking(read_as=read_as))
        assert inputs.boxes["a"].xyxy[0, 0] == expected
