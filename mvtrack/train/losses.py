"""The losses of MVTL-UAV, and those that it takes from CenterNet and CrossMOT. Lengths are in cells."""

import math

import torch
from torch import Tensor
from torch.nn import functional

SMALL_AREA = 1024.0  # the paper's eta
PEAK_OVERLAP = 0.7  # the IoU that sets a peak's radius
REACH = 24  # of a peak, at most. Asking for the widest one's would make the CPU wait for the GPU
TOTAL_WEIGHT = 0.5  # the paper's lambda total


def mean(values: Tensor) -> Tensor:
    """0 for no values, as a batch may have no target."""
    return values.sum() / max(values.numel(), 1)


def peak_radius(sizes: Tensor) -> Tensor:
    """CenterNet's radius, in whole cells, for boxes of these widths and heights."""
    linear = PEAK_OVERLAP * sizes.sum(dim=1)
    return ((linear**2 + 4 * PEAK_OVERLAP * (1 - PEAK_OVERLAP) * sizes.prod(dim=1)).sqrt() - linear).floor()


def heatmap(shape: torch.Size, image: Tensor, label: Tensor, cells: Tensor, sizes: Tensor) -> Tensor:
    """CenterNet's target (B, classes, H, W): the highest of Gaussians that are 1 at the centres."""
    _, classes, height, width = shape
    radius = peak_radius(sizes)[:, None, None]
    around = torch.arange(-REACH, REACH + 1, device=cells.device)
    down, across = around[:, None], around[None]
    values = torch.exp(-(down**2 + across**2) / (2 * ((2 * radius + 1) / 6) ** 2))
    values = values * (torch.maximum(down.abs(), across.abs()) <= radius)
    # A clamped place already holds a higher value of the same Gaussian.
    rows = (cells[:, 1, None, None] + down).clamp(0, height - 1)
    columns = (cells[:, 0, None, None] + across).clamp(0, width - 1)
    places = ((image * classes + label)[:, None, None] * height + rows) * width + columns
    return (
        values.new_zeros(shape.numel())
        .scatter_reduce(0, places.flatten(), values.flatten(), "amax")
        .view(shape)
    )


def focal_loss(logits: Tensor, target: Tensor, labelled: Tensor | bool = True) -> Tensor:
    """CenterNet's heatmap loss, with powers 2 and 4, for each centre. Only `labelled` cells can be false."""
    centre, heat = target == 1, logits.sigmoid()
    hit = (1 - heat) ** 2 * functional.logsigmoid(logits)
    miss = (1 - target) ** 4 * heat**2 * functional.logsigmoid(-logits)
    return -torch.where(centre, hit, miss * labelled).sum() / centre.sum().clamp(min=1)


def size_weights(sizes: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 7 and 9: the offset matters more for a large target, and the size for a small one.

    Areas are in cells. In pixels, the size loss would vanish for most people.
    """
    excess = sizes.prod(dim=1) / SMALL_AREA - 1
    return excess.sigmoid(), (-excess).sigmoid()


def weighted_l1(predicted: Tensor, true: Tensor, weights: Tensor) -> Tensor:
    """Eq. 8 and 10; with weights of 1, Eq. 2 and 3. As in CrossMOT, the mean is over coordinates too."""
    return mean(weights[:, None] * (predicted - true).abs())


def embedding_scale(identities: int) -> float:
    """CrossMOT's length for an embedding. Its formula gives 0 for two identities, so three is the least."""
    return math.sqrt(2) * math.log(max(identities, 3) - 1)


def self_attention(features: Tensor, image: Tensor) -> Tensor:
    """Eq. 13 and 14, among the targets of each image, on the cross-view embedding and in training only."""
    logits = features @ features.T / math.sqrt(features.shape[1])
    return logits.masked_fill(image[:, None] != image, -math.inf).softmax(dim=1) @ features + features


def identity_loss(logits: Tensor, identity: Tensor, rivals: Tensor | None = None) -> Tensor:
    """Eq. 15 to 18. With `rivals`, a mask of the identities in each sample's own view, Eq. 20."""
    if rivals is not None:
        logits = logits.masked_fill(~rivals, -math.inf)
    return mean(functional.cross_entropy(logits.float(), identity, reduction="none"))


def coupled_total(detection: Tensor, single: Tensor, cross: Tensor, w: Tensor) -> Tensor:
    """Eq. 19, with exp(w2 - w3) for w2 / w3, which has no minimum."""
    weighted = torch.stack([detection, single, cross]) * torch.exp(-w)
    return TOTAL_WEIGHT * (weighted.sum() + w.sum() + torch.exp(w[1] - w[2]))


def crossmot_total(detection: Tensor, single: Tensor, cross: Tensor, w: Tensor) -> Tensor:
    """CrossMOT's total, in which both identity losses share a weight."""
    return TOTAL_WEIGHT * (detection * torch.exp(-w[0]) + (single + cross) * torch.exp(-w[1]) + w[0] + w[1])
