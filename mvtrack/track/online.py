"""What a single-view tracker is given of each frame, and the loop that takes one over a clip."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.classes import kind
from mvtrack.tables import Observation
from mvtrack.track import kalman


class FrameBoxes(NamedTuple):
    number: int
    seconds: float
    examined: bool
    camera_motion: np.ndarray | None  # (2, 3) from the frame before; NaN at a cut; None without pixels
    xyxy: np.ndarray
    measured: np.ndarray  # see `kalman.measure`
    kinds: np.ndarray
    weak: np.ndarray
    descriptor: np.ndarray


class OnlineTracker(Protocol):
    def update(self, frame: FrameBoxes) -> np.ndarray:
        """Each box's tracklet or NO_ID. A tracklet has the number of its first box, counted from 0."""


def split_frames(view: Observation) -> Iterator[FrameBoxes]:
    """Every frame of the view, those without boxes too."""
    boxes, numbers = view.boxes, range(view.first, view.first + len(view.times) + 1)
    measured, kinds, weak = kalman.measure(boxes.xyxy), kind(boxes.label), boxes.score < view.strong
    bounds = boxes.frame.searchsorted(numbers).tolist()
    for index, (seconds, examined) in enumerate(
        zip(view.times.tolist(), view.examined.tolist(), strict=True)
    ):
        rows = slice(bounds[index], bounds[index + 1])
        motion = None if view.camera_motion is None else view.camera_motion[index]
        columns = boxes.xyxy[rows], measured[rows], kinds[rows], weak[rows], boxes.descriptor[rows]
        yield FrameBoxes(numbers[index], seconds, examined, motion, *columns)


def track_clip(tracker: OnlineTracker, view: Observation) -> np.ndarray:
    return np.concatenate([np.full(0, NO_ID), *map(tracker.update, split_frames(view))])
