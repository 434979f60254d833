"""Where networks run."""

import ctypes
import os
from pathlib import Path

from mvtrack.errors import InputError


def choose_device(device: str) -> str:
    """`auto`, `cpu` or `cuda` as `cpu` or `cuda`."""
    if device != "cpu" and has_cuda():
        return "cuda"
    if device == "cuda":
        raise InputError("--device cuda: torch finds no CUDA device; check the driver, or use --device cpu")
    return "cpu"


def has_cuda() -> bool:
    try:  # asking for the driver first spares a machine without one the seconds that torch takes to import
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def cores() -> int:
    """The cores that this process may use: OMP_NUM_THREADS, or else those that its scheduler gave it."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_vnni() -> bool:
    """Whether the CPU multiplies bytes into 32 bits. Older x86 ones saturate at 16, which spoils int8."""
    info = Path("/proc/cpuinfo")
    return info.exists() and "vnni" in info.read_text()
