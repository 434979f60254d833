"""GTA-Net's heads (Eq. 1-9): which targets are key objects, and the features of the graph between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from mvtrack.errors import InputError
from mvtrack.nets.design import STRIDE

HEAD_NAME = "graph"  # in a weights file
WIDTH = 32  # channels
EDGE_STEPS = 7  # an edge is sampled at this many steps and its start
NODE_GRID = (0.3, 0.5, 0.7)  # where a node is sampled, as shares of its box's width and height


@dataclass(frozen=True)
class Field:
    """A feature map that is read at the pixel coordinates of the network's input."""

    values: Tensor  # (C, H, W)
    stride: int  # pixels in a cell

    def at(self, points: Tensor) -> Tensor:
        """The features (..., C) of the cells that hold points (..., 2), or of the nearest cells (Eq. 6-7)."""
        channels, height, width = self.values.shape
        x, y = (points / self.stride).floor().long().unbind(-1)
        cells = y.clamp(0, height - 1) * width + x.clamp(0, width - 1)
        return self.values.permute(1, 2, 0).reshape(-1, channels)[cells].float()


def centres(xyxy: Tensor) -> Tensor:
    return xyxy.view(-1, 2, 2).mean(1)


def edge_points(ends: Tensor, steps: int = EDGE_STEPS) -> Tensor:
    """Points (K, K, steps + 1, 2) on the line from each centre to each other, with both ends (Eq. 5)."""
    along = torch.linspace(0, 1, steps + 1, device=ends.device)[:, None]
    return torch.lerp(ends[:, None, None], ends[None, :, None], along)


def edge_features(field: Field, xyxy: Tensor) -> Tensor:
    """Unit features (K, K, D) of the directed edges between boxes (Eq. 7-9); a dot product is Eq. 11."""
    samples = field.at(edge_points(centres(xyxy)))
    return functional.normalize(functional.normalize(samples, dim=-1).flatten(2), dim=-1)


def node_features(field: Field, xyxy: Tensor) -> Tensor:
    """Unit features (K, C) of the targets themselves, which stand for the edges from each to itself."""
    shares = xyxy.new_tensor(NODE_GRID)
    points = torch.lerp(xyxy[:, None, :2], xyxy[:, None, 2:], torch.cartesian_prod(shares, shares))
    return functional.normalize(field.at(points).mean(1), dim=-1)


def block(inputs: int, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, WIDTH, 3, padding=dilation, dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(WIDTH), nn.ReLU(inplace=True))


class KeyHead(nn.Module):
    """Eq. 1-3 at one scale: logits that the target in each cell is in plain sight of both views."""

    def __init__(self, channels: int, finest: int) -> None:
        super().__init__()
        self.detail = block(finest)
        self.score = nn.Sequential(block(2 * channels + WIDTH), nn.Conv2d(WIDTH, 1, 1))

    def forward(self, own: Tensor, other: Tensor, finest: Tensor) -> Tensor:
        # The views are not aligned, so each cell is told of the other view as a whole.
        overall = other.mean((2, 3), keepdim=True).expand_as(own)
        detail = self.detail(functional.avg_pool2d(finest, finest.shape[3] // own.shape[3]))
        return self.score(torch.cat([overall, own, detail], dim=1))


class GraphHeads(nn.Module):
    """Both heads, on a pyramid of four maps at strides 4 to 32. Edges come from `level`: the paper's is 0."""

    level: Tensor

    def __init__(self, channels: Sequence[int], level: int = 0) -> None:
        super().__init__()
        self.register_buffer("level", torch.tensor(level))
        self.source = level  # reading the buffer would make a GPU wait
        self.key = nn.ModuleList(KeyHead(coarse, channels[0]) for coarse in channels[1:])
        # Dilation takes in the ground round a target, which is all that tells look-alikes apart.
        self.graph = nn.Sequential(
            block(channels[level]),
            block(WIDTH, 2),
            block(WIDTH, 4),
            nn.Conv2d(WIDTH, WIDTH, 1, bias=False),
            nn.BatchNorm2d(WIDTH, affine=False),  # centred, so that cosines use their whole range
        )
        # What the cosine of two nodes is worth: slope x (cosine - even) is their log-likelihood ratio.
        self.even, self.log_slope = nn.Parameter(torch.tensor(0.6)), nn.Parameter(torch.tensor(2.0))

    @classmethod
    def of(cls, channels: Sequence[int], state: Mapping[str, Tensor]) -> Self:
        """The heads that a weights file holds."""
        try:
            heads = cls(channels, int(state["level"]))
            heads.load_state_dict(state)
        except (KeyError, IndexError, RuntimeError):
            raise InputError(
                "the graph heads in the weights file are damaged, or do not fit its network"
            ) from None
        return heads

    def fields(self, pyramid: Sequence[Tensor]) -> list[Field]:
        """For each image, the map that nodes and edges are read from."""
        return [Field(values, STRIDE * 2**self.source) for values in self.graph(pyramid[self.source])]

    def key_logits(
        self, own: Sequence[Tensor], other: Sequence[Tensor], xyxy: Sequence[Tensor]
    ) -> list[Tensor]:
        """For each image of the pyramid `own`, the logits (K, 3) of its boxes at the three scales."""
        maps = {STRIDE * 2**k: head(own[k], other[k], own[0]) for k, head in enumerate(self.key, 1)}
        return [
            torch.hstack([Field(logits[image], stride).at(centres(boxes)) for stride, logits in maps.items()])
            for image, boxes in enumerate(xyxy)
        ]
