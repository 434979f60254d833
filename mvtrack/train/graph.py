"""GTA-Net's losses (Eq. 4, 10 and 11), and the objective of `mvtrack train --model graph`."""

from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from mvtrack.errors import InputError
from mvtrack.nets.graph import HEAD_NAME, Field, GraphHeads, edge_features, node_features
from mvtrack.nets.joint import JointNet
from mvtrack.nets.weights import load_head
from mvtrack.train.batches import Batch
from mvtrack.train.data import Footage
from mvtrack.train.objective import JointObjective, Objective
from mvtrack.train.settings import Training

MARGIN = 0.3  # in cosine
UNOCCLUDED = 0.75  # the visible share of a key object
MAX_NODES = 32  # an image; the edge loss grows with their fourth power
HEAD_RATE = 4e-3


def key_labels(batch: Batch) -> Tensor:
    """Whether each target is a key object: unoccluded, in both views."""
    plain = batch.visibility >= UNOCCLUDED
    return plain & (counterparts(batch) & plain).any(dim=1)


def counterparts(batch: Batch) -> Tensor:
    """(N, N) whether two rows are one target in the two views of a moment."""
    return (batch.image[:, None] == batch.image ^ 1) & (batch.identity[:, None] == batch.identity)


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


class GraphObjective(Objective):
    """A network from --weights stays as it is, and only the heads learn. A new one is trained with them."""

    def __init__(self, network: JointNet, footage: Footage, training: Training, level: int = 0) -> None:
        super().__init__(network, footage, training)
        if all(len(moment) < 2 for moment in footage.moments):
            raise InputError("--model graph learns from pairs of views: give a scene with at least two")
        self.heads[HEAD_NAME] = GraphHeads(network.channels, level)
        self.joint = None if training.weights else JointObjective(network, footage, training)
        if training.weights:
            network.requires_grad_(False)
            self.learning_rate = HEAD_RATE
            if stored := load_head(training.weights, HEAD_NAME):
                self.heads[HEAD_NAME] = GraphHeads.of(network.channels, stored)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.network.train(mode and self.joint is not None)
        return self

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        pyramid, heads = self.network.pyramid(batch.images), self.heads[HEAD_NAME]
        rows = [(batch.image == image).nonzero()[:, 0] for image in range(len(batch.images))]
        boxes, opposite = [batch.xyxy[own] for own in rows], [image ^ 1 for image in range(len(rows))]
        logits = heads.key_logits(pyramid, [level[opposite] for level in pyramid], boxes)
        fields, same = heads.fields(pyramid), counterparts(batch)
        # Cosines that differ in the third place matter here, so they are not left to half precision.
        with torch.autocast(batch.images.device.type, enabled=False):
            nodes = torch.cat(list(map(node_features, fields, boxes)))
            # Other scenes' targets are negatives too, so that unrelated views do not look alike.
            rivals = (batch.image[:, None] == batch.image ^ 1) | (batch.identity[:, None] != batch.identity)
            pairs = [
                _edge_loss(fields[k : k + 2], rows[k : k + 2], batch, same) for k in range(0, len(rows), 2)
            ]
            parts = {
                "key": key_loss(torch.cat(logits), key_labels(batch)),
                "node": triplet_loss((nodes @ nodes.T).masked_fill(~rivals, -1), same),
                "edge": torch.stack(pairs).mean(),
            }
        total = parts["key"] + parts["node"] + parts["edge"]
        joint = self.joint.losses(pyramid[0], batch) if self.joint else {"loss": 0}
        return {**joint, **parts, "loss": total + joint["loss"]}

    def score(self, batch: Batch) -> float:
        """The share of shared targets whose nearest node in the other view is theirs."""
        fields = self.heads[HEAD_NAME].fields(self.network.pyramid(batch.images))
        nodes = torch.cat(
            [node_features(field, batch.xyxy[batch.image == k]) for k, field in enumerate(fields)]
        )
        same = counterparts(batch)
        if not same.any():
            return 0.0
        cosines = (nodes @ nodes.T).masked_fill(batch.image[:, None] != batch.image ^ 1, -2)
        return float(same.gather(1, cosines.argmax(dim=1, keepdim=True)).sum() / same.any(dim=1).sum())


def _edge_loss(fields: list[Field], rows: list[Tensor], batch: Batch, same: Tensor) -> Tensor:
    """Of one image pair. Shared targets are kept first, in one order, so that both graphs keep the same."""
    rank = batch.identity - same.any(dim=1) * (1 << 40)
    a, b = (own[rank[own].argsort()[:MAX_NODES]] for own in rows)
    first, second = (
        edge_features(f, batch.xyxy[own]).flatten(0, 1) for f, own in zip(fields, (a, b), strict=True)
    )
    nodes = same[a][:, b].contiguous()
    return triplet_loss(first @ second.T, torch.kron(nodes, nodes))
