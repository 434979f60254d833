"""The camera's own motion, from the pixels."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

IDENTITY = np.eye(2, 3)
CUT = np.full((2, 3), np.nan)

# Lengths are in pixels of the small grey images that are given.
CORNERS = 120
MIN_CORNERS = 10
PATCH = 3  # on each side of a corner
LEVELS = 3  # of the pyramid: enough for a sixth of the image a frame
SHAKE = 0.8  # pixels that a camera at rest may move, as in the wind, and still be at rest
CRAWL = 0.1  # pixels a frame under which a moving camera has come to rest
MISMATCH = 20  # mean grey levels from which a corner was not found again
TOLERANCE = 1.0  # pixels by which a corner may miss the camera's motion
QUORUM = 0.3  # the share of corners that must agree on standing still, or on a motion
SPREAD = 0.2  # the share of the image that they must span: more than a watermark or a passer-by does
ALIKE = 0.6  # the correlation under which two images that no motion explains are a cut
BLANK = 8  # grey levels from darkest to lightest under which an image shows nothing


def is_blank(grey: np.ndarray) -> bool:
    return bool(np.ptp(grey) < BLANK)


def camera_motion(greys: Sequence[np.ndarray]) -> np.ndarray:
    """(F, 2, 3) affine maps from each image's predecessor to it: exactly IDENTITY at rest, and NaN at a cut.

    At rest, images are compared with the first one at rest, so that a slow drift adds up until it shows.
    Blank images are passed over.
    """
    maps = np.tile(IDENTITY, (len(greys), 1, 1))
    shown = [index for index, grey in enumerate(greys) if not is_blank(grey)]
    rest = Corners(greys[shown[0]]) if shown else None
    for before, after in pairwise(shown):
        motion = None
        if rest is not None:  # with no pyramid, whose coarse levels follow passers-by
            motion = (
                IDENTITY if rest.stand_in(greys[after]) else rest.motion_to(greys[after], SHAKE, levels=0)
            )
            if motion is IDENTITY:
                continue
        if motion is None:
            corners = Corners(greys[before])
            motion = corners.motion_to(greys[after], CRAWL if rest is None else SHAKE, LEVELS)
            if motion is None:
                motion = CUT if corners.differs_from(greys[after]) else IDENTITY
        maps[after] = motion
        rest = Corners(greys[after]) if motion is IDENTITY or motion is CUT else None
    return maps


class Corners:
    """An image's corners, kept apart so that they vote by area and not by contrast."""

    def __init__(self, grey: np.ndarray) -> None:
        found = cv2.goodFeaturesToTrack(grey, CORNERS, 0.002, 0.6 * np.sqrt(grey.size / CORNERS), blockSize=5)
        self.grey, self.points = grey, np.zeros((0, 2), np.float32) if found is None else found.reshape(-1, 2)

    def stand_in(self, after: np.ndarray) -> bool:
        """Whether the corners plainly have not moved, which is far quicker to see than where they went."""
        if len(self.points) < MIN_CORNERS or min(after.shape) <= 2 * PATCH + 2:
            return False
        places, patches, limits = self._patches
        changes = np.square(after.take(places) - patches).sum(axis=1)
        return self._speak_for_all(self.points[changes < limits])

    @cached_property
    def _patches(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pixels around each corner, their values, and the least that half a SHAKE would change them."""
        height, width = self.grey.shape
        x, y = self.points.astype(int).clip(PATCH + 1, [width - PATCH - 2, height - PATCH - 2]).T[..., None]
        down, across = np.mgrid[-PATCH : PATCH + 1, -PATCH : PATCH + 1].reshape(2, -1)
        places = (y + down) * width + x + across
        patches = self.grey.take(places).astype(np.float32)
        steps = (1, width, width + 1, width - 1)
        changes = [np.square(self.grey.take(places + step) - patches).sum(axis=1) for step in steps]
        return places, patches, np.min(changes, axis=0) * (SHAKE / 2) ** 2

    def motion_to(self, after: np.ndarray, least: float, levels: int) -> np.ndarray | None:
        """IDENTITY itself for a motion under `least` pixels, and None if the corners agree on none."""
        if len(self.points) < MIN_CORNERS:
            return None
        moved, found, error = cv2.calcOpticalFlowPyrLK(
            self.grey, after, self.points, self.points.copy(), winSize=(16, 16), maxLevel=levels
        )
        found = ((found == 1) & (error < MISMATCH)).ravel()
        start, end = self.points[found], moved[found]
        if self._speak_for_all(start[np.hypot(*(end - start).T) < least]):
            return IDENTITY
        if not self._speak_for_all(start):
            return None
        affine, inliers = cv2.estimateAffine2D(start, end, ransacReprojThreshold=TOLERANCE)
        if affine is None or not self._speak_for_all(start := start[inliers.ravel() == 1]):
            return None
        shifts = np.hypot(*(start @ affine[:, :2].T + affine[:, 2] - start).T)
        return affine if np.median(shifts) >= least else IDENTITY

    def _speak_for_all(self, points: np.ndarray) -> bool:
        enough = len(points) >= max(QUORUM * len(self.points), MIN_CORNERS)
        return enough and cv2.contourArea(cv2.convexHull(points)) >= SPREAD * self.grey.size

    def differs_from(self, after: np.ndarray) -> bool:
        """Whether `after` shows another scene. In a bare one, nothing but the targets would be compared."""
        likeness = cv2.matchTemplate(self.grey, after, cv2.TM_CCOEFF_NORMED).item()
        return likeness < ALIKE and self._speak_for_all(self.points)


def rescale_motion(maps: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The same motions in an image that is (x, y) times as large."""
    return maps * (scale[:, None] / np.append(scale, 1))
