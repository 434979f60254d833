"""Where a training run stands, kept beside its output so that a killed run can go on."""

import io
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from mvtrack.nets.weights import write_whole

FILE = "state.pt"


@dataclass
class Checkpoint:
    key: str  # of the settings and inputs; a checkpoint serves no others
    step: int = 0
    seconds: float = 0.0
    curves: dict[str, dict[int, float]] = field(default_factory=dict)  # by name, then by step
    best_step: int = 0
    best_score: float = float("-inf")
    best: dict[str, Tensor] = field(default_factory=dict)  # the objective's weights at that step
    parts: list[dict[str, Any]] = field(default_factory=list)  # of the objective, optimizer and scaler

    @classmethod
    def resume(cls, folder: Path, key: str) -> Self:
        if (path := folder / FILE).exists():
            with suppress(Exception):  # unpickling a damaged file can raise anything
                stored = cls(**torch.load(path, map_location="cpu", weights_only=True))
                if stored.key == key:
                    return stored
            logging.getLogger(__name__).warning(
                f"{path} is from other settings or inputs, or is damaged: starting afresh"
            )
        return cls(key)

    def record(self, name: str, value: float) -> None:
        self.curves.setdefault(name, {})[self.step] = value

    def save(self, folder: Path) -> None:
        torch.save(vars(self), content := io.BytesIO())
        write_whole(folder / FILE, content.getvalue())

    @staticmethod
    def forget(folder: Path) -> None:
        (folder / FILE).unlink(missing_ok=True)
