"""The paper's trunk: DLA-34 with a deformable up path. Modules are named as in released checkpoints."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torchvision.ops import DeformConv2d

from mvtrack.nets.backbone import create_backbone
from mvtrack.nets.design import DLA

CHANNELS = (64, 128, 256, 512)  # at strides 4, 8, 16 and 32


class ModulatedConvolution(DeformConv2d):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)
        self.conv_offset_mask = nn.Conv2d(inputs, 27, 3, padding=1)
        for parameter in self.conv_offset_mask.parameters():
            nn.init.zeros_(parameter)  # it starts as a plain convolution

    def forward(self, features: Tensor) -> Tensor:
        offsets, mask = self.conv_offset_mask(features).to(self.weight.dtype).split([18, 9], dim=1)
        # torchvision has no bfloat16 kernel, so this stays in the weights' precision under autocast.
        return super().forward(features.to(self.weight.dtype), offsets, mask.sigmoid())


class Deformable(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = ModulatedConvolution(inputs, outputs)
        self.actf = nn.Sequential(nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

    def forward(self, features: Tensor) -> Tensor:
        return self.actf(self.conv(features))


def upsampling(channels: int, factor: int) -> nn.Module:
    """A depthwise transposed convolution that starts as bilinear interpolation."""
    layer = nn.ConvTranspose2d(
        channels, channels, 2 * factor, factor, factor // 2, groups=channels, bias=False
    )
    ramp = 1 - (torch.arange(2 * factor) + 0.5 - factor).abs() / factor
    layer.weight.data[:] = ramp[:, None] * ramp
    return layer


class Aggregation(nn.ModuleDict):
    """Iterative deep aggregation: brings each coarser map to the first one's stride, and adds it in."""

    def __init__(self, outputs: int, inputs: Sequence[int], factors: Sequence[int]) -> None:
        super().__init__()
        for step, (channels, factor) in enumerate(zip(inputs, factors, strict=True), 1):
            self[f"proj_{step}"] = Deformable(channels, outputs)
            self[f"up_{step}"] = upsampling(outputs, factor)
            self[f"node_{step}"] = Deformable(outputs, outputs)

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        merged = [maps[0]]
        for step, coarse in enumerate(maps[1:], 1):
            raised = self[f"up_{step}"](self[f"proj_{step}"](coarse))
            merged.append(self[f"node_{step}"](raised + merged[-1]))
        return merged


class DlaTrunk(nn.Module):
    channels = CHANNELS

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.base = create_backbone(DLA, pretrained, levels=(2, 3, 4, 5))
        self.dla_up = nn.ModuleDict(
            {
                f"ida_{stage}": Aggregation(
                    CHANNELS[level], [CHANNELS[level + 1]] * (stage + 1), [2] * (stage + 1)
                )
                for stage, level in enumerate((2, 1, 0))
            }
        )
        self.ida_up = Aggregation(CHANNELS[0], CHANNELS[1:3], [2, 4])

    def forward(self, images: Tensor) -> list[Tensor]:
        *finer, coarsest = self.base(images)
        maps, levels = [coarsest], [coarsest]
        for aggregate in self.dla_up.values():
            maps = aggregate([finer.pop(), *maps])
            levels.insert(0, maps[-1])
        return [self.ida_up(levels[:3])[-1], *levels[1:]]
