"""Labelled footage, decoded once so that a training step can reach any moment at once."""

import math
import mmap
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.fingerprint import fingerprint
from mvtrack.io.video.view import View
from mvtrack.nets.design import Design, padded
from mvtrack.progress import Progress
from mvtrack.track_index import TrackIndex

JPEG_QUALITY = 95
BACKGROUND_FRAMES = 15
FLEETING = 0.01  # of the longest track: a shorter one is too likely a tracker's mistake to be favoured

Moment = list[tuple[int, int]]  # the view and frame of each view that has labels at one time


@dataclass(frozen=True)
class LabelledView:
    """Ids count from 0 over all scenes, and `score` is visibility."""

    scene: int
    source: View
    boxes: Boxes
    classes: tuple[str, ...] = ()  # the names of the own classes among its boxes

    def key(self) -> str:
        """Changes whenever the footage or its labels do."""
        columns = (column.tobytes() for column in vars(self.boxes).values())
        return fingerprint(self.scene, *self.source.files, *columns)


def moments_of(views: Sequence[LabelledView]) -> list[Moment]:
    """A frame without a box is left out, since it may just not have been labelled."""
    moments = defaultdict(list)
    for index, view in enumerate(views):
        for frame, _ in view.boxes.by_frame():
            moments[view.scene, frame].append((index, frame))
    return [moments[key] for key in sorted(moments)]


def frames_by_identity(boxes: Boxes, among: Sequence[int]) -> list[np.ndarray]:
    boxes = boxes[np.isin(boxes.frame, among)]
    tracks = TrackIndex.of(boxes)
    each = np.split(boxes.frame[tracks.rows], tracks.start[1:])
    least = FLEETING * max(map(len, each))
    return [frames for frames in each if len(frames) >= least]


class FrameStore:
    """Some moments of the views, as JPEGs at the network's size in a nameless file in `folder`."""

    def __init__(
        self,
        views: Sequence[LabelledView],
        moments: Sequence[Moment],
        design: Design,
        folder: Path,
        progress: Progress,
    ) -> None:
        self.views, self.moments, self.design = views, moments, design
        self.sizes = [design.fit(view.source.size) for view in views]
        self.canvas = padded(max(w for w, _ in self.sizes)), padded(max(h for _, h in self.sizes))
        self.places: dict[tuple[int, int], slice] = {}
        self.damaged: set[tuple[int, int]] = set()  # decoded as black, so their labels show nothing
        self.backgrounds: dict[int, np.ndarray] = {}
        self.frames = defaultdict(list)
        for index, frame in sorted(image for moment in moments for image in moment):
            self.frames[index].append(frame)
        self.sightings = {
            index: frames_by_identity(views[index].boxes, f) for index, f in self.frames.items()
        }
        total = sum(map(len, moments))
        with tempfile.TemporaryFile(dir=folder) as file:
            for index, wanted in self.frames.items():
                for frame, image in views[index].source.read(wanted, self.sizes[index]):
                    start = file.tell()
                    file.write(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].data)
                    self.places[index, frame] = slice(start, file.tell())
                    if not image.any():
                        self.damaged.add((index, frame))
                    progress("decoding", len(self.places), total)
            file.flush()
            self.jpegs = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def image(self, view: int, frame: int) -> np.ndarray:
        return np.asarray(
            cv2.imdecode(np.frombuffer(self.jpegs[self.places[view, frame]], np.uint8), cv2.IMREAD_COLOR)
        )

    def boxes(self, view: int, frame: int) -> Boxes:
        """In the pixels of `image`."""
        size, boxes = self.views[view].source.size, self.views[view].boxes
        boxes = boxes[slice(0) if (view, frame) in self.damaged else boxes.rows(frame)]
        return replace(boxes, xyxy=boxes.xyxy * np.tile(np.divide(self.sizes[view], size), 2))

    def any_frame(self, view: int, random: np.random.Generator) -> int:
        """A frame of an identity drawn evenly, so that those who are seldom seen come up more often."""
        sightings = self.sightings[view]
        return int(random.choice(sightings[random.integers(len(sightings))]))

    def background(self, view: int) -> np.ndarray:
        if view not in self.backgrounds:
            frames = self.frames[view][:: math.ceil(len(self.frames[view]) / BACKGROUND_FRAMES)]
            self.backgrounds[view] = np.median([self.image(view, f) for f in frames], axis=0).astype(np.uint8)
        return self.backgrounds[view]
