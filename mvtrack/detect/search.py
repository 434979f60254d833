"""Searching frames with a detector: the whole frame, and tiles where targets are small."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np

from mvtrack.boxes import Boxes, areas, iou, sizes
from mvtrack.detect import Detector
from mvtrack.detect.joint_detector import JointDetector
from mvtrack.detect.suppression import SAME, demote_groups, suppress_repeats
from mvtrack.limits import MAX_TILES
from mvtrack.resizing import fit, size_of
from mvtrack.settings import Detecting
from mvtrack.sources import Recording, Size

OVERLAP = 0.15  # of a tile, shared with its neighbour
EDGE = 0.01  # of a tile: a box this near an inner edge may be cut by it
LEVELS = (2, 3, 5, 8)  # the numbers of tiles along a side that are tried
SAMPLES = 3  # frames on which they are tried
SMALL_SHARE = 0.2  # of the targets found: if as many are small, more tiles are tried
NEARBY = 3  # times the detector's `small`: with targets this large, no tile is tried
HARD = 1.5  # times `small`: only targets under this are credited to tiles, which also add false boxes
GAIN = 0.25  # of the targets found without them, that tiles must add to be worth their cost

# For a network that was trained on crops at many scales. Lengths are in its input's pixels.
PLAIN = 24.0  # the root of the area to which all but the SMALL_SHARE of targets are brought
ENLARGEMENT = 1.8  # of the footage, at most
WHOLE = 20.0  # along a box: beside tiles, the whole frame is there for the targets that are longer
COARSE, LARGE = 192, 36.0  # likewise a thumbnail with this long side, for targets of this length in it


@dataclass(frozen=True)
class Search:
    detector: Detector
    detecting: Detecting

    @property
    def strong(self) -> float:
        return self.detector.strong if self.detecting.min_score is None else self.detecting.min_score

    @property
    def any_scale(self) -> bool:
        return isinstance(self.detector, JointDetector) and not self.detector.design.embedding

    def __call__(
        self, images: Sequence[np.ndarray], tiles: Sequence[int], sides: Sequence[int] = ()
    ) -> list[Boxes]:
        """The wanted targets in each image, with its number of tiles along a side, all in one batch.

        Where `sides` are not 0, they replace the detector's own long side.
        """
        layouts = [windows(size_of(image), n) for image, n in zip(images, tiles, strict=True)]
        crops = [i[t:b, x:r] for i, layout in zip(images, layouts, strict=True) for x, t, r, b in layout]
        options = [np.repeat(sides, list(map(len, layouts))).tolist()] if any(sides) else []
        answers = iter(self.detector(crops, *options))
        found = [list(islice(answers, len(layout))) for layout in layouts]
        if self.any_scale:
            self._split_by_size(images, found)
        return self._merge(found, layouts) if found else []

    def _split_by_size(self, images: Sequence[np.ndarray], found: Sequence[list[Boxes]]) -> None:
        """Leaves the small targets to the tiles, and adds the largest from a thumbnail of each frame."""
        assert isinstance(self.detector, JointDetector)
        thumbnails = self.detector(images, [COARSE] * len(images))
        for image, parts, coarse in zip(images, found, thumbnails, strict=True):
            frame, side = max(image.shape), self.detector.long_side(size_of(image))
            whole = _at_least(parts[0], WHOLE * frame / side if len(parts) > 1 else 0)
            parts[0] = Boxes.concatenate([whole, _at_least(coarse, LARGE * frame / COARSE)])

    def _merge(self, found: Sequence[Sequence[Boxes]], layouts: Sequence[np.ndarray]) -> list[Boxes]:
        """From the boxes in each window of each image, those of the images."""
        parts = [boxes for own in found for boxes in own]
        boxes, part = Boxes.concatenate(parts), np.arange(len(parts)).repeat(list(map(len, parts)))
        seen = (boxes.score >= min(self.detector.weak, self.strong)) & self.detecting.keeps(boxes.label)
        boxes, part, wholes = boxes[seen], part[seen], np.array([layout[0] for layout in layouts])
        window, image = np.vstack(layouts)[part], np.arange(len(found)).repeat(list(map(len, found)))[part]
        near, far = np.tile(window[:, :2], 2), np.tile(window[:, 2:], 2)
        xyxy = np.clip(boxes.xyxy + near, near, far)
        cut = ((np.abs(xyxy - window) < EDGE * (far - near)) & (window != wholes[image])).any(axis=1)
        inside = (sizes(xyxy) >= 1).all(axis=1)
        boxes = suppress_repeats(replace(boxes, frame=image, xyxy=xyxy)[inside], cut[inside])
        if self.any_scale:
            return [_one_class_each(boxes[boxes.rows(number)]) for number in range(len(found))]
        boxes = demote_groups(boxes, wholes[:, 2:])
        return [boxes[boxes.rows(number)] for number in range(len(found))]

    def frame_size(self, view: Recording, tiles: int) -> Size:
        """The size at which to decode a view: all that the detector can use."""
        return fit(view.size, min(max(view.size), self.detector.long_side(view.size) * zoom(tiles)))

    def choose_tiles(self, view: Recording, first: int, last: int) -> int:
        """The tiles along a side that suit a view, judged on a few of its frames."""
        if self.detecting.tiles:
            return self.detecting.tiles
        frames = np.unique(np.linspace(first, last, 2 * SAMPLES + 1)[1::2].round().astype(int))
        return self._tiles_by_size(view, frames) if self.any_scale else self._tiles_by_gain(view, frames)

    def _tiles_by_size(self, view: Recording, frames: np.ndarray) -> int:
        """The fewest tiles that make the targets plain, as measured at the footage's own scale."""
        if self.detecting.image_size:
            return 1
        levels = np.arange(1, MAX_TILES + 1)
        scales = (
            np.array(list(map(zoom, levels.tolist()))) * self.detector.long_side(view.size) / max(view.size)
        )
        own = int(levels[np.abs(np.log(scales)).argmin()])
        size = self.frame_size(view, own)
        boxes = Boxes.concatenate([self([image], [own])[0] for _, image in view.read(frames, size)])
        roots = np.sqrt(areas(boxes.xyxy[boxes.score >= self.detector.strong])) * max(view.size) / max(size)
        if not len(roots):
            return own
        too_coarse = scales * np.quantile(roots, SMALL_SHARE) < PLAIN
        return int(min(1 + too_coarse.sum(), max((scales <= ENLARGEMENT).sum(), own)))

    def _tiles_by_gain(self, view: Recording, frames: np.ndarray) -> int:
        """Adds tiles while the frames show small targets, or none, and keeps those that find more."""
        side = self.detector.long_side(view.size)
        levels = [n for n in LEVELS if side * zoom(n - 0.5) <= max(view.size)]  # the footage has that detail
        if not (levels and self.detector.small):
            return 1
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


def _one_class_each(boxes: Boxes) -> Boxes:
    """In our detector each class has its own peaks, so a speck may be a person and a motorcycle too."""
    return boxes[~np.triu(iou(boxes.xyxy[:, None], boxes.xyxy) > SAME, 1).any(axis=0)]


def _at_least(boxes: Boxes, length: float) -> Boxes:
    return boxes[sizes(boxes.xyxy).max(axis=1) >= length]


def zoom(tiles: float) -> float:
    """A frame's side over a tile's."""
    return tiles - (tiles - 1) * OVERLAP


def windows(size: Size, tiles: int) -> np.ndarray:
    """The corners of the whole frame, then of its tiles. They have its shape, so one batch holds them all."""
    if tiles == 1:
        return np.array([[0, 0, *size]])
    tile = np.ceil(np.divide(size, zoom(tiles))).astype(int)
    starts = np.linspace(0, size - tile, tiles).round().astype(int)
    return np.array([[0, 0, *size], *([*start, *(start + tile)] for start in product(*starts.T))])
