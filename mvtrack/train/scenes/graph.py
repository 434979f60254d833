"""GTA-Net's losses (Eq. 4, 10 and 11), and the objective of `mvtrack train --model graph`."""

from collections.abc import Iterator
from typing import Self, cast

import torch
from torch import Tensor
from torch.nn import functional

from mvtrack.errors import InputError
from mvtrack.nets.graph import HEAD_NAME, Field, GraphHeads, edge_features, node_features
from mvtrack.nets.joint import JointNet
from mvtrack.nets.weights import load_head
from mvtrack.train.recipe import Training
from mvtrack.train.scenes.frame_store import FrameStore
from mvtrack.train.scenes.objective import JointObjective, PairObjective
from mvtrack.train.scenes.pairs import PairBatch

MARGIN = 0.3  # in cosine
UNOCCLUDED = 0.75  # the visible share of a key object
MAX_NODES = 32  # an image; the edge loss grows with their fourth power
HEAD_RATE = 4e-3


def key_labels(batch: PairBatch) -> Tensor:
    """Whether each target is a key object: unoccluded, in both views."""
    plain = batch.visibility >= UNOCCLUDED
    return plain & (batch.counterparts() & plain).any(dim=1)


def key_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Eq. 4: binary cross-entropy of logits (N, scales), taken only where there is a target."""
    losses = functional.binary_cross_entropy_with_logits(
        logits, labels[:, None].expand_as(logits).float(), reduction="sum"
    )
    return losses / max(logits.numel(), 1)


def triplet_loss(cosines: Tensor, same: Tensor) -> Tensor:
    """Eq. 10, for each row that has a counterpart among the columns, against every other column.

    A row's loss is the mean over the negatives that break the margin, since most are soon far too easy.
    """
    anchors = same.any(dim=1)
    cosines, same = cosines[anchors], same[anchors]
    positive = (cosines * same).sum(dim=1, keepdim=True) / same.sum(dim=1, keepdim=True)
    hinge = (cosines - positive + MARGIN).relu().masked_fill(same, 0)
    return (hinge.sum(dim=1) / (hinge > 0).sum(dim=1).clamp_min(1)).sum() / anchors.sum().clamp_min(1)


def calibration_loss(log_odds: Tensor, same: Tensor, different: Tensor) -> Tensor:
    """Logistic loss with both classes weighed equally, whose optimum is the log-likelihood ratio."""
    sides = (-log_odds[same], log_odds[different])
    return torch.stack([functional.softplus(side).sum() / max(len(side), 1) for side in sides]).mean()


class GraphObjective(PairObjective):
    """A network from --weights stays as it is, and only the heads learn. A new one is trained with them."""

    def __init__(self, network: JointNet, store: FrameStore, training: Training, level: int = 0) -> None:
        super().__init__(network)
        if all(len(moment) < 2 for moment in store.moments):
            raise InputError("--model graph learns from pairs of views: give a scene with at least two")
        self.heads[HEAD_NAME] = GraphHeads(network.channels, level)
        self.joint = None if training.weights else JointObjective(network, store, training)
        if training.weights:
            network.requires_grad_(False)
            self.learning_rate = HEAD_RATE
            if stored := load_head(training.weights, HEAD_NAME):
                self.heads[HEAD_NAME] = GraphHeads.of(network.channels, stored)

    @property
    def graph(self) -> GraphHeads:
        return cast(GraphHeads, self.heads[HEAD_NAME])

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.network.train(mode and self.joint is not None)
        return self

    def forward(self, batch: PairBatch) -> dict[str, Tensor]:
        pyramid, heads = self.network.pyramid(batch.images), self.graph
        images = range(len(batch.images))
        boxes, opposite = [batch.xyxy[batch.image == k] for k in images], [k ^ 1 for k in images]
        logits = heads.key_logits(pyramid, [level[opposite] for level in pyramid], boxes)
        fields, same = heads.fields(pyramid), batch.counterparts()
        # Cosines that differ in the third place matter here, so they are not left to half precision.
        with torch.autocast(batch.images.device.type, enabled=False):
            nodes = torch.cat(list(map(node_features, fields, boxes)))
            cosines, facing = nodes @ nodes.T, batch.facing()
            log_odds = heads.log_slope.exp() * (cosines.detach() - heads.even)
            parts = {
                "key": key_loss(torch.cat(logits), key_labels(batch)),
                "node": triplet_loss(cosines.masked_fill(~facing, -1), same),
                "edge": torch.stack([triplet_loss(*pair) for pair in _edge_cosines(fields, batch)]).mean(),
                "calibration": calibration_loss(log_odds, same, facing & ~same),
            }
        joint = self.joint.losses(pyramid[0], batch) if self.joint else {}
        return {**joint, **parts, "loss": sum(parts.values(), joint.get("loss", torch.zeros(())))}

    def score(self, batch: PairBatch) -> float:
        """The share of shared edges whose nearest edge in the other view is theirs."""
        fields = self.graph.fields(self.network.pyramid(batch.images))
        pairs = [(cosines, same) for cosines, same in _edge_cosines(fields, batch) if same.any()]
        right = [
            same.gather(1, cosines.argmax(1, keepdim=True)).sum() / same.sum() for cosines, same in pairs
        ]
        return float(sum(right) / max(len(right), 1))


def _edge_cosines(fields: list[Field], batch: PairBatch) -> Iterator[tuple[Tensor, Tensor]]:
    """For each image pair, Eq. 11 between every edge of one and of the other, and which are the same edge."""
    same = batch.counterparts()
    # Shared targets come first, in one order, so that both graphs keep the same ones under the cap.
    order = (batch.identity - same.any(dim=1) * (1 << 40)).argsort()
    for k in range(0, len(fields), 2):
        a, b = (order[batch.image[order] == image][:MAX_NODES] for image in (k, k + 1))
        first, second = edge_features(fields[k], batch.xyxy[a]), edge_features(fields[k + 1], batch.xyxy[b])
        nodes = same[a][:, b].contiguous()
        yield first.flatten(0, 1) @ second.flatten(0, 1).T, torch.kron(nodes, nodes)
