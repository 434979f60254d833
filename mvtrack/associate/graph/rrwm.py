"""Reweighted random walks for graph matching (Cho, Lee and Lee, ECCV 2010), on a batch of problems."""

import torch
from torch import Tensor

STEPS = 50
JUMP = 0.2  # the share of each step that goes to the nearest one-to-one matching
INFLATION = 30.0  # how sharply the jump favours the leading matches
SINKHORN_ROUNDS = 10  # each balances the rows, then the columns
SETTLED = 1e-5  # the total change in a step under which the walk has converged
CHECK_EVERY = 5  # steps; a check makes a GPU wait
TINY = 1e-30


@torch.inference_mode()
def rrwm(affinity: Tensor, real: Tensor | None = None) -> Tensor:
    """How strongly each node of one graph matches each node of another: (B, M, N), summing to 1.

    `affinity[b, i, j, p, q]` >= 0 says how well matching i with j agrees with matching p with q.
    Problems of unlike sizes are padded with zeros, and `real` (B, M, N) marks what is not padding.
    """
    batch, rows, columns = affinity.shape[:3]
    inside = affinity.new_ones(batch, rows, columns) if real is None else real.to(affinity.dtype)
    # Every node of the smaller graph can be matched, so its side is the one balanced first.
    tall = inside[:, :, :1].sum(1, keepdim=True) > inside[:, :1].sum(2, keepdim=True)
    transition = affinity.reshape(batch, rows * columns, -1).mT
    walk = _distribution(inside)
    for step in range(1, STEPS + 1):
        before = walk
        walk = _distribution((walk.view(batch, 1, -1) @ transition).view_as(inside))
        jump = torch.exp(INFLATION * (walk / walk.amax((1, 2), keepdim=True).clamp_min(TINY) - 1)) * inside
        walk = _distribution(torch.lerp(walk, _sinkhorn(jump, tall), JUMP))
        if step % CHECK_EVERY == 0 and (walk - before).abs().sum((1, 2)).max() < SETTLED:
            break
    return walk


def _distribution(weights: Tensor) -> Tensor:
    return weights / weights.sum((1, 2), keepdim=True).clamp_min(TINY)


def _sinkhorn(weights: Tensor, tall: Tensor) -> Tensor:
    """Balances rows and columns in turn; a `tall` problem starts with its columns and ends with its rows.

    The weights span only e^INFLATION, so plain division is safe, and is several times faster than logarithms.
    """

    def balanced(values: Tensor, axis: int) -> Tensor:
        return values / values.sum(axis, keepdim=True).clamp_min_(TINY)

    weights = torch.where(tall, balanced(weights, 1), weights)
    for _ in range(SINKHORN_ROUNDS - 1):
        weights = balanced(balanced(weights, 2), 1)
    weights = balanced(weights, 2)
    return torch.where(tall, weights, balanced(weights, 1))
