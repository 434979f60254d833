"""What the loop is given: an objective to minimize, and the batches to do it on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from mvtrack.nets.joint import JointNet


@dataclass(frozen=True)
class Batch:
    """Some images, then a row for each of their targets."""

    images: Tensor  # (B, 3, H, W) RGB from 0 to 1; bytes until `to` has moved them
    image: Tensor  # (N,) the index of the target's image
    xyxy: Tensor  # (N, 4) pixels
    label: Tensor  # (N,) an index into the design's classes

    def pin_memory(self) -> Self:
        return type(self)(*(column.pin_memory() for column in vars(self).values()))

    def to(self, device: torch.device) -> Self:
        source = self.pin_memory() if device.type == "cuda" else self
        moved = type(self)(*(column.to(device, non_blocking=True) for column in vars(source).values()))
        return replace(moved, images=moved.images / 255)


class Objective(nn.Module):
    """The network, further `heads` to save with it, and whatever else only training needs."""

    def __init__(self, network: JointNet) -> None:
        super().__init__()
        self.network, self.heads = network, nn.ModuleDict()

    def forward(self, batch: Any) -> dict[str, Tensor]:
        """The "loss" to minimize, and any of its parts that are worth a curve."""
        raise NotImplementedError

    def score(self, batch: Any) -> float:
        """How well a validation batch is done; higher is better."""
        raise NotImplementedError

    def parameter_groups(self) -> list[dict[str, Any]]:
        """AdamW's groups, each with its "params", its highest "lr" and its "weight_decay"."""
        raise NotImplementedError

    def rate_factor(self, done: float) -> float:
        """The schedule, by the share of the run that is done, so that a time budget goes through it all."""
        raise NotImplementedError


@dataclass(frozen=True)
class Job:
    objective: Objective
    # From a seed and a step alone, so that a resumed run sees what an unbroken one would.
    training_batch: Callable[[Sequence[int], int], Batch]
    validation_batches: Callable[[], Iterator[Batch]]  # called only in the leading process
    epoch: float  # images, over all processes
    key: str  # changes whenever the footage or its labels do
