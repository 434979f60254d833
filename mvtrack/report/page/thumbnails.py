"""Small pictures of identities, for little decoding.

A frame deep in a video's group of pictures costs all the frames since the last keyframe. So each identity
takes its clearest box among the frames that are cheap, given the frames already chosen, within a budget.
"""

from collections.abc import Sequence

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes, areas, centres, intersections, sizes
from mvtrack.resizing import resize
from mvtrack.sources import Recording
from mvtrack.tables import Observation
from mvtrack.track_index import TrackIndex

BUDGET = 0.1  # the share of a view's frames that may be decoded
BUDGET_PIXELS = (150e6, 1500e6)  # decoded in a view: what is always cheap enough, and the most
PICTURE_COST = 4  # frames' worth of decoding to convert one to RGB
HALF_WORTH = 25  # frames of decoding at which a box is worth half as much
EXTRA_COST = 50  # frames of decoding for a thumbnail after an identity's first, at most
SHORTLIST = 16  # boxes of which the overlap with others is measured
HEIGHT, WIDTHS = 72, (36, 96)  # pixels of a thumbnail
CANDIDATES = 500_000  # boxes of a view, in its cheapest frames
MARGIN = 1.12  # of a thumbnail, in box sizes


class Decoding:
    """The frames chosen so far, and what any other would add to their cost, in frames decoded."""

    def __init__(self, source: Recording, frames: int, needed: Sequence[int]) -> None:
        self.entries, self.reached = source.entries, source.entries - 1
        self.chosen = np.zeros(len(source.times) + 1, bool)
        self.left = 0
        for frame in needed:  # these are decoded anyway
            self.choose(np.array(frame))
        self.left = np.clip(BUDGET * frames, *np.divide(BUDGET_PIXELS, np.prod(source.size)))

    def _group(self, frame: np.ndarray) -> np.ndarray:
        return self.entries.searchsorted(frame, "right") - 1

    def cost(self, frame: np.ndarray) -> np.ndarray:
        return np.maximum(frame - self.reached[self._group(frame)], 0) + PICTURE_COST * ~self.chosen[frame]

    def choose(self, frame: np.ndarray) -> None:
        self.left -= self.cost(frame)
        self.chosen[frame] = True
        np.maximum.at(self.reached, self._group(frame), frame)


def choose_boxes(view: Observation, decoding: Decoding, ids: np.ndarray, each: int) -> Boxes:
    """The boxes to show: one of every identity, then one from each other part of its track.

    If the budget runs out, the last of `ids` go without.
    """
    boxes, chosen, later = _list_candidates(view, decoding), [], []
    index = TrackIndex.of(boxes)

    def take(candidates: np.ndarray, most: float) -> int | None:
        cost = decoding.cost(boxes.frame[candidates])
        affordable = np.flatnonzero(cost <= min(most, decoding.left))
        if not len(affordable):
            return None
        by_cost = affordable[np.argsort(cost[affordable], kind="stable")]
        short = by_cost[np.geomspace(1, len(by_cost), SHORTLIST).astype(int) - 1]
        worth = clarity(boxes, candidates[short], view.size) / (1 + cost[short] / HALF_WORTH)
        row = int(candidates[short[worth.argmax()]])
        decoding.choose(boxes.frame[row])
        chosen.append(row)
        return row

    for k in index.ids.searchsorted(ids[np.isin(ids, index.ids)]):
        own = index.rows[index.start[k] : index.stop[k]]
        if (row := take(own, np.inf)) is not None:
            later += [part for part in np.array_split(own, each) if row not in part]
    for part in later:
        take(part, EXTRA_COST)
    return boxes[np.sort(np.array(chosen, int))]


def _list_candidates(view: Observation, decoding: Decoding) -> Boxes:
    """All boxes, or in a long clip those of the cheapest frames, which lie all through it."""
    frames = view.first + np.arange(len(view.times))
    cost = decoding.cost(frames) + np.random.default_rng(0).random(len(frames))
    cheap = cost <= np.quantile(cost, CANDIDATES / max(len(view.boxes), CANDIDATES))
    return spool.load(spool.select(view.boxes, lambda boxes: cheap[boxes.frame - view.first]))


def clarity(boxes: Boxes, rows: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """How well each box would show its target: large, detected, clear of the frame's edge and of others."""
    own = boxes[rows]
    start, stop = boxes.frame.searchsorted([own.frame, own.frame + 1])
    others = start[:, None] + np.arange((stop - start).max())
    real = (others < stop[:, None]) & (others != rows[:, None])
    shared = intersections(own.xyxy[:, None], boxes.xyxy.take(others, 0, mode="clip")) * real
    area = np.maximum(areas(own.xyxy), 1)
    cut = (own.xyxy[:, :2] <= 1).any(1) | (own.xyxy[:, 2:] >= np.subtract(size, 2)).any(1)
    return area**0.25 * np.exp(-4 * shared.max(1) / area - 1.5 * cut - 3 * own.inferred)


def crop(image: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """The box and a margin, widened or heightened to a thumbnail's shape."""
    box = np.maximum(sizes(xyxy), 1) * MARGIN
    shape = np.array([int(np.clip(HEIGHT * box[0] / box[1], *WIDTHS)), HEIGHT])
    frame = np.array(image.shape[1::-1])
    extent = np.clip(shape * min((box / shape).max(), (frame / shape).min()), 1, frame).astype(int)
    left, top = np.clip(centres(xyxy) - extent / 2, 0, frame - extent).astype(int)
    return resize(image[top : top + extent[1], left : left + extent[0]], tuple(shape.tolist()))
