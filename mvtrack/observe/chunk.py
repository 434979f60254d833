"""A short run of one view's frames: all the pixels that are held at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import cv2
import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.io.video.images import resize
from mvtrack.io.video.view import Size, View, fit, size_of
from mvtrack.observe.camera_motion import IDENTITY, camera_motion, is_blank, rescaled

STRETCH = 24  # frames; it has many divisors, so keyframes can be spread evenly
THUMBNAIL = 320  # pixels along the long side, on which motion is measured
CHANGE = 16  # grey levels from which a pixel has changed


@dataclass
class Stretch:
    """Frames are given by their index here. Index 0 is also the last of the stretch before."""

    first: int  # the view's number for index 0
    images: list[np.ndarray]
    thumbnails: list[np.ndarray]
    found: dict[int, Boxes] = field(default_factory=dict)  # on the frames examined, in the images' pixels
    settled: set[tuple[int, int]] = field(default_factory=set)  # gaps between them that have been judged

    def __post_init__(self) -> None:
        greys = [cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY) for thumbnail in self.thumbnails]
        self.last = len(self.images) - 1
        self.blank = np.array([is_blank(grey) for grey in greys])
        self.shrink = np.divide(size_of(greys[0]), size_of(self.images[0]))  # image to thumbnail
        self.camera = rescaled(camera_motion(greys), 1 / self.shrink)

    @cached_property
    def changes(self) -> np.ndarray:
        """(F, height, width) masks of where each thumbnail differs from the last, camera motion aside."""
        masks = np.zeros((len(self.images), *self.thumbnails[0].shape[:2]), np.uint8)
        for index, affine in enumerate(rescaled(self.camera, self.shrink)[1:], 1):
            before, after = self.thumbnails[index - 1 : index + 1]
            if np.isfinite(affine).all() and (affine != IDENTITY).any():
                size, border = size_of(after), cv2.BORDER_TRANSPARENT
                before = cv2.warpAffine(before, affine, size, after.copy(), borderMode=border)
            changed = cv2.cvtColor(cv2.absdiff(before, after), cv2.COLOR_RGB2GRAY) > CHANGE
            masks[index] = cv2.erode(changed.view(np.uint8), np.ones((2, 2)))  # noise is finer than this
        return masks


def stretches(view: View, starts: range, last: int, size: Size) -> Iterator[Stretch]:
    """A stretch from each of `starts`, up to the frame `last`, decoded at `size`."""
    if not starts:
        return
    small = fit(size, min(THUMBNAIL, max(size)))
    frames = ((image, resize(image, small)) for _, image in view.read(range(starts[0], last + 1), size))
    held = [next(frames)]
    for start in starts:
        held = [held[-1], *islice(frames, STRETCH)]
        yield Stretch(start, [image for image, _ in held], [thumbnail for _, thumbnail in held])
