"""Where networks run."""

import ctypes
import logging
import os
import platform
import re
import warnings
from functools import cache
from pathlib import Path

from mvtrack.cpu_quota import cpu_quota
from mvtrack.errors import InputError

INSTALL_GUIDE = "https://pytorch.org/get-started/locally/"


def choose_device(device: str) -> str:
    """`auto`, `cpu` or `cuda` as `cpu` or `cuda`."""
    if device != "cpu" and has_cuda():
        return "cuda"
    if device == "cuda":
        reason = why_gpu_is_idle() or "torch finds no CUDA device; check the driver"
        raise InputError(f"--device cuda: {reason}, or use --device cpu")
    if device == "auto" and (reason := why_gpu_is_idle()):
        _warn_once(f"running on the CPU: {reason}")
    return "cpu"


def has_cuda() -> bool:
    if not has_driver():  # which spares such a machine the seconds that torch takes to import
        return False
    import torch

    return not why_gpu_is_idle() and torch.cuda.is_available()


def has_driver() -> bool:
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1"))
    except OSError:
        return False


def why_gpu_is_idle() -> str:
    """Why this torch cannot use the machine's GPU, and the remedy. Empty if it can, or if there is none."""
    if not has_driver():
        return ""
    import torch

    if not torch.version.cuda:
        return f"torch {torch.__version__} was built without CUDA; install one with it from {INSTALL_GUIDE}"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if not torch.cuda.is_available():  # it warns of a driver that is too old
            return str(caught[0].message).partition(" (Triggered")[0] if caught else ""
        capability = torch.cuda.get_device_capability()
    if any(_runs_on(build, capability) for build in torch.cuda.get_arch_list()):
        return ""
    return (
        f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name()} "
        f"(compute capability {capability[0]}.{capability[1]}); install one that has from {INSTALL_GUIDE}"
    )


def _runs_on(build: str, capability: tuple[int, int]) -> bool:
    """`sm_86` runs on 8.6 and up to 8.9. The driver compiles `compute_86` for any later GPU too."""
    built = divmod(int(re.sub(r"\D", "", build)), 10)
    return built <= capability and (build.startswith("compute") or built[0] == capability[0])


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def cores() -> int:
    """The cores that this process may use: OMP_NUM_THREADS, or what its scheduler and quota allow."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    given = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(given, cpu_quota() or given)


def weight_bits() -> int | None:
    """The bits of a quantized weight on this CPU, or None where int8 has not been measured.

    Without VNNI, x86 adds each two products of bytes in 16 bits, which 8-bit weights overflow and 7 cannot.
    """
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return None
    info = Path("/proc/cpuinfo")
    return 8 if info.exists() and "vnni" in info.read_text() else 7
