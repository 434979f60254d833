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
from mvtrack.track.index import TrackIndex

JPEG_QUALITY = 95
BACKGROUND_FRAMES = 15
FLEETING = 0.01  # of the longest track: a shorter one is too likely a tracker's mistake to be favoured
HELD_OUT = 20  # without a validation scene, one moment in so many is set aside
MAX_HELD_OUT = 60  # moments

Moment = list[tuple[int, int]]  # the clip and frame of each view that has labels at one time


@dataclass(frozen=True)
class Clip:
    """One labelled view. Ids count from 0 over all scenes, and `score` is visibility."""

    scene: int
    view: View
    boxes: Boxes

    def key(self) -> str:
        """Changes whenever the footage or its labels do."""
        columns = (column.tobytes() for column in vars(self.boxes).values())
        return fingerprint(self.scene, *self.view.footage.files, *columns)


def moments_of(clips: Sequence[Clip]) -> list[Moment]:
    """A frame without a box is left out, since it may just not have been labelled."""
    moments = defaultdict(list)
    for index, clip in enumerate(clips):
        for frame, _ in clip.boxes.by_frame():
            moments[clip.scene, frame].append((index, frame))
    return [moments[key] for key in sorted(moments)]


def split(moments: list[Moment], checks: list[Moment]) -> tuple[list[Moment], list[Moment]]:
    """The moments to train on, and those to validate on: of `checks`, or else set aside from the rest."""
    if checks:
        return moments, checks[:: math.ceil(len(checks) / MAX_HELD_OUT)]
    every = max(HELD_OUT, math.ceil(len(moments) / MAX_HELD_OUT))
    rest = [moment for index, moment in enumerate(moments, 1) if index % every]
    return rest, moments[every - 1 :: every] or moments


def frames_by_identity(boxes: Boxes, among: Sequence[int]) -> list[np.ndarray]:
    boxes = boxes[np.isin(boxes.frame, among)]
    runs = TrackIndex.of(boxes)
    each = np.split(boxes.frame[runs.rows], runs.start[1:])
    least = FLEETING * max(map(len, each))
    return [frames for frames in each if len(frames) >= least]


class Footage:
    """Some moments of the clips, as JPEGs at the network's size in a nameless file in `folder`."""

    def __init__(
        self,
        clips: Sequence[Clip],
        moments: Sequence[Moment],
        design: Design,
        folder: Path,
        progress: Progress,
    ) -> None:
        self.clips, self.moments, self.design = clips, moments, design
        self.sizes = [design.fit(clip.view.size) for clip in clips]
        self.canvas = padded(max(w for w, _ in self.sizes)), padded(max(h for _, h in self.sizes))
        self.places: dict[tuple[int, int], slice] = {}
        self.damaged: set[tuple[int, int]] = set()  # decoded as black, so their labels show nothing
        self.backgrounds: dict[int, np.ndarray] = {}
        self.frames = defaultdict(list)
        for index, frame in sorted(image for moment in moments for image in moment):
            self.frames[index].append(frame)
        self.sightings = {
            index: frames_by_identity(clips[index].boxes, f) for index, f in self.frames.items()
        }
        total = sum(map(len, moments))
        with tempfile.TemporaryFile(dir=folder) as file:
            for index, wanted in self.frames.items():
                for frame, image in clips[index].view.read(wanted, self.sizes[index]):
                    start = file.tell()
                    file.write(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].data)
                    self.places[index, frame] = slice(start, file.tell())
                    if not image.any():
                        self.damaged.add((index, frame))
                    progress("decoding", len(self.places), total)
            file.flush()
            self.store = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def image(self, clip: int, frame: int) -> np.ndarray:
        return np.asarray(
            cv2.imdecode(np.frombuffer(self.store[self.places[clip, frame]], np.uint8), cv2.IMREAD_COLOR)
        )

    def boxes(self, clip: int, frame: int) -> Boxes:
        """In the pixels of `image`."""
        view, boxes = self.clips[clip].view, self.clips[clip].boxes
        boxes = boxes[slice(0) if (clip, frame) in self.damaged else boxes.rows(frame)]
        return replace(boxes, xyxy=boxes.xyxy * np.tile(np.divide(self.sizes[clip], view.size), 2))

    def any_frame(self, clip: int, random: np.random.Generator) -> int:
        """A frame of an identity drawn evenly, so that those who are seldom seen come up more often."""
        sightings = self.sightings[clip]
        return int(random.choice(sightings[random.integers(len(sightings))]))

    def background(self, clip: int) -> np.ndarray:
        if clip not in self.backgrounds:
            frames = self.frames[clip][:: math.ceil(len(self.frames[clip]) / BACKGROUND_FRAMES)]
            self.backgrounds[clip] = np.median([self.image(clip, f) for f in frames], axis=0).astype(np.uint8)
        return self.backgrounds[clip]
