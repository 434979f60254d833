import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers as hf

from mvtrack.detect import export, hub, load_detector
from mvtrack.detect.cuda import TorchNetwork
from mvtrack.errors import InputError
from mvtrack.settings import Detecting, Linking

SMALL = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_ffn_dim": 32,
    "decoder_ffn_dim": 32,
}
SMALL |= {"num_queries": 10, "id2label": {0: "N/A", 1: "Pedestrians", 2: "van", 3: "lorry"}}
RESNET = {"embedding_size": 8, "hidden_sizes": [8, 16, 16, 32], "depths": [1] * 4, "layer_type": "basic"}
IMAGE = np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8)


def save(folder, config, processor):
    torch.manual_seed(0)
    model = hf.AutoModelForObjectDetection.from_config(config).eval()
    for weight in (weight for weight in model.parameters() if weight.ndim > 1):
        torch.nn.init.normal_(weight, std=weight[0].numel() ** -0.5)  # as initialized, all queries agree
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    with torch.no_grad():
        output = model(**processor(IMAGE, do_resize=False, return_tensors="pt"))
    corners = hf.image_transforms.center_to_corners_format(output.pred_boxes[0]).numpy() * [128, 96, 128, 96]
    return output.logits[0], corners


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MVTRACK_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


@pytest.fixture(scope="module")
def detr(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detr")
    config = hf.DetrConfig(backbone_config=hf.ResNetConfig(**RESNET, out_indices=[4]), **SMALL)
    return folder, *save(folder, config, hf.DetrImageProcessor())


def detector(name, device="cpu"):
    return load_detector(Detecting(detector=str(name), image_size=128), Linking(device=device))


def test_runs_side_by_side_export_once_and_leave_one_file(detr, tmp_path, monkeypatch):
    monkeypatch.setenv("MVTRACK_CACHE", str(tmp_path))
    calls, real = [], export.export
    monkeypatch.setattr(export, "export", lambda *arguments: (calls.append(1), real(*arguments)))
    with ThreadPoolExecutor(3) as pool:
        assert len({found.key for found in pool.map(detector, [detr[0]] * 3)}) == 1
    assert len(calls) == 1 and [path.suffix for path in tmp_path.iterdir() if path.suffix != ".lock"] == [
        ".onnx"
    ]


def test_a_softmax_detector_gives_its_own_boxes_and_adds_up_its_vehicles(detr):
    folder, logits, corners = detr
    [boxes] = detector(folder)([IMAGE])
    _, person, van, lorry, _ = logits.softmax(-1).numpy().T
    assert boxes.xyxy == pytest.approx(corners, abs=0.01)
    assert boxes.label.tolist() == np.array([1, 3, 8])[np.argmax([person, van, lorry], axis=0)].tolist()
    assert boxes.score == pytest.approx(np.where(boxes.label == 1, person, van + lorry), abs=1e-4)


def test_a_sigmoid_detector_of_one_size(tmp_path):
    backbone = hf.RTDetrResNetConfig(**RESNET, out_indices=[2, 3, 4])
    widths = {"encoder_in_channels": [16, 16, 32], "encoder_hidden_dim": 32, "decoder_in_channels": [32] * 3}
    config = hf.RTDetrV2Config(backbone_config=backbone, **widths, **SMALL)
    logits, corners = save(tmp_path, config, hf.RTDetrImageProcessor(size={"width": 128, "height": 96}))
    found = detector(tmp_path)
    [boxes] = found([IMAGE.repeat(2, axis=1)])  # stretched to the model's shape, and its boxes back
    ours, theirs = boxes.xyxy.sum(axis=1).argsort(), (corners @ [2, 1, 2, 1]).argsort()  # queries may tie
    assert boxes.xyxy[ours] == pytest.approx(corners[theirs] * [2, 1, 2, 1], abs=0.1)
    assert boxes.score[ours] == pytest.approx(logits.sigmoid()[theirs, 1:].amax(-1).numpy(), abs=1e-3)
    assert found.strong == 0.5


def test_with_a_warm_cache_the_cpu_needs_neither_torch_nor_transformers(detr):
    detector(detr[0])
    code = f"""import sys, os, numpy; from mvtrack.detect.hub import HubDetector
HubDetector({str(detr[0])!r}, None, "cpu")([numpy.zeros((9, 9, 3), "u1")])
print({{"torch", "transformers"}} & set(sys.modules), os.environ["ORT_DISABLE_TELEMETRY"])"""
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", code], text=True, env=env) == "set() 1\n"


def test_a_changed_model_is_not_answered_from_the_cache(detr):
    before = hub.fingerprint(*detr[0].iterdir())
    weights = detr[0] / "model.safetensors"
    state = weights.stat()
    weights.write_bytes(weights.read_bytes())
    os.utime(weights, ns=(state.st_atime_ns, state.st_mtime_ns))
    assert hub.fingerprint(*detr[0].iterdir()) != before


def test_a_model_that_brings_code_is_refused_without_running_it(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "preprocessor_config.json").write_text("{}")
    (tmp_path / "model.safetensors").touch()
    (tmp_path / "config.json").write_text(
        '{"model_type": "own", "id2label": {"0": "person"},'
        ' "auto_map": {"AutoConfig": "own.Config", "AutoModelForObjectDetection": "own.Model"}}'
    )
    with pytest.raises(InputError, match="cannot be loaded as a detector"):
        detector(tmp_path)([IMAGE])
    assert not (tmp_path / "ran").exists()


def test_a_failed_download_names_the_remedy(tmp_path, monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.raises(InputError, match=r"'some/model'.*--detector FOLDER"):
        detector("some/model")
    with pytest.raises(InputError, match=r"export a YOLO to \.onnx"):
        detector("yolo11n.pt")
    with pytest.raises(InputError, match=r"cannot read config\.json"):
        detector(tmp_path)


@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_batches_in_torch_give_the_boxes_that_onnx_gives(detr, monkeypatch, where):
    images = [IMAGE, IMAGE[::-1], IMAGE[:64]]
    expected = detector(detr[0])(images)
    monkeypatch.setattr(hub, "open_network", lambda build, *rest: TorchNetwork(build(), where))
    batched = detector(detr[0], where)
    batched.network.batch = 2
    for ours, theirs in zip(batched(images), expected, strict=True):
        assert ours.xyxy == pytest.approx(theirs.xyxy, abs=1)
        assert ours.score == pytest.approx(theirs.score, abs=0.02)
