"""The default trunk: any timm backbone under a narrow feature pyramid."""

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn import functional

from mvtrack.errors import InputError
from mvtrack.nets.backbone import create_backbone

WIDTH = 48  # channels of every level
STRIDES = [4, 8, 16, 32]


def block(inputs: int, kernel: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, WIDTH, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(WIDTH), nn.ReLU(inplace=True))


class LightTrunk(nn.Module):
    channels = (WIDTH,) * len(STRIDES)
    mean: Tensor
    deviation: Tensor

    def __init__(self, backbone: str, pretrained: bool) -> None:
        super().__init__()
        self.base = create_backbone(backbone, pretrained)
        if self.base.feature_info.reduction()[-4:] != STRIDES:
            raise InputError(f"the backbone {backbone} does not give features at strides 4, 8, 16 and 32")
        self.lateral = nn.ModuleList(block(inputs, 1) for inputs in self.base.feature_info.channels()[-4:])
        self.merge = nn.ModuleList(block(WIDTH, 3) for _ in STRIDES[:-1])
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN)[:, None, None], persistent=False)
        self.register_buffer("deviation", torch.tensor(IMAGENET_DEFAULT_STD)[:, None, None], persistent=False)

    def forward(self, images: Tensor) -> list[Tensor]:
        features = self.base((images - self.mean) / self.deviation)[-4:]
        levels = [lateral(level) for lateral, level in zip(self.lateral, features, strict=True)]
        for fine in reversed(range(len(self.merge))):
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
