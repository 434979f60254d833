"""People and vehicles: their shapes, colours and paths."""

import colorsys
from dataclasses import dataclass
from typing import Self

import numpy as np

from mvtrack.classes import CLASSES, PERSON
from mvtrack.simulate.scene.routes import STEP

# A hull is three rectangles, one above the other. Each is (back, front, half width, height), in the
# target's own length, width and height: feet, shoulders and crown, or ground, window sills and roof.
HULLS = {
    "person": [(-0.5, 0.5, 0.36, 0), (-0.3, 0.3, 0.5, 0.8), (-0.2, 0.2, 0.15, 1)],
    "car": [(-0.5, 0.5, 0.5, 0), (-0.5, 0.5, 0.5, 0.6), (-0.27, 0.1, 0.4, 1)],
    "truck": [(-0.5, 0.5, 0.5, 0), (-0.5, 0.5, 0.5, 0.55), (-0.48, 0.28, 0.45, 1)],
}
SIZES = {"person": (0.5, 0.6, 1.72), "car": (4.3, 1.8, 1.45), "truck": (5.2, 2.0, 2.1)}  # metres
SKINS = [(240, 200, 170), (215, 165, 125), (165, 115, 80), (105, 70, 50)]
HAIRS = [(30, 25, 22), (75, 50, 30), (190, 155, 85), (150, 70, 35), (175, 175, 175)]


@dataclass(frozen=True)
class Targets:
    """N targets as parallel arrays. A target's identity is its row plus 1."""

    label: np.ndarray  # (N,) see `mvtrack.classes`
    size: np.ndarray  # (N, 3) length, width and height in metres
    hull: np.ndarray  # (N, 12, 3) corners in metres: forward, left, up
    colours: np.ndarray  # (N, 4, 3) RGB of shirt, trousers, skin and hair; a vehicle uses the first
    path: np.ndarray  # (S, N, 3) see `routes`

    @classmethod
    def dressed(
        cls, rng: np.random.Generator, people: np.ndarray, vehicles: np.ndarray, variety: float
    ) -> Self:
        """Targets on the given paths. `variety` is the number of distinct outfits for each target."""
        rows = []
        for paths in (people, vehicles):
            count = paths.shape[1]
            wardrobe = [outfit(rng, paths is people) for _ in range(max(round(count * variety), 1))]
            rows += [wardrobe[index % len(wardrobe)] for index in rng.permutation(count)]
        label = np.array([CLASSES[name] for name, _ in rows], int)
        build = 1 + rng.uniform(-1, 1, len(rows)) * np.where(label == PERSON, 0.1, 0.05)
        size = np.array([SIZES[name] for name, _ in rows]).reshape(-1, 3) * build[:, None]
        hull = np.array([corners(HULLS[name]) for name, _ in rows]).reshape(-1, 12, 3) * size[:, None]
        colours = np.array([colours for _, colours in rows], float).reshape(-1, 4, 3)
        return cls(label, size, hull, colours, np.concatenate([people, vehicles], 1))

    def __len__(self) -> int:
        return len(self.label)

    def at(self, times: np.ndarray) -> np.ndarray:
        """Poses (T, N, 3): x, y and heading."""
        step = np.clip(times / STEP, 0, len(self.path) - 1.001)
        before, part = step.astype(int), step[:, None, None] % 1
        return self.path[before] * (1 - part) + self.path[before + 1] * part


def corners(rectangles: list) -> list:
    """Each rectangle's corners, anticlockwise from the front right."""
    return [
        corner
        for back, front, half, z in rectangles
        for corner in ((front, -half, z), (front, half, z), (back, half, z), (back, -half, z))
    ]


def outfit(rng: np.random.Generator, person: bool) -> tuple[str, list]:
    def colour(vivid: float, brightest: float) -> np.ndarray:
        saturation = rng.uniform(0.55, 0.95) if rng.random() < vivid else rng.uniform(0, 0.12)
        value = rng.uniform(0.45 if saturation > 0.5 else 0.12, 1) * brightest
        return np.array(colorsys.hsv_to_rgb(rng.random(), saturation, value))

    name = "person" if person else "truck" if rng.random() < 0.15 else "car"
    return name, [
        colour(0.85 if person else 0.6, 245),
        colour(0.5, 170),
        rng.choice(SKINS),
        rng.choice(HAIRS),
    ]


def place(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """World points (..., K, 3) from points (..., K, 3) on targets whose poses are (..., 3)."""
    cos, sin = np.cos(pose[..., 2:]), np.sin(pose[..., 2:])
    forward, left, up = np.moveaxis(points, -1, 0)
    x, y = pose[..., :1] + cos * forward - sin * left, pose[..., 1:2] + sin * forward + cos * left
    return np.stack([x, y, np.broadcast_to(up, x.shape)], -1)
