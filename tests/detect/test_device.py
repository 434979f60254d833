import os

import pytest
import torch

from mvtrack import cpu_quota
from mvtrack.detect import device
from mvtrack.errors import InputError

BUILDS = ["sm_75", "sm_86", "sm_90a", "sm_100", "compute_100"]


@pytest.fixture
def gpu(monkeypatch):
    def pretend(capability, built_with="13.0"):
        monkeypatch.setattr(device, "has_driver", lambda: True)
        monkeypatch.setattr(torch.version, "cuda", built_with)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(built_with))
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: BUILDS)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda: f"card {capability}")

    return pretend


@pytest.mark.parametrize("capability", [(7, 5), (8, 9), (9, 0), (12, 0)])
def test_a_gpu_that_torch_has_kernels_for_is_used(gpu, caplog, capability):
    gpu(capability)
    assert device.choose_device("auto") == "cuda" and not caplog.text


@pytest.mark.parametrize(
    ("capability", "built_with", "why"),
    [((6, 1), "13.0", "no kernels"), ((7, 0), "13.0", "no kernels"), ((8, 6), None, "without CUDA")],
)
def test_any_other_gives_way_to_the_cpu_and_says_why_once(gpu, caplog, capability, built_with, why):
    gpu(capability, built_with)
    assert [device.choose_device(asked) for asked in ("auto", "auto", "cpu")] == ["cpu"] * 3
    assert caplog.text.count(why) == 1
    with pytest.raises(InputError, match=f"{why}.*--device cpu"):
        device.choose_device("cuda")


def test_with_no_gpu_only_asking_for_one_is_worth_a_word(monkeypatch, caplog):
    monkeypatch.setattr(device, "has_driver", lambda: False)
    assert device.choose_device("auto") == "cpu" and not caplog.text
    with pytest.raises(InputError, match="--device cpu"):
        device.choose_device("cuda")


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/jobs/one", {"jobs/cpu.max": "50000 100000", "jobs/one/cpu.max": "800000 100000"}, 1),
        ("3:cpu:/docker/x", {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_containers_quota_limits_the_threads(tmp_path, monkeypatch, groups, files, cores):
    for name, text in {"own": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cpu_quota, "CGROUPS", tmp_path)
    monkeypatch.setattr(cpu_quota, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert device.cores() == cores
