"""What a user can choose, with each default stated once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mvtrack.classes import CLASSES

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


@dataclass(frozen=True)
class Linking:
    """How boxes become identities, and what every step shares: the clip, the weights and the device."""

    tracker: str = "motion"
    associator: str = "geometry"
    weights: Path | None = None  # a joint network, with or without graph heads
    fps: float | Mapping[str, float] | None = None  # for all views, or by view; overrides timestamps
    offsets: Mapping[str, float] = field(default_factory=dict)  # seconds by which a view started late
    max_offset: float = 5.0  # seconds searched on either side of `offsets`
    frames: tuple[int, int] | None = None  # the first view's frames, from 1, both ends included
    fill: bool = True
    device: str = "auto"

    def fps_of(self, view: str) -> float | None:
        return self.fps.get(view) if isinstance(self.fps, Mapping) else self.fps
