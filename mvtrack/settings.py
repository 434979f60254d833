"""What a user can choose, with each default stated once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mvtrack.classes import CLASSES
from mvtrack.errors import InputError
from mvtrack.limits import MAX_FPS, MAX_OFFSET, MAX_OFFSET_SEARCH, MIN_FPS

DEFAULT_FPS = 30.0  # of views that carry no timestamps


@dataclass(frozen=True)
class Detecting:
    """How targets are found in pixels. `None` leaves a choice to the detector or the footage."""

    classes: tuple[str, ...] = tuple(CLASSES)
    detector: str = "facebook/detr-resnet-50"  # a hub name, a folder, or a YOLO .onnx file
    detections: Path | None = None  # a folder of MOT files to use instead of a detector
    min_score: float | None = None  # the score from which a detection is strong
    image_size: int | None = None  # the long side that the detector sees, in pixels
    tiles: int | None = None  # tiles along the long side; 1 is the whole frame alone
    detect_every: int | None = None  # frames

    def __post_init__(self) -> None:
        for name in self.classes or ("",):
            _require(name in CLASSES, f"--classes: '{name}' is not one of {', '.join(CLASSES)}")


@dataclass(frozen=True)
class Linking:
    """How boxes become identities, and what every step shares: the clip, the weights and the device."""

    tracker: str = "motion"
    associator: str = "geometry"
    weights: Path | None = None  # a joint network, with or without graph heads
    fps: Mapping[str, float] = field(
        default_factory=dict
    )  # by view, or under "" for all; overrides timestamps
    offsets: Mapping[str, float] = field(default_factory=dict)  # seconds by which a view started late
    max_offset: float = 5.0  # seconds searched on either side of `offsets`
    frames: tuple[int, int] | None = None  # the first view's frames, from 1, both ends included
    fill: bool = True
    device: str = "auto"
    read_as: tuple[str, ...] = ()  # how to read ambiguous MOT files, as in `--read-as`

    def __post_init__(self) -> None:
        for rate in self.fps.values():
            _require(MIN_FPS <= rate <= MAX_FPS, f"--fps {rate:g}: give from {MIN_FPS:g} to {MAX_FPS:g}")
        for offset in self.offsets.values():
            _require(abs(offset) <= MAX_OFFSET, f"--offset {offset:g}: the limit is {MAX_OFFSET:g} seconds")
        _require(
            0 <= self.max_offset <= MAX_OFFSET_SEARCH,
            f"--max-offset {self.max_offset:g}: give from 0 to {MAX_OFFSET_SEARCH:g}, and the rest as --offset",
        )
        _require(self.device in ("auto", "cpu", "cuda"), f"--device {self.device}: choose auto, cpu or cuda")

    def fps_of(self, view: str) -> float | None:
        return self.fps.get(view, self.fps.get(""))


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)
