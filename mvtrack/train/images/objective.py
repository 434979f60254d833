"""The objective of a network that only detects."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import generalized_box_iou_loss

from mvtrack.boxes import centres, iou
from mvtrack.metrics.average_precision import Detections, average_precision
from mvtrack.nets.design import STRIDE
from mvtrack.nets.joint import JointNet, boxes_around, in_cells
from mvtrack.train import losses
from mvtrack.train.images.crops import CropBatch
from mvtrack.train.job import Objective
from mvtrack.train.recipe import Training

RATE = 1e-3  # at a batch of 8; it grows with the batch's root
BACKBONE_SHARE = 0.4  # of the rate, so that a small set does not wipe out what ImageNet taught
WEIGHT_DECAY = 0.05
LAST_RATE = 0.01  # of the first
# A box is learnt at its centre and round it, where a peak may also fall.
SAMPLES = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
SAMPLE_STEP = 0.12  # of the box's sides, and at least a cell
SAMPLE_WEIGHTS = (0.5, 0.125, 0.125, 0.125, 0.125)
OVERLAP_WEIGHT = 2.0


class DetectionObjective(Objective):
    samples: Tensor
    sample_weights: Tensor

    def __init__(self, network: JointNet, training: Training) -> None:
        super().__init__(network)
        self.rate = RATE * math.sqrt(training.batch / 8)
        self.backbone_share = BACKBONE_SHARE if training.pretrained or training.weights else 1.0
        self.register_buffer("samples", torch.tensor(SAMPLES)[:, None])
        self.register_buffer("sample_weights", torch.tensor(SAMPLE_WEIGHTS)[:, None])

    def parameter_groups(self) -> list[dict[str, Any]]:
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, parameter in self.network.named_parameters():
            rate = self.rate * (self.backbone_share if name.startswith("trunk.base.") else 1)
            groups.setdefault((rate, WEIGHT_DECAY * (parameter.ndim > 1)), []).append(parameter)
        return [
            {"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()
        ]

    def rate_factor(self, done: float) -> float:
        return LAST_RATE + (1 - LAST_RATE) * (1 + math.cos(math.pi * done)) / 2

    def forward(self, batch: CropBatch) -> dict[str, Tensor]:
        features = self.network.pyramid(batch.images)[0]
        centre, size = in_cells(batch.xyxy)
        logits = self.network.heat(features)
        heat = losses.heatmap(logits.shape, batch.image, batch.label, centre.long(), size)
        parts = {
            "heatmap": losses.focal_loss(logits, heat, batch.labelled),
            **self.box_losses(features, batch),
        }
        return {"loss": parts["heatmap"] + parts["sides"] + OVERLAP_WEIGHT * parts["overlap"], **parts}

    def box_losses(self, features: Tensor, batch: CropBatch) -> dict[str, Tensor]:
        """From each sampled cell, a point in the box's middle half, and the sides' distances from it."""
        centre, size = in_cells(batch.xyxy)
        cells = centre.long() + self.samples * (SAMPLE_STEP * size).round().clamp(min=1).long()
        points = torch.clamp(cells + 0.5, centre - size / 4, centre + size / 4).flatten(0, 1)
        cells, count = cells.flatten(0, 1), len(SAMPLES)
        true = batch.xyxy.repeat(count, 1) / STRIDE
        offset, sides = self.network.extent(
            features, batch.image.repeat(count), cells, batch.label.repeat(count)
        )
        true_sides = torch.cat([points - true[:, :2], true[:, 2:] - points], dim=1)
        # The light network's sides are exponentials, and DLA's may be anything.
        errors = (sides / true_sides).log() if self.network.light else sides / true_sides - 1
        errors = errors.abs().mean(dim=1) + (cells + offset - points).abs().mean(dim=1)
        overlap = generalized_box_iou_loss(boxes_around(cells + offset, sides.clamp(min=0)), true)
        weights = (self.sample_weights * batch.weight).flatten()
        weights = weights / weights.sum().clamp(min=1)
        return {"sides": (weights * errors).sum(), "overlap": (weights * overlap).sum()}

    def score(self, batch: CropBatch) -> float:
        """AP at an IoU of 0.5, over the targets of all classes together."""
        found = (column.cpu().numpy() for column in self.network(batch.images))
        image, true, label, labelled = (
            column.cpu().numpy() for column in (batch.image, batch.xyxy, batch.label, batch.labelled[:, 0])
        )
        candidates = []
        for index, (xyxy, score, number) in enumerate(zip(*found, strict=True)):
            own = image == index
            overlap = iou(xyxy[:, None], true[own]) * (number[:, None] == label[own])
            x, y = (centres(xyxy) // STRIDE).astype(int).clip(0, len(labelled[index]) - 1).T
            candidates.append(Detections(score, overlap, ~labelled[index, y, x]))
        return float(np.nan_to_num(average_precision(candidates)))
