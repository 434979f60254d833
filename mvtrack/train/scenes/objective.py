"""The joint network's objective. A model is one subclass of `PairObjective`, named in `recipe.MODELS`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mvtrack.assignment import assign
from mvtrack.boxes import iou
from mvtrack.detect.joint_detector import STRONG
from mvtrack.nets.joint import JointNet, in_cells
from mvtrack.train import losses
from mvtrack.train.job import Objective
from mvtrack.train.recipe import Training
from mvtrack.train.scenes.frame_store import FrameStore
from mvtrack.train.scenes.pairs import PairBatch

SIZE_WEIGHT = 0.1  # of an error in cells
LOG_SIZE_WEIGHT = 4.0  # of a relative error, for the light network: geometry reads depth from a box's size
NEIGHBOURS = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))  # a peak is often one cell off
FIRST_WEIGHTS = (-1.85, -1.05, -1.05)  # w1, w2 and w3 of Eq. 19
# With torch's default, a classifier of unit vectors needs thousands of steps before its logits can differ.
LOGIT_SPREAD = 0.9
PAPER_RATE = 4e-4
LIGHT_RATE = 1.5e-3
DROP = 2 / 3  # the paper divides the rate by ten after epoch 20 of 30
FOUND_IOU = 0.5


class PairObjective(Objective):
    crowding = 0.0  # the share of images to crowd; that spoils a pair's geometry

    def __init__(self, network: JointNet) -> None:
        super().__init__(network)
        self.learning_rate = LIGHT_RATE if network.light else PAPER_RATE

    def parameter_groups(self) -> list[dict[str, Any]]:
        learned = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return [{"params": learned, "lr": self.learning_rate, "weight_decay": 0.0}]

    def rate_factor(self, done: float) -> float:
        return 1.0 if done < DROP else 0.1


class JointObjective(PairObjective):
    crowding = 0.7
    in_view: Tensor  # (views, identities) whether a view shows an identity
    local: Tensor  # (views, identities) the single-view label of an identity in a view

    def __init__(self, network: JointNet, store: FrameStore, training: Training) -> None:
        super().__init__(network)
        self.settings = training
        identities = np.arange(1 + max(view.boxes.id.max() for view in store.views))
        in_view = torch.from_numpy(np.stack([np.isin(identities, view.boxes.id) for view in store.views]))
        self.register_buffer("in_view", in_view)
        self.register_buffer("local", in_view.flatten().cumsum(0).view_as(in_view) - 1)
        self.single = nn.Linear(network.design.embedding, int(in_view.sum()))
        self.cross = nn.Linear(network.design.embedding, len(identities))
        for classifier in (self.single, self.cross):
            scale = losses.embedding_scale(classifier.out_features)
            nn.init.normal_(classifier.weight, std=LOGIT_SPREAD / scale)
        self.w = nn.Parameter(torch.tensor(FIRST_WEIGHTS))

    def forward(self, batch: PairBatch) -> dict[str, Tensor]:
        return self.losses(self.network.pyramid(batch.images)[0], batch)

    def losses(self, features: Tensor, batch: PairBatch) -> dict[str, Tensor]:
        centre, size = in_cells(batch.xyxy)
        cells, logits = centre.long(), self.network.heat(features)
        heat = losses.heatmap(logits.shape, batch.image, batch.label, cells, size)
        parts = {"heatmap": losses.focal_loss(logits, heat), **self.box_losses(features, batch)}
        detection = parts["heatmap"] + parts["offset"] + parts["size"]  # Eq. 11

        single, cross = self.network.describe(features, batch.image, cells, size)
        single = single * losses.embedding_scale(self.single.out_features)
        cross = cross * losses.embedding_scale(self.cross.out_features)
        if self.settings.attention:
            cross = losses.self_attention(cross, batch.image)
        rivals = batch.view[:, None] == self.in_view.nonzero()[:, 0]
        single = losses.identity_loss(self.single(single), self.local[batch.view, batch.identity], rivals)
        cross = losses.identity_loss(self.cross(cross), batch.identity)

        total = losses.coupled_total if self.settings.coupling else losses.crossmot_total
        return {
            "loss": total(detection, single, cross, self.w),
            **parts,
            "single-view": single,
            "cross-view": cross,
        }

    def box_losses(self, features: Tensor, batch: PairBatch) -> dict[str, Tensor]:
        """Eq. 8 and 10. The light network also learns beside each centre, and from relative sizes."""
        light = self.network.light
        shifts = batch.image.new_tensor(NEIGHBOURS if light else NEIGHBOURS[:1])
        centre, size = in_cells(batch.xyxy.repeat(len(shifts), 1))
        cells = centre.long() + shifts.repeat_interleave(len(batch.image), dim=0)
        offset, sides = self.network.extent(features, batch.image.repeat(len(shifts)), cells)
        weights = losses.size_weights(size) if self.settings.size_weights else torch.ones_like(size.T)
        true_sides = size.repeat(1, 2) / 2
        if light:
            size_loss = LOG_SIZE_WEIGHT * losses.weighted_l1(sides.log(), true_sides.log(), weights[1])
        else:
            size_loss = SIZE_WEIGHT * losses.weighted_l1(sides, true_sides, weights[1])
        return {"offset": losses.weighted_l1(offset, centre - cells, weights[0]), "size": size_loss}

    def score(self, batch: PairBatch) -> float:
        """The mean of detection F1 and the share of targets that are nearest to themselves across views."""
        features = self.network.pyramid(batch.images)[0]
        xyxy, scores = (column.cpu().numpy() for column in self.network.detect(features)[:2])
        image, rank = (scores > STRONG).nonzero()
        overlap = iou(xyxy[image, rank, None], batch.xyxy.cpu().numpy())
        overlap *= image[:, None] == batch.image.cpu().numpy()
        f1 = 2 * len(assign(1 - overlap, 1 - FOUND_IOU)[0]) / max(sum(overlap.shape), 1)

        centre, size = in_cells(batch.xyxy)
        _, cross = self.network.describe(features, batch.image, centre.long(), size)
        same = batch.counterparts()
        if not same.any():
            return f1
        nearest = (cross @ cross.T).masked_fill(~batch.facing(), -2).argmax(dim=1, keepdim=True)
        return (f1 + float(same.gather(1, nearest).sum() / same.any(dim=1).sum())) / 2
