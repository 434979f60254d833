"""A target is an upright solid on the ground, and each edge of its box is a plane that touches it.

A solid has a place (x, y) and a stature: its size over a typical adult's or car's. How far a plane misses
it is linear in all three, so one box is a small linear problem, whichever edges the frame has cut.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mvtrack.boxes import centres, sizes
from mvtrack.geometry.camera import Camera
from mvtrack.rows import Table

# Each pair is a vehicle's value and a person's.
HALF_LENGTH, HALF_WIDTH = np.array([2.2, 0.27]), np.array([0.9, 0.27])  # metres
HEIGHT = np.array([1.5, 1.8])  # metres; a box round an adult of 1.7 has shoes, hair and a margin
SQUARENESS = np.array([0.75, 0.0])  # of the footprint, from 0 for an ellipse to 1 for a rectangle
BASE, CROWN = np.array([0.95, 0.25]), np.array([0.45, 0.15])  # the same of its bottom and top, from the side
# Errors, as shares of a box's longer side: of each edge, and of both together in a box's width and height.
EDGE_NOISE = np.array([0.03, 0.02])
WIDTH_NOISE, HEIGHT_NOISE = np.array([0.04, 0.05]), np.array([0.04, 0.012])
STRIDE = 0.4  # more of a person's whole width, which swings with each step and tells nothing of a camera
UNKNOWN_HEADING = 0.15  # more of the last two, for a vehicle that may face any way
PIXEL_NOISE = 0.7  # pixels
BORDER, BORDER_NOISE = 0.005, 0.04  # of the frame and of a box: an edge this near to the frame's is cut
INWARD = np.array([1, 1, -1, -1])  # of the left, top, right and bottom edges
EDGES, AXIS = np.arange(4), np.array([0, 1, 0, 1])
MIDDLE_AND_SIZE = np.array([[1, 0, -1, 0], [0, 1, 0, -1], [1, 0, 1, 0], [0, 1, 0, 1]])  # from inward misfits
HALF_SPAN = (HALF_LENGTH + HALF_WIDTH) * (0.5 + 0.11 * SQUARENESS)  # of the footprint, over all headings
SIZE_VARIANCE = np.column_stack([WIDTH_NOISE, HEIGHT_NOISE]) ** 2


@dataclass(frozen=True)
class Solids(Table):
    """N boxes of one view, with what is known of the solids in them."""

    frame: np.ndarray
    xyxy: np.ndarray
    cut: np.ndarray  # (N, 4) the edges that are the frame's, and not the target's
    person: np.ndarray  # (N,) 1 for a person and 0 for a vehicle
    heading: np.ndarray  # (N,) radians on the ground; NaN where unknown

    @classmethod
    def of(cls, frame: np.ndarray, xyxy: np.ndarray, person: np.ndarray, size: tuple[int, int]) -> Self:
        return cls(frame, xyxy, cut_edges(xyxy, size), person.astype(int), np.full(len(frame), np.nan))

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def midpoints(self) -> np.ndarray:
        """(N, 4, 2) the pixel in the middle of each edge."""
        points = centres(self.xyxy)[:, None].repeat(4, axis=1)
        points[:, EDGES, AXIS] = self.xyxy
        return points

    def reach(self, normals: np.ndarray) -> np.ndarray:
        """How far solids of stature 1 extend from their middles against planes with normals (N, 4, 3)."""
        x, y, z, own = normals[..., 0], normals[..., 1], normals[..., 2], self.person[:, None]
        across = np.sqrt(x * x + y * y) * HALF_SPAN[own]
        if (known := np.isfinite(self.heading[:, None])).any():
            cos, sin = np.cos(self.heading[:, None]), np.sin(self.heading[:, None])
            a, b = HALF_LENGTH[own] * np.abs(x * cos + y * sin), HALF_WIDTH[own] * np.abs(y * cos - x * sin)
            across = np.where(known, _combine(a, b, SQUARENESS[own]), across)
        return _combine(np.abs(z) * (HEIGHT[own] / 2), across, np.where(z > 0, BASE[own], CROWN[own]))

    @property
    def whitening(self) -> np.ndarray:
        """(N, 4, 4) from the edges' misfits, in box sizes, to independent errors of deviation 1."""
        own, shown, size = self.person, 1.0 - self.cut, sizes(self.xyxy)
        edge = (EDGE_NOISE[own] ** 2 + (PIXEL_NOISE / np.maximum(size[:, 0], size[:, 1])) ** 2)[:, None]
        both = shown[:, :2] * shown[:, 2:]
        count = 1 + both
        together = SIZE_VARIANCE[own] + UNKNOWN_HEADING**2 * (np.isnan(self.heading) & (own == 0))[:, None]
        together[:, 0] += STRIDE**2 * own * both[:, 0]
        weight = np.concatenate([both / np.sqrt(2 * edge), 1 / np.sqrt(count * (edge + count * together))], 1)
        return weight[:, :, None] * shown[:, None] * MIDDLE_AND_SIZE

    def facing(self, heading: np.ndarray) -> Self:
        return replace(self, heading=np.where(self.person == 1, np.nan, heading))


def _combine(a: np.ndarray, b: np.ndarray, squareness: np.ndarray) -> np.ndarray:
    """The reach of a shape whose two axes reach `a` and `b`."""
    return squareness * (a + b) + (1 - squareness) * np.sqrt(a * a + b * b)


def cut_edges(xyxy: np.ndarray, size: tuple[int, int] | np.ndarray) -> np.ndarray:
    """(N, 4) which edges lie on the frame's. A label may reach past it, and is then whole."""
    slack = BORDER * np.asarray(size) + BORDER_NOISE * sizes(xyxy)
    return np.concatenate([np.abs(xyxy[:, :2]) < slack, np.abs(xyxy[:, 2:] - size) < slack], axis=1)


def edge_planes(rotation: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The inward normals (N, 4, 3) of the planes through edges (N, 4) at a focal length of 1."""
    return INWARD[:, None] * (rotation[..., AXIS, :] - edges[..., None] * rotation[..., 2:, :])


def straighten(camera: Camera, solids: Solids) -> np.ndarray:
    """The edges (N, 4) as a camera with no distortion and a focal length of 1 would show them."""
    return camera.unproject(solids.midpoints)[:, EDGES, AXIS]


def equations(normals: np.ndarray, centre: np.ndarray, solids: Solids) -> np.ndarray:
    """(N, 4, 4) whose products with (x, y, stature, -1) are each box's whitened errors."""
    reach, rows = solids.reach(normals), np.empty((len(solids), 4, 4))
    spans = reach[:, :2] + reach[:, 2:]  # the metres of the box's sides
    rows[..., :2] = normals[..., :2]
    rows[..., 2] = normals[..., 2] * (HEIGHT[solids.person, None] / 2) - reach
    rows[..., 3] = np.einsum("...ki,...i->...k", normals, centre)
    return solids.whitening @ rows / np.maximum(spans[:, 0], spans[:, 1])[:, None, None]
