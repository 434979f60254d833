import json
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest
import torch

from mvtrack.nets import weights
from mvtrack.train import loop
from mvtrack.train.recipe import Training
from mvtrack.train.run import train
from mvtrack.train.scenes.objective import JointObjective

TINY = ("--backbone", "test_resnet", "--no-pretrained", "--batch", 2)
BRIEF = Training(backbone="test_resnet", pretrained=False, image_size=64, batch=2, steps=4)


def overall(mvtrack, scene, out):
    return json.loads(mvtrack("evaluate", scene / "gt", out, "--json").stdout)["overall"]


def test_a_network_taught_by_track_learns_to_track_the_scene(mvtrack, scene, tmp_path):
    unlabelled = shutil.copytree(scene, tmp_path / "yard", ignore=shutil.ignore_patterns("gt", "det"))
    net, teacher = tmp_path / "new folder" / "net.safetensors", tmp_path / "teacher"
    mvtrack("track", unlabelled, "--detections", scene / "det", "--rig", scene / "rig.json", "-o", teacher)

    said = mvtrack("train", unlabelled, "--labels", teacher, "-o", net, "--steps", 200, *TINY).stderr

    assert "200 steps" in said
    assert sorted(path.name for path in net.parent.iterdir()) == [net.name, f"{net.name}.losses.png"]
    paper = "--tracker", "crossmot", "--associator", "appearance"
    mvtrack("track", unlabelled, "--weights", net, "-o", tmp_path / "out", *paper)
    assert overall(mvtrack, scene, tmp_path / "out")["cvidf1"] > 0.5


def stop_at(step):
    def progress(task, done, total):
        if (task, done) == ("training", step):
            raise KeyboardInterrupt

    return progress


def test_a_stopped_run_resumes_to_the_same_file_unless_the_job_changed(scene, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(loop, "SAVE_INTERVAL", 0)
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    train([scene], whole, BRIEF)
    with pytest.raises(KeyboardInterrupt):
        train([scene], broken, replace(BRIEF, seed=1), progress=stop_at(3))
    with pytest.raises(KeyboardInterrupt):
        train([scene], broken, BRIEF, progress=stop_at(2))
    assert "starting afresh" in caplog.text
    assert not broken.exists()

    reports = []
    train([scene], broken, BRIEF, progress=lambda *report: reports.append(report))

    assert [done for task, done, _ in reports if task == "training"] == [3, 4]
    assert broken.read_bytes() == whole.read_bytes()
    assert not (tmp_path / "broken.training").exists()


def test_a_damaged_state_is_named_and_passed_over(scene, tmp_path, caplog):
    (tmp_path / "net.training").mkdir()
    (tmp_path / "net.training" / "state.pt").write_bytes(b"PK cut short")
    assert train([scene], tmp_path / "net", replace(BRIEF, steps=1)).steps == 1
    assert "starting afresh" in caplog.text


def test_a_time_budget_goes_through_the_whole_schedule_within_it(scene, tmp_path, monkeypatch):
    clock, rates, step = count(), [], torch.optim.AdamW.step
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(loop, "VALIDATIONS", 2)
    monkeypatch.setattr(
        torch.optim.AdamW, "step", lambda adam: rates.append(adam.param_groups[0]["lr"]) or step(adam)
    )

    trained = train([scene], tmp_path / "net", replace(BRIEF, steps=None, minutes=0.25))

    assert 12 <= trained.seconds <= 15
    assert rates[-1] == pytest.approx(max(rates) / 10)
    assert rates[0] < max(rates)


def test_the_checkpoint_that_validates_best_is_kept(scene, tmp_path, monkeypatch):
    biases = []

    def score(objective, batch):
        biases.append(objective.network.hm[2].bias.clone())
        return float(len(biases) == 2)

    monkeypatch.setattr(JointObjective, "score", score)
    trained = train([scene], tmp_path / "net", BRIEF)
    assert (trained.best_step, trained.steps) == (2, 4)
    assert torch.equal(weights.load(tmp_path / "net").hm[2].bias, biases[1].cpu())


def test_each_module_and_the_seed_change_the_result(scene, tmp_path):
    changes = [{}, {"size_weights": False}, {"attention": False}, {"coupling": False}, {"seed": 1}]
    for number, change in enumerate(changes):
        train([scene], tmp_path / f"{number}.net", replace(BRIEF, steps=2, **change))
    assert len({path.read_bytes() for path in tmp_path.glob("*.net")}) == len(changes)


def test_training_goes_on_from_weights_and_adds_their_missing_classes(mvtrack, scene, example, tmp_path):
    train([scene], tmp_path / "people", BRIEF)
    more = "--weights", tmp_path / "people", "--frames", "1:4", "--epochs", 1, "--val", scene
    mvtrack("train", example, "-o", tmp_path / "both", *more)
    design = weights.load(tmp_path / "both").design
    assert design.classes[:2] == ("person", "car")
    assert (design.backbone, design.size[0]) == ("test_resnet", 64)


def test_dla34_trains(scene, tmp_path):
    train([scene], tmp_path / "net", replace(BRIEF, backbone="dla34", steps=1))
    offsets = weights.load(tmp_path / "net").get_parameter("trunk.ida_up.node_1.conv.conv_offset_mask.weight")
    assert offsets.isfinite().all()
    assert offsets.any()  # they start at 0


def test_two_processes_share_an_epoch(scene, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    options = ["-o", tmp_path / "net", "--epochs", 1, "--image-size", 64, "--device", "cpu", *TINY]
    command = [*launch, "--nproc-per-node=2", "-m", "mvtrack", "train", scene, *options]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Trained for 12 steps") == 1  # 46 images, 4 a step
    assert weights.load(tmp_path / "net").design.size[0] == 64


@pytest.mark.cuda
def test_mixed_precision_on_cuda_learns(scene, tmp_path):
    trained = train([scene], tmp_path / "net", replace(BRIEF, image_size=None, steps=300, device="cuda"))
    assert trained.score > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--batch", 3), "even number"),
        (("--image-size", 50_000), "give from 32"),
        (("--seed", 2**70), "--seed"),
        (("--device", "gpu"), "choose from auto"),
        (("--minutes", 0), "above 0"),
        (("--minutes", 1, "--epochs", 2), "only one of"),
        (("--model", "yolo"), "no model 'yolo'"),
        (("--backbone", "nothing"), "no backbone 'nothing'"),
        (("--backbone", "test_vit", "--no-pretrained"), "strides"),
        (("--frames", "900:999"), "no labelled box in frames 900:999"),
        (("--weights", "absent.safetensors"), "no such weights file"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(mvtrack, scene, tmp_path, options, message):
    assert message in mvtrack("train", scene, "-o", tmp_path / "net", *options, status=2).stderr
    assert not any(tmp_path.iterdir())


def test_a_file_that_is_not_our_network_is_never_overwritten(mvtrack, scene, tmp_path):
    (tmp_path / "released.pth").write_text("precious")
    assert "exists" in mvtrack("train", scene, "-o", tmp_path / "released.pth", *TINY, status=2).stderr
    assert (tmp_path / "released.pth").read_text() == "precious"
