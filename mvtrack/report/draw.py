"""Draws boxes, trails and zones on a picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.report.colours import Colours
from mvtrack.report.ground_map import aim_arrow
from mvtrack.report.text import WHITE, Labels, draw_text
from mvtrack.zones.shapes import IGNORE, KEEP, Zone

DASH, DASH_PERIOD = 4, 11  # pixels
KNOTS = 12  # points of a trail, each the mean of its share of the positions, because boxes jitter
ARROW = 22  # pixels
SHIFT = 3  # bits of a coordinate after the point
FARTHEST = 1e5  # pixels; OpenCV draws in 32 bits
ZONE_COLOURS = {"": WHITE, KEEP: (120, 220, 150), IGNORE: (240, 130, 110)}


class Trails:
    """Where each identity has just been."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.id, self.time, self.point = np.zeros(0, int), np.zeros(0), np.zeros((0, 2))

    def move(self, motion: np.ndarray) -> None:
        """Keeps the trails on the ground under a camera whose picture moves by this affine map."""
        self.point = self.point @ motion[:, :2].T + motion[:, 2]

    def add(self, now: float, ids: np.ndarray, points: np.ndarray) -> None:
        kept = (self.time > now - self.seconds) & np.isin(self.id, ids) & np.isfinite(self.point[:, 0])
        self.id, self.point = np.concatenate([self.id[kept], ids]), np.vstack([self.point[kept], points])
        self.time = np.concatenate([self.time[kept], np.full(len(ids), now)])

    def draw(self, image: np.ndarray, colours: Colours, scale: np.ndarray | float = 1.0) -> None:
        order = np.argsort(self.id, kind="stable")
        ids, start, count = np.unique(self.id[order], return_index=True, return_counts=True)
        sums = np.vstack([[0, 0], self.point[order].cumsum(axis=0)])
        first = start[:, None] + np.arange(KNOTS) * count[:, None] // KNOTS
        first = np.column_stack([first, start + count - 1])  # and the latest position itself
        last = np.maximum(np.column_stack([first[:, 1:], start + count]), first + 1)
        trails = fixed_point((sums[last] - sums[first]) / (last - first)[..., None] * scale)
        for identity, trail in zip(ids.tolist(), trails, strict=True):
            cv2.polylines(image, [trail], False, colours(identity), 2, cv2.LINE_AA, SHIFT)


def draw_boxes(image: np.ndarray, boxes: Boxes, size: tuple[int, int], labels: Labels) -> None:
    """Draws the boxes of a frame of `size` on its `image`, which may be scaled."""
    shape = image.shape[1::-1]
    corners = (boxes.xyxy * np.tile(np.divide(shape, size), 2)).round().clip(0, np.tile(shape, 2) - 1)
    outlines = corners[:, [[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]].astype(np.int32)
    widths = 1 + ((corners[:, 2:] - corners[:, :2]).max(axis=1) >= 24)
    ids = boxes.id.tolist()
    for identity, outline, dashed, width in zip(ids, outlines, boxes.inferred, widths.tolist(), strict=True):
        cv2.polylines(
            image, _dashes(outline) if dashed else [outline], False, labels.colours(identity), width
        )
    labels.draw(image, ids, corners)


def draw_zone(image: np.ndarray, zone: Zone, outlines: Sequence[np.ndarray], caption: str) -> None:
    """`outlines` are the zone's, in the image's pixels. A line has an arrow that points forward."""
    colour = ZONE_COLOURS[zone.role]
    lines = [*outlines, *(aim_arrow(outlines[0], ARROW) if zone.is_line else ())]
    cv2.polylines(image, list(map(fixed_point, lines)), False, colour, 1 + zone.is_line, cv2.LINE_AA, SHIFT)
    if caption:
        left, top = outlines[0][outlines[0][:, 1].argmin()]
        draw_text(image, caption, left, top - 22, colour)


def fixed_point(points: np.ndarray) -> np.ndarray:
    return (points.clip(-FARTHEST, FARTHEST) * 2**SHIFT).round().astype(np.int32)


def _dashes(outline: np.ndarray) -> list[np.ndarray]:
    marks = np.append(0, np.abs(np.diff(outline, axis=0)).sum(1).cumsum())
    ends = np.arange(0, marks[-1], DASH_PERIOD)[:, None] + [0, DASH]
    return list(np.dstack([np.interp(ends, marks, axis) for axis in outline.T]).astype(np.int32))
