"""The default trunk: any timm backbone under a narrow feature pyramid."""

from collections.abc import Sequence

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional

from mvtrack.errors import InputError
from mvtrack.nets.backbone import create_backbone

STRIDES = [4, 8, 16, 32]


def block(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


class LightTrunk(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, backbone: str, pretrained: bool, width: int, depths: Sequence[int]) -> None:
        """Every level has `width` channels, and `depths` counts the convolutions at strides 4, 8 and 16."""
        super().__init__()
        self.base, self.channels = create_backbone(backbone, pretrained), (width,) * len(STRIDES)
        if self.base.feature_info.reduction()[-len(STRIDES) :] != STRIDES:
            raise InputError(f"the backbone {backbone} does not give features at strides 4, 8, 16 and 32")
        self.lateral = nn.ModuleList(
            nn.Sequential(*block(inputs, width, 1))
            for inputs in self.base.feature_info.channels()[-len(STRIDES) :]
        )
        self.merge = nn.ModuleList(
            nn.Sequential(*(layer for _ in range(depth) for layer in block(width, width, 3)))
            for depth in depths
        )
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN)[:, None, None], persistent=False)
        self.register_buffer("deviation", torch.tensor(IMAGENET_DEFAULT_STD)[:, None, None], persistent=False)

    def forward(self, images: Tensor) -> list[Tensor]:
        features = self.base((images - self.mean) / self.deviation)[-len(STRIDES) :]
        levels = [lateral(level) for lateral, level in zip(self.lateral, features, strict=True)]
        for fine in reversed(range(len(self.merge))):
            with torch.autocast(images.device.type, enabled=False):  # CUDA's would widen this to float32
                coarse = functional.interpolate(levels[fine + 1], scale_factor=2.0)
            levels[fine] = self.merge[fine](levels[fine] + coarse)
        return levels

    def freeze_stem(self) -> None:
        """Stops training the layers down to stride 4: they are generic, and the dearest to train."""
        last = self.base.feature_info.module_name()[-4].replace(".", "_")
        for name, module in self.base.named_modules():
            for parameter in module.parameters(recurse=False):
                parameter.requires_grad_(False)
            if name.replace(".", "_") == last:
                module.requires_grad_(False)
                return
