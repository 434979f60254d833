"""How fast targets move, measured on the pixels around a frame on which they were found."""

from collections.abc import Iterator

import cv2
import numpy as np

from mvtrack.boxes import centres, sizes
from mvtrack.observe.chunk import Chunk

# A target's size is the geometric mean of its box's sides.
SIZE = 16  # pixels to which that is scaled
SEARCH = 12  # of those pixels, on each side, within which the target is sought
INNER = 0.8  # of a box's sides: the rest shows mostly ground
SLIMMEST = 0.3  # one side over the other; a slimmer box shows only a part of its target
STEP = 2  # frames before and after its own in which it is sought, as one frame measures too coarsely
# It may be at each place that differs from it by at most:
RIVAL = 1.1  # times the best place
FOUND = 0.6  # and times the average one,
NOISE = 4  # less this many grey levels


def measure_speeds(chunk: Chunk, index: int, xyxy: np.ndarray) -> Iterator[float]:
    """The sizes a frame at which each target moves, camera motion aside; infinite for one that is lost."""
    moves = {
        step: _camera_move(chunk, index, step) for step in (STEP, -STEP) if 0 <= index + step <= chunk.last
    }
    sides = [(chunk.images[index + step], move) for step, move in moves.items() if np.isfinite(move).all()]
    extents = np.maximum(sizes(xyxy), SLIMMEST * sizes(xyxy)[:, ::-1])
    for centre, extent in zip(centres(xyxy), extents, strict=True):
        pixel = np.sqrt(extent.prod()) / SIZE
        window = (INNER * extent / pixel).round().astype(int) + 2 * SEARCH
        placing = np.vstack([np.c_[pixel * np.eye(2), centre - pixel * window / 2], [0, 0, 1]])
        target = _patch(chunk.images[index], placing, window)[SEARCH:-SEARCH, SEARCH:-SEARCH]
        # The lesser distance, since what hides a target on one side seldom does on the other.
        yield min(_distance(target, _patch(image, move @ placing, window)) for image, move in sides) / STEP


def _camera_move(chunk: Chunk, index: int, step: int) -> np.ndarray:
    """The 3x3 map from a frame's pixels to those of the frame `step` later; NaN across a cut."""
    move = np.eye(3)
    for affine in chunk.camera_motion[min(index, index + step) + 1 : max(index, index + step) + 1]:
        move = np.vstack([affine, [0, 0, 1]]) @ move
    return move if step > 0 or np.isnan(move).any() else np.linalg.inv(move)


def _patch(image: np.ndarray, placing: np.ndarray, size: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, placing[:2], size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _distance(target: np.ndarray, around: np.ndarray) -> float:
    """In sizes, from the middle to the nearest place where the target may be; infinite if there is none."""
    difference = cv2.matchTemplate(around, target, cv2.TM_SQDIFF) / target.size
    rows, columns = (
        difference - NOISE**2 <= min(RIVAL * difference.min(), FOUND * difference.mean())
    ).nonzero()
    return float(np.hypot(rows - SEARCH, columns - SEARCH).min(initial=np.inf)) / SIZE
