"""Mixed precision: bfloat16 where the processor has instructions for it, and float16 on older GPUs."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.amp import GradScaler

# The scaler skips a step whenever the scale is too high. From its own 65,536 that would be a short run's all.
FIRST_SCALE = 64.0


def mixed_precision(model: nn.Module, device: torch.device) -> tuple[torch.autocast, GradScaler]:
    """The context in which to run `model`, which it readies for that, and the scaler of its loss."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        scaler = GradScaler(init_scale=FIRST_SCALE, enabled=not native)
        return torch.autocast("cuda", torch.bfloat16 if native else torch.float16), scaler
    native = torch.cpu._is_avx512_bf16_supported()
    for layer in model.modules():
        # Depthwise gradients have no fast bfloat16 kernel, and would cost all that the other layers gain.
        if native and type(layer) is nn.Conv2d and layer.groups > 1:
            layer.forward = partial(in_float, layer)  # type: ignore[method-assign]
    return torch.autocast("cpu", torch.bfloat16, enabled=native), GradScaler(enabled=False)


def in_float(layer: nn.Conv2d, features: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return nn.Conv2d.forward(layer, features.float()).to(features.dtype)
