"""Choosing the frames on which the detector runs.

The gap between two examined frames is split until no target moves far within it, and nothing moves in it
that neither end has seen. Motion is measured in the pixels, so a file's stated rate plays no part.
"""

from itertools import pairwise

import cv2
import numpy as np

from mvtrack.boxes import centres, intersections, sizes
from mvtrack.observe.chunk import STRETCH, Stretch

REACH = 0.5  # box widths that a target may move between keyframes
CROWDED_REACH = 0.35  # the same for one whose box meets another's
LONGEST_GAP = 8  # frames, while any target is in view
SLIMMEST = 0.3  # width over height; a slimmer box shows only a part of its target
CELL = 12  # pixels to which a box is scaled, to be followed
# A target is still near if its best match there differs from it by at most:
RIVAL = 1.25  # times the best match anywhere around
FOUND = 0.6  # and times the average one,
NOISE = 4  # less this many grey levels
STRAY = 10  # thumbnail pixels of unexplained change that call for a look
CLUTTER = 0.5  # and this share of what changes at the keyframes with no target there, such as leaves
MARGIN = 9  # thumbnail pixels: the side of the square that a changed pixel explains


def wanted(stretch: Stretch, span: tuple[int, int], strong: float, every: int | None) -> list[int]:
    """The indices to examine next, given those examined so far; none when the stretch is done."""
    frames = stretch.first + np.arange(stretch.last + 1)
    due = ((frames - span[0]) % (every or STRETCH) == 0) | (frames == span[1])
    breaks = np.isnan(stretch.camera[1:, 0, 0]) | np.diff(stretch.blank)
    due[1:] |= breaks
    due[:-1] |= breaks
    missing = [index for index in due.nonzero()[0].tolist() if index not in stretch.found]
    if missing or every:
        return missing
    more = []
    for a, b in pairwise(sorted(stretch.found)):
        if b - a > 1 and (a, b) not in stretch.settled:
            stretch.settled.add((a, b))
            more += between(stretch, a, b, strong)
    return more


def between(stretch: Stretch, a: int, b: int, strong: float) -> list[int]:
    """The frame at which to split a gap, if it needs it."""
    at_a, at_b = (boxes.xyxy[boxes.score >= strong] for boxes in (stretch.found[a], stretch.found[b]))
    step = LONGEST_GAP if len(at_a) or len(at_b) else b - a
    step = frames_in_reach(stretch, at_a, range(a, min(a + step, b) + 1))
    step = frames_in_reach(stretch, at_b, range(b, b - step - 1, -1))
    if step < b - a:  # only the middle one of the evenly spread frames: the hurry may be at one end alone
        parts = -(-(b - a) // step)
        return [a + round((b - a) * (parts // 2) / parts)]
    return stray_motion(stretch, a, b)


def frames_in_reach(stretch: Stretch, xyxy: np.ndarray, path: range) -> int:
    """For how many steps along `path` all these targets stay near where they start; at least one."""
    steps = len(path) - 1
    size = sizes(xyxy)
    size[:, 0] = np.maximum(size[:, 0], SLIMMEST * size[:, 1])
    crowded = (intersections(xyxy[:, None], xyxy) > 0).sum(axis=1) > 1
    moves = camera_along(stretch, path)
    for centre, extent, reach in zip(
        centres(xyxy), size, np.where(crowded, CROWDED_REACH, REACH), strict=True
    ):
        # From a patch of 3 x 3 cells, with the box as its middle one, to the image.
        placing = np.vstack([np.c_[np.diag(extent / CELL), centre - 1.5 * extent], [0, 0, 1]])
        target = patch(stretch.images[path[0]], placing)[CELL + 1 : -CELL - 1, CELL + 1 : -CELL - 1]

        def stays(step: int) -> bool:
            return is_near(target, patch(stretch.images[path[step]], moves[step] @ placing), reach)  # noqa: B023

        while steps > 1 and not stays(steps):
            steps -= 1
    return steps


def camera_along(stretch: Stretch, path: range) -> list[np.ndarray]:
    """3x3 maps from the pixels of the path's first frame to those of each."""
    moves = [np.eye(3)]
    for start, end in pairwise(path):
        move = np.vstack([stretch.camera[max(start, end)], [0, 0, 1]])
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


def stray_motion(stretch: Stretch, a: int, b: int) -> list[int]:
    """The frame with most motion away from what frames `a` and `b` show, if it has enough for a target."""
    if b - a < 3:
        return []
    free = np.ones_like(stretch.changes[0])
    xyxy = np.vstack([stretch.found[a].xyxy, stretch.found[b].xyxy]) * np.tile(stretch.shrink, 2)
    for left, top, right, bottom in (xyxy + sizes(xyxy)[:, :1] * REACH * [-1, -1, 1, 1]).clip(0).astype(int):
        free[top : bottom + 1, left : right + 1] = 0
    clutter = (stretch.changes[a + 1] | stretch.changes[b]) & free
    free &= 1 - cv2.dilate(clutter, np.ones((MARGIN, MARGIN)))
    stray = [cv2.countNonZero(change & free) for change in stretch.changes[a + 2 : b]]
    return [a + 2 + int(np.argmax(stray))] if max(stray) >= STRAY + CLUTTER * clutter.sum() else []
