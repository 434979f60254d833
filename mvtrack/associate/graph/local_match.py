"""GTA-Net's local match (Eq. 12-14): the key objects of two frames, matched as graphs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mvtrack.associate.frame_pairs.explanation import (
    IMPOSSIBLE,
    FramePair,
    FrameTargets,
    best_matches,
    rule_out_kinds,
)
from mvtrack.associate.graph.encoders import EncodedFrame, Encoder
from mvtrack.associate.graph.rrwm import rrwm
from mvtrack.classes import kind
from mvtrack.nets.graph import edge_features

KEY_SCORE = 0.5
MIN_KEYS = 12  # the best so many are key objects whatever their scores
MAX_KEYS = 40  # the affinity has the fourth power of this in entries: 10 MB
BATCH = 16  # frame pairs solved at once


def affinity(first: Tensor, second: Tensor, nodes: Tensor) -> Tensor:
    """Eq. 14, as (M, N, M, N), from the edges (M, M, D) and (N, N, D) and the nodes' cosines (M, N)."""
    rows, columns = nodes.shape
    cosines = torch.einsum("ipd,jqd->ijpq", first, second).contiguous()
    # Two matches that share one end cannot both hold, and a match agrees with itself as its nodes do.
    cosines.diagonal(dim1=0, dim2=2).zero_()
    cosines.diagonal(dim1=1, dim2=3).zero_()
    cosines.view(rows * columns, -1).diagonal().copy_(nodes.flatten())
    return cosines.clamp_min_(0)


def key_objects(scores: Tensor, cosines: Tensor) -> Tensor:
    """The rows of a frame's graph (Eq. 12-13).

    Past the cap, those with a likeness in the other frame go first, so that both graphs keep the same ones.
    """
    count = min(max(int((scores > KEY_SCORE).sum()), MIN_KEYS), MAX_KEYS, len(scores))
    return ((scores > KEY_SCORE) * 2 + scores / 4 + cosines.amax(dim=1)).topk(count).indices


@torch.inference_mode()
def match_locally(encoder: Encoder, encoded: Sequence[tuple[EncodedFrame, EncodedFrame]]) -> list[FramePair]:
    """For pairs of frames, each of which holds a target."""
    return [pair for k in range(0, len(encoded), BATCH) for pair in _solve(encoder, encoded[k : k + BATCH])]


def _solve(encoder: Encoder, encoded: Sequence[tuple[EncodedFrame, EncodedFrame]]) -> list[FramePair]:
    cosines, keys, affinities = [], [], []
    for a, b in encoded:
        unlike = torch.from_numpy(np.outer(kind(a.boxes.label), kind(b.boxes.label)) < 0)
        nodes = (a.nodes @ b.nodes.T).masked_fill(unlike.to(encoder.device), -1)
        rows = key_objects(encoder.key_scores(a, b), nodes)
        columns = key_objects(encoder.key_scores(b, a), nodes.T)
        edges = edge_features(a.field, a.xyxy[rows]), edge_features(b.field, b.xyxy[columns])
        affinities.append(affinity(*edges, nodes[rows][:, columns]))
        cosines.append(nodes.cpu().numpy())
        keys.append((rows.cpu().numpy(), columns.cpu().numpy()))
    real = padded_stack([torch.ones_like(matrix[:, :, 0, 0]) for matrix in affinities])
    walks = rrwm(padded_stack(affinities), real).cpu().numpy()

    pairs = []
    for (a, b), cosine, (own, other), walk in zip(encoded, cosines, keys, walks, strict=True):
        i, j = best_matches(walk[: len(own), : len(other)])
        alike = encoder.slope * (cosine - encoder.even)
        alike = rule_out_kinds(alike, a.boxes, b.boxes).astype(np.float16)
        kept = alike[own[i], other[j]] > IMPOSSIBLE
        targets = FrameTargets(a.boxes.xyxy, a.frame_size), FrameTargets(b.boxes.xyxy, b.frame_size)
        pairs.append(FramePair(*targets, alike, (own[i[kept]], other[j[kept]])))
    return pairs


def padded_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Padded with zeros to one shape."""
    batch = tensors[0].new_zeros(len(tensors), *np.max([tensor.shape for tensor in tensors], axis=0))
    for slot, tensor in zip(batch, tensors, strict=True):
        slot[tuple(map(slice, tensor.shape))] = tensor
    return batch
