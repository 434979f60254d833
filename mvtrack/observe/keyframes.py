"""Choosing the frames on which the detector runs.

The gap between two keyframes is split until a tracker can follow each target across it, and nothing moves in
it that neither end has seen. Speeds are measured in the pixels, so a wrongly stated frame rate does no harm.
"""

from itertools import pairwise
from math import ceil
from typing import NamedTuple

import cv2
import numpy as np

from mvtrack.boxes import Boxes, areas, centres, sizes
from mvtrack.observe.chunk import Chunk
from mvtrack.observe.target_speed import measure_speeds

FARTHEST = 1.3  # sizes that a target may move between keyframes
REACH = 0.8  # sizes that it moves in each part of a gap that has been split, which leaves room to speed up
FAST = 0.25  # sizes a frame beyond which targets turn so sharply that every frame is needed
MISTAKEN = 0.1  # the share of a crowd that may seem that fast by mistake
LONGEST_GAP = 0.34  # seconds, while any target is in view
STRAY = 10  # thumbnail pixels of unexplained change that call for a keyframe
CLUTTER = 0.5  # and this share of what changes at the keyframes with no target there, such as leaves
AROUND = 0.5  # box widths around a box, within which its target explains a change
MARGIN = 9  # thumbnail pixels: the side of the square that a changed pixel explains


class Policy(NamedTuple):
    strong: float  # the score from which a box counts as a target
    density: int  # keyframes for each that a tracker needs: more miss less where targets come and go
    every: int | None  # frames between keyframes, in place of a choice by need
    at_most: int | None  # keyframes in a chunk


class Keyframes:
    """The frames of one chunk that have been examined, and the choice of the next."""

    def __init__(self, chunk: Chunk, found: dict[int, Boxes], policy: Policy) -> None:
        self.chunk, self.policy = chunk, policy
        self.found = found  # by index, at the working size
        every, at_most = policy.every, policy.at_most or len(chunk.new)
        self.limit = len(found) + at_most
        # A regular choice that would exceed the limit gives way to one by need.
        self.every = every if every and len(chunk.new) <= every * at_most else None
        self.settled: set[tuple[int, int]] = set()  # gaps that have been judged
        self.speeds: dict[int, np.ndarray] = {}  # by keyframe

    def wanted(self) -> list[int]:
        """The indices to examine next, given those `found` so far; none when the chunk is done."""
        missing = [index for index in self._due() if index not in self.found]
        if missing or self.every:
            return missing
        more: list[int] = []
        for a, b in sorted(pairwise(sorted(self.found)), key=lambda gap: gap[0] - gap[1]):
            room = self.limit - len(self.found) - len(more)
            if b - a > 1 and (a, b) not in self.settled and room > 0:
                self.settled.add((a, b))
                more += self._split(a, b, room)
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

    def _split(self, a: int, b: int, room: int) -> list[int]:
        """The keyframes that a gap needs next, and no more than there is `room` for."""
        parts = min(self._parts(a, b), b - a, room + 1)
        return [a + round((b - a) * k / parts) for k in range(1, parts)] or self._for_stray_motion(a, b)

    def _parts(self, a: int, b: int) -> int:
        """Into how many the targets at its ends need a gap to be split."""
        speeds = np.append(self._speeds(a), self._speeds(b))
        if not len(speeds):
            return 1
        seconds, density = self.chunk.frames[b].seconds - self.chunk.frames[a].seconds, self.policy.density
        by_clock = ceil(density * seconds / LONGEST_GAP)
        if self._is_hurried(a, b) or self._is_hurried(b, a):
            return max(by_clock, 2)  # the hurry may be at one end alone
        way = density * (b - a) * speeds[speeds <= FAST].max(initial=0)
        return max(by_clock, round(way / REACH) if way > FARTHEST else 1)

    def _is_hurried(self, end: int, other: int) -> bool:
        """Whether targets are fast at one end of a gap.

        A few do not count if each has a box near it at the other end: passing behind someone misleads so.
        """
        speeds = self._speeds(end)
        fast = self._strong(end)[speeds > FAST]
        if len(fast) > max(MISTAKEN * len(speeds), 1):
            return True
        apart = np.linalg.norm(centres(fast)[:, None] - centres(self._strong(other)), axis=2)
        nearest = apart.min(axis=1, initial=np.inf) / np.sqrt(areas(fast))
        return bool((self.policy.density * nearest > FARTHEST).any())

    def _strong(self, index: int) -> np.ndarray:
        return self.found[index].xyxy[self.found[index].score >= self.policy.strong]

    def _speeds(self, index: int) -> np.ndarray:
        if index not in self.speeds:
            self.speeds[index] = np.fromiter(measure_speeds(self.chunk, index, self._strong(index)), float)
        return self.speeds[index]

    def _for_stray_motion(self, a: int, b: int) -> list[int]:
        """The frame with most motion away from what `a` and `b` show, if it has enough for a target."""
        if b - a < 3:
            return []
        changes = self.chunk.changes
        free = np.ones_like(changes[0])
        xyxy = np.vstack([self.found[a].xyxy, self.found[b].xyxy]) * np.tile(self.chunk.shrink, 2)
        xyxy += sizes(xyxy)[:, :1] * AROUND * [-1, -1, 1, 1]
        for left, top, right, bottom in xyxy.clip(0).astype(int):
            free[top : bottom + 1, left : right + 1] = 0
        clutter = (changes[a + 1] | changes[b]) & free
        free &= 1 - cv2.dilate(clutter, np.ones((MARGIN, MARGIN)))
        stray = [cv2.countNonZero(change & free) for change in changes[a + 2 : b]]
        return [a + 2 + int(np.argmax(stray))] if max(stray) >= STRAY + CLUTTER * clutter.sum() else []
