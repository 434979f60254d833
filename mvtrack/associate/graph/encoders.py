"""Where the graph's features come from: trained heads on a joint network, or a pretrained backbone."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor
from torch.nn import functional
from torchvision.transforms.functional import normalize

from mvtrack.boxes import Boxes
from mvtrack.detect.device import choose_device
from mvtrack.detect.letterbox import GREY
from mvtrack.nets import weights
from mvtrack.nets.backbone import create_backbone
from mvtrack.nets.design import padded
from mvtrack.nets.graph import HEAD_NAME, Field, GraphHeads, node_features
from mvtrack.nets.joint import JointNet
from mvtrack.resizing import fit
from mvtrack.sources import Size

BACKBONE = "resnet18.a1_in1k"
BACKBONE_STRIDE = 16  # the finer maps are too literal to match across views
BACKBONE_SIDE = 768  # pixels, at most


@dataclass(frozen=True)
class EncodedFrame:
    """One frame's targets and features."""

    boxes: Boxes
    frame_size: Size
    xyxy: Tensor  # the boxes in the network's pixels
    nodes: Tensor  # (N, C)
    field: Field
    pyramid: Sequence[Tensor]  # a batch of this one image, for the key head


class Encoder(ABC):
    even: float  # the cosine that is as common for one target as for two
    slope: float  # log-odds for each unit of cosine

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        self.half = self.device.type == "cuda"

    @abstractmethod
    def input_size(self, frame_size: Size) -> Size:
        """The size at which `encode` takes a view's frames."""

    @abstractmethod
    def features(self, images: Tensor) -> tuple[list[Field], list[Tensor]]:
        """Each image's field, and the pyramid of them all."""

    @abstractmethod
    def key_scores(self, own: EncodedFrame, other: EncodedFrame) -> Tensor:
        """From 0 to 1, how fit each of a frame's targets is to be matched with the other frame."""

    @torch.inference_mode()
    def encode(
        self, images: Sequence[np.ndarray], boxes: Sequence[Boxes], frame_size: Size
    ) -> list[EncodedFrame]:
        """Of some RGB frames of one view, at its `input_size`."""
        batch = torch.from_numpy(np.stack(images)).to(self.device).permute(0, 3, 1, 2) / 255
        with torch.autocast(self.device.type, enabled=self.half):
            fields, pyramid = self.features(batch)
        scale = np.tile(np.divide(self.input_size(frame_size), frame_size), 2)
        encoded = []
        for k, (found, field) in enumerate(zip(boxes, fields, strict=True)):
            xyxy = batch.new_tensor(found.xyxy * scale)
            levels = [level[k : k + 1] for level in pyramid]
            encoded.append(EncodedFrame(found, frame_size, xyxy, node_features(field, xyxy), field, levels))
        return encoded


class TrainedEncoder(Encoder):
    def __init__(self, network: JointNet, heads: GraphHeads, device: str) -> None:
        super().__init__(device)
        self.network, self.heads = network, heads
        self.even, self.slope = heads.even.item(), heads.log_slope.exp().item()
        for module in (network, heads):
            module.eval().to(self.device).to(memory_format=torch.channels_last)

    def input_size(self, frame_size: Size) -> Size:
        return self.network.design.fit(frame_size)

    def features(self, images: Tensor) -> tuple[list[Field], list[Tensor]]:
        height, width = images.shape[2:]
        canvas = functional.pad(
            images, (0, padded(width) - width, 0, padded(height) - height), value=GREY / 255
        )
        pyramid = self.network.pyramid(canvas)
        return self.heads.fields(pyramid), pyramid

    def key_scores(self, own: EncodedFrame, other: EncodedFrame) -> Tensor:
        with torch.autocast(self.device.type, enabled=self.half):
            return self.heads.key_logits(own.pyramid, other.pyramid, [own.xyxy])[0].mean(dim=1).sigmoid()


class BackboneEncoder(Encoder):
    """ImageNet features, which need no training of ours."""

    even, slope = 0.62, 10.0

    def __init__(self, device: str) -> None:
        super().__init__(device)
        backbone = create_backbone(BACKBONE, True, [3], "give --weights from `mvtrack train --model graph`")
        self.backbone = backbone.eval().to(self.device, memory_format=torch.channels_last)

    def input_size(self, frame_size: Size) -> Size:
        """Whole cells, so that the maps of the turned images line up."""
        width, height = (
            max(round(side / BACKBONE_STRIDE), 1) * BACKBONE_STRIDE
            for side in fit(frame_size, min(BACKBONE_SIDE, max(frame_size)))
        )
        return width, height

    def features(self, images: Tensor) -> tuple[list[Field], list[Tensor]]:
        images = normalize(images, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        # Drones face any way, and these features change as an image turns. A sum over four turns does not.
        turned = [self.backbone(images.rot90(turn, (2, 3)))[0].rot90(-turn, (2, 3)) for turn in range(4)]
        maps = torch.stack(turned).float().sum(dim=0)
        # What a whole frame has in common is its lighting and its camera, which another view does not share.
        return [Field(values, BACKBONE_STRIDE) for values in maps - maps.mean((2, 3), keepdim=True)], []

    def key_scores(self, own: EncodedFrame, other: EncodedFrame) -> Tensor:
        """The detector's confidence, on a scale where the frame's surest box has 1."""
        return own.xyxy.new_tensor(own.boxes.score / own.boxes.score.max(initial=1e-9))


def load_encoder(path: Path | None, device: str) -> Encoder:
    device = choose_device(device)
    if path and (state := weights.load_head(path, HEAD_NAME)):
        network = weights.load(path)
        return TrainedEncoder(network, GraphHeads.of(network.channels, state), device)
    if path:
        logging.getLogger(__name__).warning(
            f"{path} has no graph heads, so {BACKBONE} describes the graph; "
            "`mvtrack train --model graph` adds them"
        )
    return BackboneEncoder(device)
