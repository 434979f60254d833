"""What a user can choose about training, with each default stated once."""

import math
from dataclasses import dataclass
from pathlib import Path

from mvtrack.errors import InputError, require_within
from mvtrack.limits import IMAGE_SIZE_RANGE
from mvtrack.nets.design import LIGHT
from mvtrack.settings import check_device

MAX_BATCH = 1024
MAX_SEED = 2**64 - 1  # torch's
MODELS = {
    "crossmot": "mvtrack.train.scenes.objective:JointObjective",
    "graph": "mvtrack.train.scenes.graph:GraphObjective",
}


@dataclass(frozen=True)
class Training:
    model: str = "crossmot"
    backbone: str = LIGHT
    pretrained: bool = True  # whether the backbone starts from timm's ImageNet weights
    weights: Path | None = None  # a network to start from instead
    image_size: int | None = None  # the long side, in pixels; None chooses it from the labels
    frames: tuple[int, int] | None = None
    read_as: tuple[str, ...] = ()  # how to read ambiguous label files
    epochs: int = 30
    steps: int | None = None  # replaces `epochs`
    minutes: float | None = None  # replaces `epochs`
    batch: int = 8  # images a step in each process; they come in pairs
    size_weights: bool = True  # MVTL-UAV's module 1
    attention: bool = True  # module 2
    coupling: bool = True  # module 3
    seed: int = 0
    device: str = "auto"
    upright: bool = False  # whether the crops of an image set keep their top up

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"there is no model '{self.model}': choose from {', '.join(MODELS)}")
        if self.batch < 2 or self.batch % 2:
            raise InputError(f"--batch {self.batch}: images come in pairs, so give an even number from 2")
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise InputError(f"--minutes {self.minutes}: give a number above 0")
        require_within("--batch", self.batch, 2, MAX_BATCH)
        require_within("--image-size", self.image_size, *IMAGE_SIZE_RANGE)
        require_within("--seed", self.seed, 0, MAX_SEED)
        check_device(self.device)
