"""Choosing the frames on which the detector runs.

The gap between two keyframes is split until a tracker can follow each target across it, and nothing moves in
it that neither end has seen. Speeds are measured in the pixels, so a wrongly stated frame rate does no harm.
"""

from itertools import pairwise

import cv2
import numpy as np

from mvtrack.boxes import Boxes, sizes
from mvtrack.observe.chunk import Chunk
from mvtrack.observe.speed import top_speed

REACH = 0.8  # of its size, that the fastest target is to move between keyframes
LONGEST_GAP = 0.42  # seconds while any target is in view: ten frames at 24 or 25 a second
STRAY = 10  # thumbnail pixels of unexplained change that call for a keyframe
CLUTTER = 0.5  # and this share of what changes at the keyframes with no target there, such as leaves
AROUND = 0.5  # box widths around a box, within which its target explains a change
MARGIN = 9  # thumbnail pixels: the side of the square that a changed pixel explains


class Keyframes:
    """The frames of one chunk that have been examined, and the choice of the next."""

    def __init__(
        self, chunk: Chunk, found: dict[int, Boxes], strong: float, every: int | None, at_most: int | None
    ) -> None:
        self.chunk, self.strong = chunk, strong
        self.found = found  # by index, at the working size
        at_most = at_most or len(chunk.new)
        self.limit = len(found) + at_most
        # A regular choice that would exceed the limit gives way to one by need.
        self.every = every if every and len(chunk.new) <= every * at_most else None
        self.settled: set[tuple[int, int]] = set()  # gaps that have been judged
        self.speeds: dict[int, float] = {}  # by keyframe

    def wanted(self) -> list[int]:
        """The indices to examine next, given those `found` so far; none when the chunk is done."""
        missing = [index for index in self._due() if index not in self.found]
        if missing or self.every:
            return missing
        more: list[int] = []
        for a, b in sorted(pairwise(sorted(self.found)), key=lambda gap: gap[0] - gap[1]):
            if b - a > 1 and (a, b) not in self.settled and len(self.found) + len(more) < self.limit:
                self.settled.add((a, b))
                more += self._for_targets(a, b) or self._for_stray_motion(a, b)
        return sorted(more)

    def _due(self) -> list[int]:
        """The frames that are examined whatever they show."""
        chunk, plan = self.chunk, self.chunk.plan
        frames = chunk.first + np.arange(chunk.last + 1)
        due = frames == plan.last
        if self.every:
            due |= (frames - plan.first) % self.every == 0
        else:
            due[[0, -1]] = True
        breaks = np.isnan(chunk.camera_motion[1:, 0, 0]) | np.diff(chunk.blank)
        due[1:] |= breaks
        due[:-1] |= breaks
        return due.nonzero()[0].tolist()

    def _for_targets(self, a: int, b: int) -> list[int]:
        """The frame at which to split a gap that is too long for the targets at its ends."""
        if not any((self.found[end].score >= self.strong).any() for end in (a, b)):
            return []
        seconds = self.chunk.frames[b].seconds - self.chunk.frames[a].seconds
        by_speed = min((b - a) * max(self._speed(a), self._speed(b)) / REACH, b - a)
        parts = min(max(round(by_speed), int(np.ceil(seconds / LONGEST_GAP))), b - a)
        # Only the middle one of the evenly spread frames: the hurry may be at one end alone.
        return [a + round((b - a) * (parts // 2) / parts)] if parts > 1 else []

    def _speed(self, index: int) -> float:
        if index not in self.speeds:
            boxes = self.found[index]
            self.speeds[index] = top_speed(self.chunk, index, boxes.xyxy[boxes.score >= self.strong])
        return self.speeds[index]

    def _for_stray_motion(self, a: int, b: int) -> list[int]:
        """The frame with most motion away from what `a` and `b` show, if it has enough for a target."""
        if b - a < 3:
            return []
        changes = self.chunk.changes
        free = np.ones_like(changes[0])
        xyxy = np.vstack([self.found[a].xyxy, self.found[b].xyxy]) * np.tile(self.chunk.shrink, 2)
        for left, top, right, bottom in (
            (xyxy + sizes(xyxy)[:, :1] * AROUND * [-1, -1, 1, 1]).clip(0).astype(int)
        ):
            free[top : bottom + 1, left : right + 1] = 0
        clutter = (changes[a + 1] | changes[b]) & free
        free &= 1 - cv2.dilate(clutter, np.ones((MARGIN, MARGIN)))
        stray = [cv2.countNonZero(change & free) for change in changes[a + 2 : b]]
        return [a + 2 + int(np.argmax(stray))] if max(stray) >= STRAY + CLUTTER * clutter.sum() else []
