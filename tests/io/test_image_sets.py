import json

import cv2
import numpy as np
import pytest

from mvtrack.errors import InputError
from mvtrack.io.datasets.image_sets import is_image_set, read_held_out, read_split

CAR = [20, 10, 60, 40]  # in an image of 200x100
YOLO_ROW = "1 0.2 0.25 0.2 0.3\n"
NAMES = "names: [ball, car]\n"


def coco(name="a.jpg", size=(200, 100), **box):
    image = {"id": 7, "file_name": name, "width": size[0], "height": size[1]}
    box = {"image_id": 7, "category_id": 5, "bbox": [20, 10, 40, 30]} | box
    return json.dumps({"images": [image], "annotations": [box], "categories": [{"id": 5, "name": "car"}]})


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            cv2.imwrite(str(folder / name), np.zeros((100, 200, 3), np.uint8))
        else:
            (folder / name).write_bytes(text.encode())
    return folder


def yolo(settings=f"train: images\n{NAMES}", row=YOLO_ROW, folder=""):
    return {"data.yaml": settings, f"{folder}images/a.jpg": None, f"{folder}labels/a.txt": row}


def visdrone(rows, folder=""):
    return {f"{folder}images/a.jpg": None, f"{folder}annotations/a.txt": rows}


LAYOUTS = {
    "visdrone": visdrone("20,10,40,30,1,4,0,0\n"),
    "visdrone, from windows": visdrone("\ufeff20,10,40,30,1,5,0,0,\r\n\r\n"),
    "visdrone's splits": visdrone("20,10,40,30,1,4", "DET-train/") | visdrone("1,1,9,9,1,1", "DET-val/"),
    "yolo": yolo(),
    "yolo, moved": yolo("path: /gone\ntrain: C:\\sets\\a\\images\nnames: {0: no, 1: car}", folder="a/"),
    "roboflow": yolo(f"train: ../train/images\ntest:\n{NAMES}", folder="train/"),
    "yolo's list": yolo(f"train: [train.txt]\n{NAMES}") | {"train.txt": "./images/a.jpg\n"},
    "yolo's outlines": yolo(row="1 0.1 0.1 0.3 0.2 0.2 0.4"),
    "yolo's keypoints": yolo(f"train: images\nkpt_shape: [1, 2]\n{NAMES}", "1 0.2 0.25 0.2 0.3 0.9 0.9"),
    "a labelling tool's yolo": {"classes.txt": "ball\ncar\n", "images/a.jpg": None, "labels/a.txt": YOLO_ROW},
    "coco": {"annotations/instances_train2017.json": coco(), "train2017/a.jpg": None},
    "roboflow's coco": {"train/_annotations.coco.json": coco(), "train/a.jpg": None},
    "coco, resized": {
        "a.json": coco("C:\\x\\a.jpg", (400, 200), bbox=[40, 20, 80, 60]),
        "images/a.jpg": None,
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_box(tmp_path, layout):
    assert is_image_set(write(tmp_path, LAYOUTS[layout]))
    [image] = read_split(tmp_path, "train")
    assert image.names.tolist() == ["car"]
    np.testing.assert_allclose(image.xyxy, [CAR])


def test_ignored_regions_are_no_targets(tmp_path):
    rows = "20,10,40,30,1,4,0,0\n100,0,50,50,0,0,0,0\n0,90,5,5,1,11,0,0\n"
    [image] = read_split(write(tmp_path, visdrone(rows)), "train")
    assert len(image.xyxy) == 1
    assert image.ignores(np.array([CAR, [90, 0, 130, 20], [0, 90, 5, 95]])).tolist() == [False, True, True]


def test_training_never_validates_on_the_test_split(tmp_path):
    write(tmp_path, visdrone("1,1,9,9,1,4", "train/") | visdrone("1,1,9,9,1,1", "test/"))
    assert read_split(tmp_path, "val") == []
    assert [image.names.tolist() for image in read_held_out(tmp_path)] == [["person"]]


def test_a_scene_is_no_image_set(example):
    assert not is_image_set(example)
    assert not is_image_set(example.parent)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (visdrone("20,10,40,30,1,4\nleft,top"), "line 2: expected the numbers"),
        (visdrone(",10,40,30,1,4,0,0"), "expected the numbers"),
        (yolo(row="1 0,2 0,2 0,1 0,1"), "expected the numbers"),
        (visdrone("20,10,40,30,1,12"), "classes are 0 to 11"),
        (visdrone("400,300,40,30,1,4"), "do not fit"),
        (visdrone("1,1,9,9,1,4") | {"images/b.jpg": None}, "b.txt is missing"),
        (visdrone("1,1,9,9,1,4") | {"images/a.jpg": "lost"}, "cannot be read"),
        (yolo(row="2 0.2 0.2 0.1 0.1"), "class 2 is not among"),
        (yolo(row="1 20 10 40 30"), "from 0 to 1"),
        (yolo(row=""), "no labelled box"),
        (yolo(f"train: gone\n{NAMES}"), "names gone"),
        (yolo("names: [a"), "not valid YAML"),
        ({"a.json": coco(size=(100, 200)), "a.jpg": None}, "labelled at 100x200"),
        ({"a.json": coco(iscrowd=1), "a.jpg": None}, "no labelled box"),
        ({"a.json": coco(bbox=[1, 2]), "a.jpg": None}, "COCO's format"),
        ({"a.json": coco(image_id=8), "a.jpg": None}, "image 8"),
        ({"a.json": coco()[:-9], "a.jpg": None}, "COCO's format"),
        ({"a.json": coco()}, "lists a.jpg"),
    ],
)
def test_labels_that_cannot_be_right_are_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_split(write(tmp_path, files), "train")
