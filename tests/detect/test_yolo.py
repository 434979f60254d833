import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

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


def yolo(folder, output, names=NAMES, shape=(64, 64)):
    """A file with YOLO's input and output, which always sees the same."""
    value = numpy_helper.from_array(output[None].astype(np.float32))
    graph = helper.make_graph(
        [helper.make_node("Constant", [], ["output0"], value=value)],
        "yolo",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, *shape])],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, None)],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"names": names} if names else {})
    onnx.save(model, folder / "yolo.onnx")
    return folder / "yolo.onnx"


def detect(path, **settings):
    detecting = Detecting(detector=str(path), **settings)
    return Search(load_detector(detecting, Linking(device="cpu")), detecting)([IMAGE], [1])[0]


@pytest.mark.parametrize("output", [by_anchor(), END_TO_END])
@pytest.mark.parametrize(("shape", "size"), [((64, 64), None), (("height", "width"), 64)])
def test_both_layouts_give_one_box_a_target_in_the_frames_pixels(tmp_path, output, shape, size):
    path = yolo(tmp_path, output, shape=shape)
    boxes = detect(path, image_size=size)
    assert boxes.xyxy.tolist() == [[40, 40, 80, 100]] * 2  # the frame ends at 100
    assert boxes.label.tolist() == [1, 3] and boxes.score == pytest.approx([0.9, 0.7])
    assert detect(path, image_size=size, classes=("car",)).label.tolist() == [3]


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


def test_through_the_command_line(tmp_path, mvtrack):
    (tmp_path / "view").mkdir()
    for frame in range(1, 8):
        cv2.imwrite(tmp_path / f"view/{frame}.png", IMAGE)
    command = "track", tmp_path / "view", "--detector", yolo(tmp_path, END_TO_END), "-o", tmp_path / "out"
    assert "takes only 64x64" in mvtrack(*command, "--image-size", 320, status=2).stderr
    mvtrack(*command, "--classes", "person", "--tiles", 1)
    tracks = read_mot(tmp_path / "out/view.txt")
    assert tracks.frame.tolist() == list(range(1, 8)) and set(tracks.id) == {1}
    assert read_mot(tmp_path / "out/det/view.txt").frame.tolist() == [1, 7]
