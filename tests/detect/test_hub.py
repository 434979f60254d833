import os
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import transformers as hf
from huggingface_hub import errors
from safetensors.torch import load_file

from mvtrack.detect import hub, load_detector
from mvtrack.detect.hub.detr import Detr
from mvtrack.detect.runtime.int8 import dead_leaves
from mvtrack.detect.runtime.torch_network import TorchNetwork
from mvtrack.errors import InputError
from mvtrack.settings import Detecting, Linking

NAMES = {"id2label": {0: "ball", 1: "Pedestrians", 2: "van", 3: "pickup truck"}}
DECODER = {"d_model": 32, "decoder_layers": 2, "decoder_ffn_dim": 32, "num_queries": 10, **NAMES}
SMALL = {"encoder_layers": 1, "encoder_ffn_dim": 32, **DECODER}
RESNET = {"embedding_size": 8, "hidden_sizes": [8, 16, 16, 32], "depths": [1] * 4, "layer_type": "basic"}
VIT = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
IMAGE = dead_leaves(np.random.default_rng(0))[:45, :64]  # small, since all libraries enlarge alike
ANY_SIZE = {"size": {"shortest_edge": 128, "longest_edge": 128}}
STRETCHED = {"size": {"width": 96, "height": 96}}
FITTED = {"size": {"max_width": 96, "max_height": 96}}
PADDED = FITTED | {"do_pad": True, "pad_size": {"width": 96, "height": 96}}  # as in the fine-tuning recipe


def detr_config(family=hf.DetrConfig):
    return family(backbone_config=hf.ResNetConfig(**RESNET, out_indices=[2, 3, 4]), **SMALL)


def rt_detr_config():
    backbone = hf.RTDetrResNetConfig(**RESNET, out_indices=[2, 3, 4])
    widths = {"encoder_in_channels": [16, 16, 32], "encoder_hidden_dim": 32, "decoder_in_channels": [32] * 3}
    return hf.RTDetrV2Config(backbone_config=backbone, **widths, **SMALL)


def yolos_config():
    return hf.YolosConfig(**VIT, **NAMES, intermediate_size=32, image_size=[64, 64], num_detection_tokens=10)


def rf_detr_config():
    backbone = hf.RfDetrDinov2Config(**VIT, image_size=56, patch_size=14, num_windows=2, out_indices=[1, 2])
    heads = {"decoder_self_attention_heads": 2, "decoder_cross_attention_heads": 2}
    return hf.RfDetrConfig(backbone_config=backbone, group_detr=1, c2f_num_blocks=1, **heads, **DECODER)


def random_model(config):
    torch.manual_seed(0)
    model = hf.AutoModelForObjectDetection.from_config(config).eval()
    for weight in (weight for weight in model.parameters() if weight.ndim > 1):
        torch.nn.init.normal_(weight, std=weight[0].numel() ** -0.5)  # as initialized, all queries agree
    return model


def save(folder, config, processor):
    """Returns the logits and the corners that the model gives through its own image processor."""
    model = random_model(config)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    inputs = processor(IMAGE, return_tensors="pt")
    with torch.no_grad():
        output = model(**inputs)
    extent = [
        64,
        45 * 96 / 67 if processor.pad_size else 45,
    ]  # its labels were fractions of the padded square
    return output.logits[0], hf.image_transforms.center_to_corners_format(output.pred_boxes[0]).numpy() * (
        extent * 2
    )


@pytest.fixture(scope="module")
def detr(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detr")
    return folder, *save(folder, detr_config(), hf.DetrImageProcessor(**ANY_SIZE))


def detector(name, device="cpu", image_size=128, **settings):
    return load_detector(Detecting(detector=name, image_size=image_size, **settings), Linking(device=device))


def test_a_softmax_detector_adds_up_its_vehicles(detr):
    folder, logits, corners = detr
    [boxes] = detector(folder, classes=("person", "car", "truck"))([IMAGE])
    _, person, van, lorry, _ = logits.softmax(-1).numpy().T
    assert boxes.xyxy == pytest.approx(corners, abs=0.05)
    assert boxes.label.tolist() == np.array([1, 3, 8])[np.argmax([person, van, lorry], axis=0)].tolist()
    assert boxes.score == pytest.approx(np.where(boxes.label == 1, person, van + lorry), abs=0.002)


@pytest.mark.parametrize(
    ("config", "processor", "settings"),
    [
        (detr_config, "Detr", FITTED),
        (lambda: detr_config(hf.ConditionalDetrConfig), "ConditionalDetr", PADDED),
        (lambda: detr_config(hf.DeformableDetrConfig), "DeformableDetr", ANY_SIZE),
        (yolos_config, "Yolos", ANY_SIZE),
        (yolos_config, "Yolos", PADDED),
        (rt_detr_config, "RTDetr", STRETCHED),
        (rt_detr_config, "RTDetr", PADDED),
        (rf_detr_config, "RfDetr", {"size": {"width": 84, "height": 84}}),
    ],
)
def test_each_family_gives_what_it_does_through_its_own_image_processor(
    tmp_path, capfd, config, processor, settings
):
    logits, corners = save(tmp_path, config(), getattr(hf, f"{processor}ImageProcessor")(**settings))
    capfd.readouterr()
    [boxes] = detector(tmp_path, image_size=128 if settings is ANY_SIZE else None)([IMAGE])
    nearest = np.abs(boxes.xyxy[:, None] - corners).sum(axis=2).argmin(axis=1)  # near ties reorder queries
    same = np.abs(boxes.xyxy - corners[nearest]).max(axis=1) < 0.25
    assert same.mean() >= 0.7  # and may replace some
    if logits.shape[1] == len(NAMES["id2label"]):
        assert boxes.score[same] == pytest.approx(logits.sigmoid()[nearest[same]].amax(-1).numpy(), abs=0.01)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("where", "error"), [("cpu", 1e-4), pytest.param("cuda", 0.05, marks=pytest.mark.cuda)]
)
def test_the_plain_detr_is_that_of_transformers(tmp_path, monkeypatch, where, error):
    """With the published checkpoint's names, which `save_pretrained` keeps, and a shallower ResNet."""
    monkeypatch.setattr("mvtrack.detect.hub.detr.FEWEST_CELLS", 1)
    model = random_model(hf.DetrConfig(backbone="resnet26", use_pretrained_backbone=False, **SMALL))
    for name, statistic in model.model.backbone.named_buffers():
        statistic.uniform_(*(-0.1, 0.1) if name.endswith(("mean", "bias")) else (0.5, 1))
    model.save_pretrained(tmp_path)
    images = np.stack([IMAGE, IMAGE[::-1]])
    with torch.no_grad():
        expected = model(torch.from_numpy(images).permute(0, 3, 1, 2) / 255)
    network = TorchNetwork(Detr(load_file(tmp_path / "model.safetensors")), where)
    logits, boxes = map(np.stack, zip(*network(images, [(64, 45)] * 2), strict=True))
    assert logits == pytest.approx(expected.logits.numpy(), abs=error)
    assert boxes == pytest.approx(expected.pred_boxes.numpy(), abs=error / 4)


def test_a_small_image_is_placed_as_the_top_left_of_a_larger_one(tmp_path):
    config = hf.DetrConfig(backbone="resnet26", use_pretrained_backbone=False, **SMALL)
    random_model(config).save_pretrained(tmp_path)
    model = Detr(load_file(tmp_path / "model.safetensors"))
    torch.nn.init.zeros_(model.locate[-1].weight)  # every box is the middle of the image that it assumes
    torch.nn.init.zeros_(model.locate[-1].bias)
    network = TorchNetwork(model, "cpu")
    for size, middle in (((96, 64), (192, 192)), ((448, 64), (224, 192))):
        [[_, boxes]] = network([IMAGE], [size])
        assert boxes[0] * np.tile(size, 2) == pytest.approx(np.tile(middle, 2))


def imports_of(code):
    code += '; import sys, os; print({"torch", "transformers"} & set(sys.modules))'
    code += '; print(os.environ["ORT_DISABLE_TELEMETRY"])'
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    return subprocess.check_output([sys.executable, "-c", code], text=True, env=env).split()


def test_with_a_warm_cache_the_cpu_needs_neither_torch_nor_transformers(detr):
    detector(detr[0])([IMAGE])
    call = f"HubDetector({str(detr[0])!r}, None, 'cpu')([numpy.zeros((9, 9, 3), 'u1')])"
    assert imports_of(f"import numpy; from mvtrack.detect.hub import HubDetector; {call}") == ["set()", "1"]


def test_the_default_detector_in_torch_needs_no_transformers():
    code = "import mvtrack.detect.hub.transformer, mvtrack.detect.runtime.torch_network"
    assert imports_of(code) == ["{'torch'}", "1"]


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


def refusal(kind):
    return kind("refused", response=Mock(headers={}))


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (ConnectionError(), "the network.*--detector FOLDER"),
        (refusal(errors.GatedRepoError), "is gated.*hf auth login"),
        (refusal(errors.RepositoryNotFoundError), "Check the name; for a private"),
    ],
)
def test_a_failed_download_names_its_cause(monkeypatch, error, remedy):
    monkeypatch.setattr("huggingface_hub.snapshot_download", Mock(side_effect=error))
    with pytest.raises(InputError, match=f"'some/model'.*{remedy}"):
        detector("some/model")


def test_what_is_no_model_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"`yolo export model='my best\.pt' format=onnx`"):
        detector("my best.pt")
    torch.save({"model": torch.nn.Identity()}, tmp_path / "best.pt")
    with pytest.raises(InputError, match=r"never loaded.*yolo export"):
        load_detector(Detecting(), Linking(weights=tmp_path / "best.pt", device="cpu"))
    with pytest.raises(InputError, match=r"cannot read config\.json"):
        detector(tmp_path)


@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_batches_in_torch_give_the_boxes_that_onnx_gives(detr, monkeypatch, where):
    def in_pairs(build, *arguments, **options):
        network = TorchNetwork(build(), where)
        network.batch = 2
        return network

    images = [IMAGE, IMAGE[::-1], IMAGE[:32]]
    expected = detector(detr[0])(images)
    monkeypatch.setattr(hub, "open_network", in_pairs)
    for ours, theirs in zip(detector(detr[0], where)(images), expected, strict=True):
        assert ours.xyxy == pytest.approx(theirs.xyxy, abs=1)
        assert ours.score == pytest.approx(theirs.score, abs=0.02)
