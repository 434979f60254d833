"""Mixed precision: float16 on CUDA, and bfloat16 on a CPU that has instructions for it."""

from functools import partial

import torch
from torch import Tensor, nn


def mixed_precision(model: nn.Module, device: torch.device) -> torch.autocast:
    """The context in which to run `model`, which it readies for that."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.float16)
    native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    for layer in model.modules():
        # Depthwise gradients have no fast bfloat16 kernel, and would cost all that the other layers gain.
        if native and type(layer) is nn.Conv2d and layer.groups > 1:
            layer.forward = partial(in_float, layer)  # type: ignore[method-assign]
    return torch.autocast("cpu", torch.bfloat16, enabled=native)


def in_float(layer: nn.Conv2d, features: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return nn.Conv2d.forward(layer, features.float()).to(features.dtype)
