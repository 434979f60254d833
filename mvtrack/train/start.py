"""The network that training starts from, fitted to the labels' classes and sizes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvtrack.boxes import areas
from mvtrack.classes import CLASS_NAMES
from mvtrack.nets import weights
from mvtrack.nets.design import COARSEST, DLA, PAPER_SIZE, Design, padded
from mvtrack.nets.joint import JointNet
from mvtrack.nets.light import LightTrunk
from mvtrack.train.data import Clip
from mvtrack.train.settings import Training

SMALL_TARGET = 40.0  # pixels: the root of the area that all but the smallest targets keep
SMALLEST = 0.05
PAPER_EMBEDDING = 512


def input_size(clips: Sequence[Clip], long_side: int | None) -> tuple[int, int]:
    """By default the least size at which small targets stay plain, up to the frames' own and the paper's."""
    own = max(max(clip.view.size) for clip in clips)
    if long_side is None:
        shares = np.concatenate([np.sqrt(areas(clip.boxes.xyxy)) / max(clip.view.size) for clip in clips])
        long_side = padded(min(SMALL_TARGET / np.quantile(shares, SMALLEST), own, PAPER_SIZE[0]))
    short = max(min(clip.view.size) for clip in clips) * long_side / own
    return long_side, min(max(round(short / COARSEST), 1) * COARSEST, long_side)


def starting_network(clips: Sequence[Clip], training: Training) -> JointNet:
    labels = np.unique(np.concatenate([clip.boxes.label for clip in clips]))
    classes, size = tuple(CLASS_NAMES[label] for label in labels), input_size(clips, training.image_size)
    if training.weights:
        start = weights.load(training.weights)
        network = adapted(start, classes, size if training.image_size else start.design.size)
    else:
        design = Design(training.backbone, classes, size)
        if training.backbone == DLA:
            design = replace(
                design, size=size if training.image_size else PAPER_SIZE, embedding=PAPER_EMBEDDING
            )
        network = JointNet(design, training.pretrained)
    if isinstance(network.trunk, LightTrunk) and (training.pretrained or training.weights):
        network.trunk.freeze_stem()
    return network


def adapted(start: JointNet, classes: tuple[str, ...], size: tuple[int, int]) -> JointNet:
    """`start` with any new classes added to its heatmap."""
    known = start.design.classes
    network = JointNet(replace(start.design, classes=tuple(dict.fromkeys(known + classes)), size=size))
    state, fresh = start.state_dict(), network.state_dict()
    for key in ("hm.2.weight", "hm.2.bias"):
        fresh[key][: len(known)] = state[key]
        state[key] = fresh[key]
    network.load_state_dict(state)
    return network
