"""The still world: a map of the flat ground, and a skyline round it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mvtrack.simulate.scene.routes import LANE, Road, along, perimeter
from mvtrack.simulate.scene.targets import corners, place

SIDE = 2048  # pixels of the map
SUBPIXEL = 4  # bits of fraction in the points handed to OpenCV
PAINT = (225, 225, 215)
LANDMARKS = [(88, 125, 70), (70, 105, 60), (95, 135, 165), (165, 110, 90), (190, 175, 140), (110, 108, 112)]


@dataclass(frozen=True)
class Scenery:
    """A square of paving about the origin, with lawns, ponds, roads and parking bays; repeated beyond."""

    seed: int
    extent: float  # metres from the origin to the edge
    roads: list[Road]
    bays: np.ndarray  # (B, 3) x, y and heading

    @property
    def scale(self) -> float:
        """Pixels of the map in a metre."""
        return SIDE / 2 / self.extent

    @cached_property
    def maps(self) -> list[np.ndarray]:
        """The map, then ever coarser halves of it, so that distant ground does not shimmer."""
        rng = np.random.default_rng(self.seed)
        slabs = round(2 * self.extent / rng.uniform(0.9, 1.8))
        paving = (
            rng.uniform(135, 175)
            + rng.normal(0, 2.5, 3)
            + np.array([5, 2, -4])
            + rng.normal(0, 7, (slabs, slabs, 1))
        )
        image = cv2.resize(paving.astype(np.uint8), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
        self._add_landmarks(rng, image)
        self._add_roads(image, (round(rng.uniform(88, 112)),) * 3)
        for cells, strength in ((24, 7), (400, 4)):
            stain = cv2.resize(rng.normal(128, strength, (cells, cells)).astype(np.uint8), (SIDE, SIDE))
            image = cv2.addWeighted(image, 1, cv2.cvtColor(stain, cv2.COLOR_GRAY2RGB), 1, -128)
        maps = [image]
        while len(maps) < 6:
            maps.append(cv2.resize(maps[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return maps

    @cached_property
    def skyline(self) -> tuple[np.ndarray, np.ndarray]:
        """The fronts (B, 4, 3) of distant buildings, and their colours (B, 3)."""
        rng = np.random.default_rng(self.seed)
        edges = np.exp(2j * np.pi * np.r_[0, rng.dirichlet(np.full(90, 4)).cumsum()]) * 3 * self.extent
        foot = np.stack([edges[:-1], edges[1:], edges[1:], edges[:-1]], 1)
        height = rng.uniform(0.1, 0.55, (len(foot), 1)) * self.extent * [0, 0, 1, 1]
        colours = rng.uniform(120, 200, (len(foot), 1)) + rng.normal(0, 7, (len(foot), 3))
        return np.dstack([foot.real, foot.imag, height]), colours

    def _points(self, metres: np.ndarray) -> np.ndarray:
        return fixed_point(metres[..., :2] * self.scale + SIDE / 2)

    def _add_landmarks(self, rng: np.random.Generator, image: np.ndarray) -> None:
        for radius in self.extent * np.geomspace(0.12, 0.008, 260):
            sides = rng.choice([4, 4, 6, 24])
            angle = (np.arange(sides) + 0.5) * 2 * np.pi / sides
            shape = radius * np.c_[np.cos(angle), np.sin(angle) * rng.uniform(0.4, 1), 0 * angle]
            outline = self._points(place(rng.uniform(-1, 1, 3) * self.extent, shape))
            colour = rng.choice(LANDMARKS) + rng.normal(0, 6, 3)
            cv2.fillConvexPoly(image, outline, colour.tolist(), cv2.LINE_AA, SUBPIXEL)
            cv2.polylines(image, [outline], True, (colour * 1.25).tolist(), 2, cv2.LINE_AA, SUBPIXEL)

    def _add_roads(self, image: np.ndarray, asphalt: tuple[int, ...]) -> None:
        def stroke(lines: np.ndarray, colour: tuple[int, ...], metres: float) -> None:
            width = max(round(metres * self.scale), 1)
            cv2.polylines(image, list(self._points(lines)), False, colour, width, cv2.LINE_AA, SUBPIXEL)

        bays = place(self.bays, np.array(corners([(-2.8, 2.8, 1.4, 0)])))
        for bay in self._points(bays):
            cv2.fillConvexPoly(image, bay, asphalt, cv2.LINE_AA, SUBPIXEL)
        stroke(bays[:, [1, 2, 3, 0]], PAINT, 0.08)
        for road in self.roads:
            line = road.line()
            stroke(line[None], (195, 192, 185), 2 * LANE + 0.7)
            stroke(line[None], asphalt, 2 * LANE)
            stroke(along(line, np.arange(0, perimeter(line) - 3, 5)[:, None] + [0, 1, 2]), PAINT, 0.12)


def fixed_point(pixels: np.ndarray) -> np.ndarray:
    """Points for OpenCV's drawing, which puts a pixel's centre, not its corner, at whole numbers."""
    return np.ascontiguousarray(np.round(np.clip(pixels - 0.5, -3e4, 3e4) * 2**SUBPIXEL), np.int32)
