"""The joint network of CrossMOT and MVTL-UAV: CenterNet's three heads and two embeddings on one trunk.

Without embeddings it is a plain CenterNet, in which each class has its own peaks and boxes.
"""

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from mvtrack.errors import InputError
from mvtrack.nets.design import DLA, STRIDE, Design
from mvtrack.nets.dla import DlaTrunk
from mvtrack.nets.light import LightTrunk

HEAT_BIAS = -2.19  # a prior of 0.1
JOINT_PYRAMID = 48, (1, 1, 1)  # the light trunk's width and depths
DETECTOR_PYRAMID = 64, (1, 2, 2)  # a detector is for any footage, and not for one scene
SPREAD = 0.22  # of a box's width and height
MAX_PEAKS = 1000  # an image


class Head(nn.Sequential):
    """Called, it gives a whole map. `at` gives the same values at chosen cells, for a sliver of the work."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__(
            nn.Conv2d(inputs, hidden, 3, padding=1), nn.ReLU(True), nn.Conv2d(hidden, outputs, 1)
        )

    def at(self, patches: Tensor) -> Tensor:
        first, first_bias, last, last_bias = self.parameters()
        with torch.autocast(patches.device.type, enabled=False):  # half precision would show in a box's sides
            hidden = functional.linear(patches.float(), first.flatten(1), first_bias).relu()
            return functional.linear(hidden, last.flatten(1), last_bias)


class Neck(nn.BatchNorm1d):
    """Spreads embeddings over the sphere. Without it they start as one point, and take long to part."""

    def forward(self, vectors: Tensor) -> Tensor:
        learns = self.training and len(vectors) > 1
        return functional.batch_norm(vectors, self.running_mean, self.running_var, training=learns)


def patches_at(features: Tensor, image: Tensor, cells: Tensor, spacing: Tensor | int = 1) -> Tensor:
    """3x3 grids (N, 9C) of `features` (B, C, H, W) around cells (N, 2: x, y). Outside the map lie zeros."""
    grid = torch.stack([cells - spacing, cells, cells + spacing], dim=1)
    columns = (grid[:, None, :, 0] + 1).clamp(0, features.shape[3] + 1)
    rows = (grid[:, :, None, 1] + 1).clamp(0, features.shape[2] + 1)
    bordered = functional.pad(features.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
    return bordered[image[:, None, None], rows, columns].permute(0, 3, 1, 2).flatten(1)


def in_cells(xyxy: Tensor) -> tuple[Tensor, Tensor]:
    """The centres and sizes of boxes that are in pixels."""
    first, second = (xyxy / STRIDE).split(2, dim=1)
    return (first + second) / 2, second - first


def boxes_around(points: Tensor, sides: Tensor) -> Tensor:
    """The boxes (N, 4) whose sides lie at these distances from points."""
    return torch.cat([points - sides[:, :2], points + sides[:, 2:]], dim=1)


class JointNet(nn.Module):
    """Images are RGB from 0 to 1, with sides that are multiples of 32. Heads are named as in CrossMOT."""

    def __init__(self, design: Design, pretrained: bool = False) -> None:
        super().__init__()
        # Only a listed name is passed on, since timm would follow one such as "hf-hub:..." to the network.
        if design.backbone not in timm.list_models():
            raise InputError(f"timm has no backbone '{design.backbone}': try resnet18 or {DLA}")
        self.design, self.light = design, design.backbone != DLA
        pyramid = JOINT_PYRAMID if design.embedding else DETECTOR_PYRAMID
        self.trunk = LightTrunk(design.backbone, pretrained, *pyramid) if self.light else DlaTrunk(pretrained)
        self.channels = self.trunk.channels
        width, classes = self.channels[0], len(design.classes)
        self.shapes = 1 if design.embedding else classes  # the boxes that a cell predicts
        self.hm = Head(width, 32 if self.light else 256, classes)  # the one dense head
        self.wh = Head(width, 256, 4 * self.shapes)
        self.reg = Head(width, 256, 2 * self.shapes)
        if design.embedding:
            self.id = Head(width, 256, design.embedding)
            self.single_view_id = Head(width, 256, design.embedding) if design.single_view else None
            self.necks = nn.ModuleList(
                Neck(design.embedding, affine=False) if self.light else nn.Identity() for _ in range(2)
            )
        nn.init.constant_(self.hm.get_parameter("2.bias"), HEAT_BIAS)

    def pyramid(self, images: Tensor) -> list[Tensor]:
        """Feature maps at strides 4, 8, 16 and 32. The heads read the first."""
        return self.trunk(images)

    def heat(self, features: Tensor) -> Tensor:
        """Logits (B, classes, H / 4, W / 4) that a target's centre lies in each cell."""
        return self.hm(features).float()

    def extent(
        self, features: Tensor, image: Tensor, cells: Tensor, label: Tensor | int = 0
    ) -> tuple[Tensor, Tensor]:
        """In cells: the centre's offset (N, 2), and its distance to each side of the box (N, 4)."""
        patches, rows = patches_at(features, image, cells), torch.arange(cells.shape[0], device=cells.device)
        offset = self.reg.at(patches).reshape(-1, self.shapes, 2)[rows, label % self.shapes]
        sides = self.wh.at(patches).reshape(-1, self.shapes, 4)[rows, label % self.shapes]
        # The light network predicts logarithms, which reach any size within a short training.
        return offset, sides.exp() if self.light else sides

    def describe(
        self, features: Tensor, image: Tensor, cells: Tensor, sizes: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Unit single-view and cross-view embeddings of targets whose centres and sizes are in cells."""
        # The light network spreads its grid over the box, and so sees head, chest and legs at once.
        spacing = (sizes * SPREAD).round().clamp(min=1).long() if self.light else 1
        patches = patches_at(features, image, cells, spacing)
        cross = functional.normalize(self.necks[0](self.id.at(patches)))
        if self.single_view_id is None:
            return cross, cross
        return functional.normalize(self.necks[1](self.single_view_id.at(patches.detach()))), cross

    def detect(self, features: Tensor) -> tuple[Tensor, ...]:
        """The best K peaks of each image (B, K, ...): box in pixels, score, class, and any embeddings.

        K is the most that any image has above the weak score, so the others' last rows are to be dropped.
        """
        logits, (batch, _, height, width) = self.heat(features), features.shape
        if self.design.embedding:  # one peak a cell, so that a van is not both a car and a truck
            logits, classes = logits.max(dim=1, keepdim=True)
        peaks = (logits.sigmoid() * (logits == functional.max_pool2d(logits, 3, 1, 1))).flatten(1)
        count = (peaks > self.design.weak).sum(dim=1).max().clamp(1, MAX_PEAKS)
        scores, places = peaks.topk(count)  # type: ignore[arg-type]  # as a tensor, it stays open in ONNX
        label = classes.flatten(1).gather(1, places) if self.design.embedding else places // (height * width)
        image = torch.arange(batch, device=places.device)[:, None].expand_as(places).flatten()
        cells = torch.stack([places % width, places // width % height], dim=2).flatten(0, 1)
        offset, sides = self.extent(features, image, cells, label.flatten())
        rows = [boxes_around(cells + offset, sides) * STRIDE]
        if self.design.embedding:
            rows += self.describe(features, image, cells, sides[:, :2] + sides[:, 2:])
        xyxy, *embeddings = (values.reshape(batch, -1, values.shape[1]) for values in rows)
        return xyxy, scores, label, *embeddings

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return self.detect(self.pyramid(images)[0])

    @torch.inference_mode()
    def describe_boxes(self, features: np.ndarray, xyxy: np.ndarray) -> list[np.ndarray]:
        """`describe` for one image's stride-4 map (C, H, W), and another detector's boxes, in pixels."""
        centres, sizes = in_cells(torch.from_numpy(xyxy).clamp(min=0))
        cells = torch.minimum(centres.long(), torch.tensor(features.shape[:0:-1]) - 1)
        vectors = self.describe(torch.from_numpy(features)[None], cells.new_zeros(len(cells)), cells, sizes)
        return [values.numpy() for values in vectors]
