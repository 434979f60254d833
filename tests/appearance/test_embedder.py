"""A user's re-identification model: made-up ones, and a timm network with random weights."""

import numpy as np
import onnx
import pytest

from mvtrack import api
from mvtrack.appearance.embedder import DEVIATION, MEAN, Embedder
from mvtrack.boxes import Boxes
from mvtrack.observe import observer

MEAN_COLOUR = "out = GlobalAveragePool(crops)"
RED, BLUE = (200, 40, 40), (40, 40, 200)


def model(path, shape="N, 3, 256, 128", body=MEAN_COLOUR, kind="float", output="N, C, 1, 1"):
    graph = f"g ({kind}[{shape}] crops) => ({kind}[{output}] out) {{{body}}}"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 17]> {graph}'), path)
    return path


def unit(colour):
    vector = (np.array(colour) - MEAN) / DEVIATION
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize(
    "form",
    [{}, {"shape": "1, 3, 64, 64"}, {"shape": "8, 3, 32, 16"}, {"shape": "N, 3, H, W"}, {"kind": "float16"}],
)
def test_each_clear_box_gets_its_crops_vector_whatever_the_files_batch_and_size(tmp_path, form):
    image = np.zeros((100, 200, 3), np.uint8)
    image[:, :100], image[:, 100:] = RED, BLUE
    clear = [[-9, 10, 30, 60], [150, 40, 210, 105], [199.6, 0, 199.9, 0.2]]
    boxes = Boxes.of(1, [*clear, [151, 41, 199, 99], [300, 0, 340, 50]])  # one is hidden, and one outside
    found = Embedder(model(tmp_path / "m.onnx", **form), "cpu").embed([(image, boxes)] * 7)
    assert np.allclose(found, [unit(RED), unit(BLUE), unit(BLUE), [0] * 3, [0] * 3] * 7, atol=0.01)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"shape": "N, 256, 128, 3"}, "not only RGB crops"),
        ({"body": "out = Relu(crops)", "output": "N, 3, H, W"}, "not one vector for each"),
        ({"body": "mean = GlobalAveragePool(crops) out = Log(mean)"}, "not finite"),
    ],
)
def test_another_kind_of_model_is_refused(tmp_path, form, message):
    with pytest.raises(api.InputError, match=message):
        Embedder(model(tmp_path / "m.onnx", **form), "cpu")


@pytest.mark.parametrize(("name", "message"), [("m.onnx", "cannot be loaded"), ("m.pth", "export the model")])
def test_a_file_that_is_no_onnx_model_is_refused(tmp_path, name, message):
    (tmp_path / name).write_text("<html>")
    with pytest.raises(api.InputError, match=message):
        Embedder(tmp_path / name, "cpu")


def test_crops_have_the_detail_that_the_working_size_loses(tmp_path):
    frames = np.full((33, 400, 1280, 3), 100, np.uint8)
    frames[:31, :, ::2], frames[31:, :, ::2] = RED, BLUE  # stripes, one pixel wide
    brightest = model(tmp_path / "m.onnx", body="out = GlobalMaxPool(crops)")
    boxes = Boxes.of([2, 33], [[0, 0, 128, 256]] * 2)
    result = api.associate({"a": boxes}, None, {"a": frames}, api.Linking(embedder=brightest))
    assert result.views[0].working_size[0] < 640
    assert np.allclose(
        result.detections["a"].embedding, [unit((200, 100, 100)), unit((100, 100, 200))], atol=0.01
    )


def test_a_new_embedder_detects_nothing_again_and_a_changed_one_is_not_stale(tmp_path, example, monkeypatch):
    class Detector:
        key, strong, weak, small, classes, device, calls = "", 0.5, 0.1, 0.0, (), "cpu", 0

        def long_side(self, size):
            return 160

        def __call__(self, images):
            Detector.calls += len(images)
            return [Boxes.of(0, [[40, 20, 60, 70]], label=1)] * len(images)

    def run(embedder):
        linking = api.Linking(frames=(1, 3), embedder=embedder)
        return api.track([example / "pole.mp4"], tmp_path / "out", linking=linking).detections["pole"]

    monkeypatch.setattr(observer, "load_detector", lambda *settings: Detector())
    plain, calls = run(None), Detector.calls
    mean = run(model(tmp_path / "m.onnx"))
    peak = run(model(tmp_path / "m.onnx", body="out = GlobalMaxPool(crops)"))
    assert Detector.calls == calls > 0 and (plain.descriptor == peak.descriptor).all()
    assert not plain.embedding.size and (mean.embedding != peak.embedding).any()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_timm_network_gives_torchs_vectors_through_the_command_line(tmp_path, example, mvtrack):
    timm, torch = pytest.importorskip("timm"), pytest.importorskip("torch")
    torch.manual_seed(0)
    network, path = timm.create_model("test_resnet", num_classes=0).eval(), tmp_path / "reid.onnx"
    crop = np.random.default_rng(0).integers(0, 256, (256, 128, 3), np.uint8)
    batch = (torch.tensor(crop) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    batch = batch.permute(2, 0, 1)[None]
    torch.onnx.export(network, (batch,), path, input_names=["x"], dynamic_axes={"x": {0: "n"}}, dynamo=False)
    found = Embedder(path, "cpu").embed([(crop, Boxes.of(1, [[0, 0, 128, 256]]))])
    assert np.allclose(found, torch.nn.functional.normalize(network(batch)).detach(), atol=1e-3)

    options = "--detections", example / "det", "--embedder", path, "--frames", "1:5"
    mvtrack("track", example, *options, "-o", tmp_path / "out")
    assert all(map(len, api.read_result(tmp_path / "out").tracks.values()))
