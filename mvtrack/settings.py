"""What a user can choose, with each default stated once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING

from mvtrack.classes import DROPPED, UNKNOWN, label_of
from mvtrack.errors import InputError, require_within
from mvtrack.limits import (
    FPS_RANGE,
    IMAGE_SIZE_RANGE,
    MAX_FRAME_NUMBER,
    MAX_FRAME_SIDE,
    MAX_OFFSET,
    MAX_OFFSET_SEARCH,
    MAX_TILES,
)

if TYPE_CHECKING:  # `--help` does not wait for numpy
    import numpy as np

DEFAULT_FPS = 30.0  # of views that carry no timestamps
ALL_VIEWS = ""  # in place of a view's name


@dataclass(frozen=True)
class Detecting:
    """How targets are found in pixels. `None` leaves a choice to the detector or the footage."""

    classes: tuple[str, ...] = ()  # none: all of a model's own, or the built-in six of a general model
    detector: str = "facebook/detr-resnet-50"  # a hub name, a folder, or a YOLO .onnx file
    detections: Path | None = None  # a folder of MOT files to use instead of a detector
    min_score: float | None = None  # the score from which a detection is strong
    image_size: int | None = None  # the long side that the detector sees, in pixels
    tiles: int | None = None  # tiles along the long side; 1 is the whole frame alone
    detect_every: int | None = None  # frames

    def __post_init__(self) -> None:
        object.__setattr__(self, "detector", str(self.detector))
        names = self.classes.split(",") if isinstance(self.classes, str) else self.classes or ()
        object.__setattr__(self, "classes", tuple(filter(None, map(str.strip, names))))
        if self.min_score is not None and not isfinite(self.min_score):
            raise InputError(f"--min-score {self.min_score}: give a score such as 0.5")
        require_within("--image-size", self.image_size, *IMAGE_SIZE_RANGE)
        require_within("--tiles", self.tiles, 1, MAX_TILES)
        require_within("--detect-every", self.detect_every, 1, MAX_FRAME_NUMBER)

    def keeps(self, label: np.ndarray) -> np.ndarray:
        """Which boxes are of a wanted class. A box of no known class may be of any."""
        if not self.classes:
            return label != DROPPED
        return (label[:, None] == [UNKNOWN, *map(label_of, self.classes)]).any(axis=1)


@dataclass(frozen=True)
class Linking:
    """How boxes become identities, and what every step shares: the clip, the weights and the device."""

    tracker: str = "motion"
    associator: str = "geometry"
    weights: Path | None = None  # a joint network, with or without graph heads
    fps: float | Mapping[str, float] | None = None  # for all views or by view, instead of their timestamps
    offsets: Mapping[str, float] = field(default_factory=dict)  # seconds by which a view started late
    max_offset: float = 5.0  # seconds searched on either side of `offsets`
    frames: tuple[int, int] | None = None  # the first view's frames, from 1, both ends included
    fill: bool = True
    device: str = "auto"
    read_as: tuple[str, ...] = ()  # how to read ambiguous MOT files, as in `--read-as`
    rig: Path | None = None  # saved or surveyed cameras: a rig.json, or the output folder that holds one
    points: tuple[Path, ...] = ()  # `<view>.csv` files of pixels and their places, or folders of them
    size: tuple[int, int] | Mapping[str, tuple[int, int]] | None = None  # of frames, where there is no video
    zones: Path | None = None  # GeoJSON areas and lines
    embedder: Path | None = None  # a re-identification model, as ONNX

    def __post_init__(self) -> None:
        for name in ("weights", "rig", "zones", "embedder"):
            object.__setattr__(self, name, (path := getattr(self, name)) and Path(path))
        points = [self.points] if isinstance(self.points, str | Path) else self.points
        object.__setattr__(self, "points", tuple(map(Path, points)))
        for side in (side for size in self.sizes.values() for side in size):
            require_within("--size", side, 1, MAX_FRAME_SIDE)
        for rate in self.rates.values():
            require_within("--fps", rate, *FPS_RANGE)
        for offset in self.offsets.values():
            require_within("--offset", offset, -MAX_OFFSET, MAX_OFFSET)
        require_within("--max-offset", self.max_offset, 0, MAX_OFFSET_SEARCH)
        check_frames(self.frames)
        check_device(self.device)

    @property
    def rates(self) -> Mapping[str, float]:
        """`fps` by view."""
        if self.fps is None:
            return {}
        return self.fps if isinstance(self.fps, Mapping) else {ALL_VIEWS: self.fps}

    def fps_of(self, view: str) -> float | None:
        return self.rates.get(view, self.rates.get(ALL_VIEWS))

    @property
    def sizes(self) -> Mapping[str, tuple[int, int]]:
        """`size` by view."""
        if self.size is None:
            return {}
        return self.size if isinstance(self.size, Mapping) else {ALL_VIEWS: self.size}

    def size_of(self, view: str) -> tuple[int, int] | None:
        return self.sizes.get(view, self.sizes.get(ALL_VIEWS))


def check_device(device: str) -> None:
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"--device {device}: choose from auto, cpu, cuda")


def check_frames(frames: tuple[int, int] | None) -> None:
    if frames is not None and not 1 <= frames[0] <= frames[1]:
        raise InputError("--frames {}:{}: count from 1, and give the earlier frame first".format(*frames))
