import csv
from unittest.mock import Mock

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from mvtrack import api
from mvtrack.detect import load_detector
from mvtrack.detect.search import Search
from mvtrack.errors import InputError
from mvtrack.io.mot.files import read_mot
from mvtrack.settings import Detecting, Linking

NAMES = "{0: 'pedestrian', 1: 'awning-tricycle', 2: 'Van', 3: 'N/A'}"
# In the network's pixels: a person, a repeat of it, a van at the same place, a dog, and noise.
CORNERS = np.array([[10, 10, 20, 30], [10, 11, 20, 31], [10, 10, 20, 30], [40, 5, 50, 15], [0, 0, 5, 5]])
SCORES, NUMBERS = [0.9, 0.8, 0.7, 0.9, 0.01], [0, 0, 2, 3, 0]
END_TO_END = np.column_stack([CORNERS, SCORES, NUMBERS])
IMAGE = np.random.default_rng(0).integers(0, 255, (100, 256, 3), np.uint8)


def by_anchor(classes=4):
    output = np.zeros((4 + classes, 84))
    output[:4, :5] = np.hstack([(CORNERS[:, :2] + CORNERS[:, 2:]) / 2, CORNERS[:, 2:] - CORNERS[:, :2]]).T
    output[4 + np.minimum(NUMBERS, classes - 1), np.arange(5)] = SCORES
    return output


def with_objectness(classes=4):
    """v5 and v7: three anchors in each cell."""
    output = np.zeros((3 * 84, 5 + classes))
    output[:84] = np.insert(by_anchor(classes).T, 4, 0.9, axis=1) / [*[1] * 5, *[0.9] * classes]
    return output


def more(output, count):
    return np.pad(output, ((0, 0), (0, count)), constant_values=7)


def yolo(folder, output, names=NAMES, shape=(64, 64), batch=1, masks=0, **metadata):
    """A file with YOLO's input and output, which always sees the same."""
    listed = metadata.pop("listed", False)  # as one table for the batch
    values = [output if listed else [output] * batch, np.zeros((batch, masks, 16, 16))][: 1 + bool(masks)]
    tensors = {f"output{k}": numpy_helper.from_array(np.float32(value)) for k, value in enumerate(values)}
    graph = helper.make_graph(
        [helper.make_node("Constant", [], [name], value=tensor) for name, tensor in tensors.items()],
        "yolo",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [batch, 3, *shape])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in tensors],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, metadata | ({"names": names} if names else {}))
    onnx.save(model, folder / "yolo.onnx")
    return folder / "yolo.onnx"


def detect(path, **settings):
    detecting = Detecting(detector=str(path), **settings)
    return Search(load_detector(detecting, Linking(device="cpu")), detecting)([IMAGE], [1])[0]


LAYOUTS = {
    "v8": (by_anchor(), {}),
    "v8 in batches": (by_anchor(), {"batch": 3}),
    "v8 masks": (more(by_anchor().T, 32).T, {"masks": 32}),
    "v8 poses": (more(by_anchor().T, 6).T, {"kpt_shape": "[2, 3]"}),
    "v5": (with_objectness(), {}),
    "v5 masks": (more(with_objectness(), 32), {"masks": 32}),
    "v7 end to end": (np.insert(END_TO_END[:, [0, 1, 2, 3, 5, 4]], 0, 0, axis=1), {"listed": True}),
    "end to end": (END_TO_END, {}),
    "end to end masks": (more(END_TO_END, 32), {"masks": 32}),
    "end to end poses": (more(END_TO_END, 6), {"kpt_shape": "[2, 3]"}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("shape", "size"), [((64, 64), None), (("height", "width"), 64)])
def test_each_layout_gives_one_box_a_target_in_the_frames_pixels(tmp_path, layout, shape, size):
    output, options = LAYOUTS[layout]
    path = yolo(tmp_path, output, shape=shape, **options)
    boxes = detect(path, image_size=size)
    assert boxes.xyxy.tolist() == [[40, 40, 80, 100]] * 2  # the frame ends at 100
    assert boxes.label.tolist() == [1, 3] and boxes.score == pytest.approx([0.9, 0.7])
    assert detect(path, image_size=size, classes=("car",)).label.tolist() == [3]


@pytest.mark.parametrize("names", ["{0: 'person'}", None])
@pytest.mark.parametrize("sure", [0.9, 1])
def test_six_columns_of_a_one_class_v5_are_not_corners(tmp_path, names, sure):
    output = with_objectness(1)
    output[:, 4:] = np.where(np.arange(len(output))[:, None] == 0, [0.8, sure], [0, 1])
    boxes = detect(yolo(tmp_path, output, names))
    assert boxes.xyxy.tolist() == [[40, 40, 80, 100]] and boxes.score == pytest.approx([0.8 * sure])


@pytest.mark.parametrize("scores", [[0.9, 1], [0.05, 0.9]], ids=["and a class", "by class"])
@pytest.mark.parametrize("metadata", [{"head": "RTDETRDecoder"}, {}])
def test_rt_detr_gives_fractions_of_a_stretched_frame(tmp_path, scores, metadata):
    output = np.array([[0.5, 0.5, 0.25, 0.2, *scores]])
    boxes = detect(yolo(tmp_path, output, "['person', 'car']", **metadata))
    assert boxes.xyxy == pytest.approx(np.array([[96, 40, 160, 60]])) and boxes.label.tolist() == [3]


@pytest.mark.parametrize("final", [False, True])
def test_an_oriented_box_becomes_the_upright_one_around_it(tmp_path, final):
    output = np.zeros((84, 7))
    output[0] = 20, 12, 10, 5, 0.9, 0, np.arctan2(3, 4)
    path = yolo(tmp_path, output[:3] if final else output.T, "['car', 'bus']", task="obb")
    assert detect(path).xyxy == pytest.approx(np.array([[58, 28, 102, 68]]))


@pytest.mark.parametrize(("stride", "canvas"), [("32", (160, 64)), ("64", (192, 64))])
def test_a_file_of_any_size_runs_at_its_own_size_and_stride(tmp_path, stride, canvas):
    path = yolo(tmp_path, END_TO_END, shape=("height", "width"), imgsz="[96, 160]", stride=stride)
    detector = load_detector(Detecting(detector=path), Linking(device="cpu"))
    detector.network.session = Mock(wraps=detector.network.session)
    detector([IMAGE])
    assert detector.network.session.run.call_args[0][1]["images"].shape[:1:-1] == canvas


@pytest.mark.parametrize(
    ("wide", "rival", "score"),
    [((10, 4, 30, 22), 0.9, 0.45), ((10, 4, 30, 22), 0.3, 0.9), ((0, 4, 30, 22), 0.9, 0.9)],
    ids=["two side by side", "one who sits, and a doubtful part", "one whom the frame cuts"],
)
def test_a_wide_box_around_another_person_is_doubted(tmp_path, wide, rival, score):
    boxes = detect(yolo(tmp_path, np.array([[*wide, 0.9, 0], [11, 5, 17, 22, rival, 0]])))
    assert boxes.score == pytest.approx([score, rival])


def test_classes_without_names(tmp_path):
    assert detect(yolo(tmp_path, by_anchor(80)[:, np.r_[:84, 5:84]], None)).label.tolist() == [1, 4, 3]
    assert detect(yolo(tmp_path, by_anchor(1), "{0: 'item'}"), classes=("bus",)).label.tolist() == [-1, -1]
    assert detect(yolo(tmp_path, with_objectness(), None), classes=("class2",)).score == pytest.approx([0.7])


@pytest.mark.parametrize(
    ("output", "names", "message"),
    [
        (np.zeros((252, 12)), NAMES, "252x12 values"),
        (np.full((84, 9), -0.5), NAMES, "not decoded"),  # YOLOX
        (np.zeros(9), NAMES, "is not a YOLO detector"),
        (by_anchor(), "__import__('os').getcwd()", "is not a YOLO detector"),
    ],
)
def test_other_files_are_refused(tmp_path, output, names, message):
    with pytest.raises(InputError, match=message):
        detect(yolo(tmp_path, output, names))


@pytest.fixture
def view(tmp_path):
    (tmp_path / "view").mkdir()
    for frame in range(1, 8):
        cv2.imwrite(tmp_path / f"view/{frame}.png", IMAGE)
    return tmp_path / "view"


def test_through_the_command_line(tmp_path, mvtrack, view):
    command = "track", view, "--detector", yolo(tmp_path, END_TO_END), "-o", tmp_path / "out"
    assert "takes only 64x64" in mvtrack(*command, "--image-size", 320, status=2).stderr
    mvtrack(*command, "--classes", "person", "--tiles", 1)
    tracks = read_mot(tmp_path / "out/view.txt")
    assert tracks.frame.tolist() == list(range(1, 8)) and set(tracks.id) == {1}
    assert read_mot(tmp_path / "out/det/view.txt").frame.tolist() == [1, 4, 7]


def test_a_models_own_classes_are_tracked_and_keep_their_names(tmp_path, mvtrack, view):
    def tracked(*command):
        mvtrack(*command, "-o", tmp_path / "out")
        result = api.read_result(tmp_path / "out")
        with (tmp_path / "out/identities.csv").open(encoding="utf-8-sig") as file:
            names = {row["class"] for row in csv.DictReader(file)}
        assert {result.class_names[label] for label in result.tracks["view"].label} == names
        return names

    output = np.array([[4, 4, 10, 20, 0.9, 0], [20, 4, 36, 20, 0.9, 1], [44, 4, 52, 12, 0.9, 2]])
    track = "track", view, "--detector", yolo(tmp_path, output, "['worker', 'Fork lift', 'ball']")
    assert tracked(*track, "--classes", "forklift") == {"Fork lift"}
    assert tracked(*track) == {"person", "Fork lift", "ball"}
    assert 1 in read_mot(tmp_path / "out/det/view.txt").label
    detections = (tmp_path / "out").rename(tmp_path / "first") / "det"
    assert tracked("associate", detections) == {"person", "Fork lift", "ball"}
    assert tracked("track", view, "--detections", detections, "--classes", "ball") == {"ball"}
    assert (
        "worker, Fork lift, ball"
        in mvtrack(*track, "--classes", "cat", "-o", tmp_path / "no", status=2).stderr
    )
