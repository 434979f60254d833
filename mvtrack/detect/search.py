"""Searching frames with a detector: the whole frame, and tiles where targets are small."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np

from mvtrack.boxes import Boxes, sizes
from mvtrack.detect import Detector
from mvtrack.detect.duplicates import distinct, doubting_groups
from mvtrack.io.video.view import Size, View, fit, size_of
from mvtrack.settings import Detecting

OVERLAP = 0.15  # of a tile, shared with its neighbour
EDGE = 0.01  # of a tile: a box this near an inner edge may be cut by it
LEVELS = (2, 3, 5, 8)  # the numbers of tiles along a side that are tried
SAMPLES = 3  # frames on which they are tried
SMALL_SHARE = 0.2  # of the targets found: if as many are small, more tiles are tried
NEARBY = 3  # times the detector's `small`: with targets this large, no tile is tried
HARD = 1.5  # times `small`: only targets under this are credited to tiles, which also add false boxes
GAIN = 0.25  # of the targets found without them, that tiles must add to be worth their cost


@dataclass(frozen=True)
class Search:
    detector: Detector
    detecting: Detecting

    @property
    def strong(self) -> float:
        return self.detector.strong if self.detecting.min_score is None else self.detecting.min_score

    def __call__(self, images: Sequence[np.ndarray], tiles: Sequence[int]) -> list[Boxes]:
        """The wanted targets in each image, with its number of tiles along a side, all in one batch."""
        layouts = [windows(size_of(image), n) for image, n in zip(images, tiles, strict=True)]
        crops = [i[t:b, x:r] for i, layout in zip(images, layouts, strict=True) for x, t, r, b in layout]
        found = iter(self.detector(crops))
        return [self._merge(list(islice(found, len(layout))), layout) for layout in layouts]

    def _merge(self, found: Sequence[Boxes], layout: np.ndarray) -> Boxes:
        found = [boxes[boxes.score >= min(self.detector.weak, self.strong)] for boxes in found]
        boxes, window = Boxes.concatenate(found), layout.repeat([len(boxes) for boxes in found], axis=0)
        near, far = np.tile(window[:, :2], 2), np.tile(window[:, 2:], 2)
        xyxy = np.clip(boxes.xyxy + near, near, far)
        cut = ((np.abs(xyxy - window) < EDGE * (far - near)) & (window != layout[0])).any(axis=1)
        wanted = self.detecting.keeps(boxes.label) & (sizes(xyxy) >= 1).all(axis=1)
        boxes = distinct(replace(boxes, xyxy=xyxy)[wanted], cut[wanted])
        return doubting_groups(boxes, tuple(layout[0, 2:]))

    def frame_size(self, view: View, tiles: int) -> Size:
        """The size at which to decode a view: all that the detector can use."""
        return fit(view.size, min(max(view.size), self.detector.long_side(view.size) * zoom(tiles)))

    def choose_tiles(self, view: View, first: int, last: int) -> int:
        """Adds tiles while sampled frames show small targets, or none, and keeps those that find more."""
        side = self.detector.long_side(view.size)
        levels = [n for n in LEVELS if side * zoom(n - 0.5) <= max(view.size)]  # the footage has that detail
        if self.detecting.tiles or not (levels and self.detector.small):
            return self.detecting.tiles or 1
        frames = np.unique(np.linspace(first, last, 2 * SAMPLES + 1)[1::2].round().astype(int))
        images = [image for _, image in view.read(frames, self.frame_size(view, levels[-1]))]

        def extents(tiles: int) -> tuple[np.ndarray, np.ndarray]:
            """The longer sides of all boxes and of the strong ones, in input pixels of the whole frame."""
            boxes = Boxes.concatenate(self(images, [tiles] * len(images)))
            longer = sizes(boxes.xyxy).max(axis=1) * side / max(images[0].shape)
            return longer, longer[boxes.score >= self.strong]

        chosen, small = 1, self.detector.small
        seen, best = extents(1)
        if len(best) and np.median(best) > NEARBY * small and (seen < small).mean() < SMALL_SHARE:
            return 1
        for tiles in levels:
            seen, strong = extents(tiles)
            hard = HARD * small / zoom(chosen)
            if (strong < hard).sum() - (best < hard).sum() >= max(GAIN * len(best), 2):
                chosen, best = tiles, strong
            if len(strong) and (seen * zoom(tiles) < small).mean() < SMALL_SHARE:
                break
        return chosen


def zoom(tiles: float) -> float:
    """A frame's side over a tile's."""
    return tiles - (tiles - 1) * OVERLAP


def windows(size: Size, tiles: int) -> np.ndarray:
    """The corners of the whole frame, then of its tiles. They have its shape, so one batch holds them all."""
    tile = np.ceil(np.divide(size, zoom(tiles))).astype(int)
    starts = np.linspace(0, size - tile, tiles).round().astype(int)
    corners = [[*start, *(start + tile)] for start in product(*starts.T)] if tiles > 1 else []
    return np.array([[0, 0, *size], *corners])
