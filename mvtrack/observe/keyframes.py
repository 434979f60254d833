"""Choosing the frames on which the detector runs.

The gap between two examined frames is split until no target moves far within it, and nothing moves in it
that neither end has seen. Motion is measured in the pixels, so a file's stated rate plays no part.
"""

from itertools import pairwise

import cv2
import numpy as np

from mvtrack.boxes import Boxes, centres, intersections, sizes
from mvtrack.observe.chunk import Chunk

REACH = 0.5  # box widths that a target may move between keyframes
CROWDED_REACH = 0.35  # the same for one whose box meets another's
LONGEST_GAP = 8  # frames, while any target is in view
SLIMMEST = 0.3  # width over height; a slimmer box shows only a part of its target
CELL = 12  # pixels to which a box is scaled, to be followed
# A target is still near if its best match there differs from it by at most:
RIVAL = 1.25  # times the best match anywhere around
FOUND = 0.6  # and times the average one,
NOISE = 4  # less this many grey levels
STRAY = 10  # thumbnail pixels of unexplained change that call for a keyframe
CLUTTER = 0.5  # and this share of what changes at the keyframes with no target there, such as leaves
MARGIN = 9  # thumbnail pixels: the side of the square that a changed pixel explains


class Keyframes:
    """The frames of one chunk that have been examined, and the choice of the next."""

    def __init__(
        self, chunk: Chunk, found: dict[int, Boxes], strong: float, every: int | None, at_most: int | None
    ) -> None:
        self.chunk, self.strong = chunk, strong
        # A regular choice that would exceed the limit gives way to one by need.
        self.every = every if every and len(chunk.new) <= every * (at_most or len(chunk.new)) else None
        self.found = found  # by index, at the working size
        self.limit = len(found) + (at_most or len(chunk.new))
        self.settled: set[tuple[int, int]] = set()  # gaps that need no keyframe

    def wanted(self) -> list[int]:
        """The indices to examine next, given those `found` so far; none when the chunk is done."""
        missing = [index for index in self._due() if index not in self.found]
        if missing or self.every:
            return missing
        more: list[int] = []
        for a, b in sorted(pairwise(sorted(self.found)), key=lambda gap: gap[0] - gap[1]):
            if b - a > 1 and (a, b) not in self.settled and len(self.found) + len(more) < self.limit:
                self.settled.add((a, b))
                more += between(self.chunk, self.found, a, b, self.strong)
        return sorted(more)

    def _due(self) -> list[int]:
        """The frames that are examined whatever they show."""
        chunk, plan = self.chunk, self.chunk.plan
        frames = chunk.first + np.arange(chunk.last + 1)
        due = (frames == plan.last) | (frames == plan.first)
        if self.every:
            due |= (frames - plan.first) % self.every == 0
        else:
            due[[0, -1]] = True
        breaks = np.isnan(chunk.camera_motion[1:, 0, 0]) | np.diff(chunk.blank)
        due[1:] |= breaks
        due[:-1] |= breaks
        return due.nonzero()[0].tolist()


def between(chunk: Chunk, found: dict[int, Boxes], a: int, b: int, strong: float) -> list[int]:
    """The frame at which to split a gap, if it needs it."""
    at_a, at_b = (boxes.xyxy[boxes.score >= strong] for boxes in (found[a], found[b]))
    step = LONGEST_GAP if len(at_a) or len(at_b) else b - a
    step = frames_in_reach(chunk, at_a, range(a, min(a + step, b) + 1))
    step = frames_in_reach(chunk, at_b, range(b, b - step - 1, -1))
    if step < b - a:  # only the middle one of the evenly spread frames: the hurry may be at one end alone
        parts = -(-(b - a) // step)
        return [a + round((b - a) * (parts // 2) / parts)]
    return stray_motion(chunk, found, a, b)


def frames_in_reach(chunk: Chunk, xyxy: np.ndarray, path: range) -> int:
    """For how many steps along `path` all these targets stay near where they start; at least one."""
    steps = len(path) - 1
    size = sizes(xyxy)
    size[:, 0] = np.maximum(size[:, 0], SLIMMEST * size[:, 1])
    crowded = (intersections(xyxy[:, None], xyxy) > 0).sum(axis=1) > 1
    moves = camera_along(chunk, path)
    for centre, extent, reach in zip(
        centres(xyxy), size, np.where(crowded, CROWDED_REACH, REACH), strict=True
    ):
        # From a patch of 3 x 3 cells, with the box as its middle one, to the image.
        placing = np.vstack([np.c_[np.diag(extent / CELL), centre - 1.5 * extent], [0, 0, 1]])
        target = patch(chunk.images[path[0]], placing)[CELL + 1 : -CELL - 1, CELL + 1 : -CELL - 1]

        def stays(step: int) -> bool:
            return is_near(target, patch(chunk.images[path[step]], moves[step] @ placing), reach)  # noqa: B023

        while steps > 1 and not stays(steps):
            steps -= 1
    return steps


def camera_along(chunk: Chunk, path: range) -> list[np.ndarray]:
    """3x3 maps from the pixels of the path's first frame to those of each."""
    moves = [np.eye(3)]
    for start, end in pairwise(path):
        move = np.vstack([chunk.camera_motion[max(start, end)], [0, 0, 1]])
        moves.append((move if start < end else np.linalg.inv(move)) @ moves[-1])
    return moves


def patch(image: np.ndarray, placing: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        image, placing[:2], (3 * CELL, 3 * CELL), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )


def is_near(target: np.ndarray, surroundings: np.ndarray, reach: float) -> bool:
    """Whether the target is found within `reach` cells of the middle, and no better farther off."""
    difference = cv2.matchTemplate(surroundings, target, cv2.TM_SQDIFF) / target.size
    middle, radius = len(difference) // 2, round(reach * CELL)
    near = slice(middle - radius, middle + radius + 1)
    return bool(
        difference[near, near].min() - NOISE**2 <= min(RIVAL * difference.min(), FOUND * difference.mean())
    )


def stray_motion(chunk: Chunk, found: dict[int, Boxes], a: int, b: int) -> list[int]:
    """The frame with most motion away from what frames `a` and `b` show, if it has enough for a target."""
    if b - a < 3:
        return []
    free = np.ones_like(chunk.changes[0])
    xyxy = np.vstack([found[a].xyxy, found[b].xyxy]) * np.tile(chunk.shrink, 2)
    for left, top, right, bottom in (xyxy + sizes(xyxy)[:, :1] * REACH * [-1, -1, 1, 1]).clip(0).astype(int):
        free[top : bottom + 1, left : right + 1] = 0
    clutter = (chunk.changes[a + 1] | chunk.changes[b]) & free
    free &= 1 - cv2.dilate(clutter, np.ones((MARGIN, MARGIN)))
    stray = [cv2.countNonZero(change & free) for change in chunk.changes[a + 2 : b]]
    return [a + 2 + int(np.argmax(stray))] if max(stray) >= STRAY + CLUTTER * clutter.sum() else []
