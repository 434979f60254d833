"""A short run of one view's frames: all the pixels that are held at a time."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from mvtrack.observe.camera_motion import IDENTITY, camera_motion, is_blank, rescale_motion
from mvtrack.observe.plan import Plan
from mvtrack.resizing import fit, resize, size_of
from mvtrack.sources import Frame, Size

CHUNK = 30  # frames; it has many divisors, so keyframes can be spread evenly
THUMBNAIL = 320  # pixels along the long side, roughly, on which motion is measured
CHANGE = 16  # grey levels from which a pixel has changed


class Chunk:
    """Successive frames, at the view's own size or the working size, and the camera's motion between them.

    Frames are given by their index here, and numbered by count, so that a stream may drop some.
    Unless it is the view's first, a chunk starts with the last frame of the one before. Making one is the
    part of observing that needs no detector, and may be done on any thread.
    """

    def __init__(
        self,
        plan: Plan,
        frames: Sequence[Frame],
        first: int | None = None,
        reread: Callable[[int], np.ndarray] | None = None,
    ) -> None:
        """`first` is the number of `frames[0]` if an earlier chunk ended with it; else the view starts here.

        `reread` gives a frame at the view's own size by its number, where `frames` are smaller.
        """
        self.plan, self.frames, self.reread = plan, frames, reread
        self.first, self.last = plan.first if first is None else first, len(frames) - 1
        self.new = range(first is not None, len(frames))  # the indices that no earlier chunk has had
        self.images = [_at_size(frame.image, plan.working_size) for frame in frames]
        small = _thumbnail_size(plan.working_size)
        self.thumbnails = [_at_size(image, small) for image in self.images]
        self.shrink = np.divide(small, plan.working_size)  # from an image to its thumbnail
        greys = [cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY) for thumbnail in self.thumbnails]
        self.blank = np.array([is_blank(grey) for grey in greys])
        self.camera_motion = rescale_motion(camera_motion(greys), 1 / self.shrink)

    def followed_by(self, frames: Sequence[Frame]) -> Self:
        """The view's next chunk."""
        return type(self)(self.plan, [self.frames[-1], *frames], self.first + self.last, self.reread)

    def original(self, index: int) -> np.ndarray:
        """A frame at the view's own size. Ask for each at most once, and in order."""
        image = self.frames[index].image
        return self.reread(self.first + index) if self.reread and size_of(image) != self.plan.size else image

    @cached_property
    def changes(self) -> np.ndarray:
        """(F, height, width) masks of where each thumbnail differs from the last, camera motion aside."""
        masks = np.zeros((len(self.images), *self.thumbnails[0].shape[:2]), np.uint8)
        for index, affine in enumerate(rescale_motion(self.camera_motion, self.shrink)[1:], 1):
            before, after = self.thumbnails[index - 1 : index + 1]
            if np.isfinite(affine).all() and (affine != IDENTITY).any():
                size, border = size_of(after), cv2.BORDER_TRANSPARENT
                before = cv2.warpAffine(before, affine, size, after.copy(), borderMode=border)
            masks[index] = find_changes(before, after)
        return masks


def find_changes(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Ones where two thumbnails differ."""
    changed = cv2.cvtColor(cv2.absdiff(before, after), cv2.COLOR_RGB2GRAY) > CHANGE
    return cv2.erode(changed.view(np.uint8), np.ones((2, 2)))  # noise is finer than this


def _thumbnail_size(size: Size) -> Size:
    """One that halving reaches, if that is near enough: it costs far less than other scaling."""
    while max(size) >= 2 * THUMBNAIL:
        size = size[0] // 2 or 1, size[1] // 2 or 1
    return size if max(size) <= 1.25 * THUMBNAIL else fit(size, THUMBNAIL)


def _at_size(image: np.ndarray, size: Size) -> np.ndarray:
    return image if size_of(image) == size else resize(image, size)
