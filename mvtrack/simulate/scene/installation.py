"""Scenes filmed by fixed 1920x1080 cameras at 15 fps, with the truth and boxes that a benchmark needs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from mvtrack.boxes import Boxes, sizes
from mvtrack.simulate.scene.recorders import VirtualRecorder
from mvtrack.simulate.scene.routes import STEP
from mvtrack.simulate.scene.scenery import Scenery
from mvtrack.simulate.scene.targets import Targets
from mvtrack.simulate.scene.world import RenderedScene

FPS = 15
SIZE = (1920, 1080)
FIELD = np.radians(70)
MIN_VISIBLE = 0.3


class Installation(RenderedScene):
    """Its truth leaves out targets over 70% hidden, and its detections tell nothing but their place."""

    @classmethod
    def of(
        cls,
        seed: int,
        seconds: float,
        cameras: Sequence[VirtualRecorder],
        people: np.ndarray | None = None,
        vehicles: np.ndarray | None = None,
    ) -> Self:
        """From the targets' paths. Two views are named `a` and `b`; more are `cam1`, `cam2`..."""
        paths = [part for part in (people, vehicles) if part is not None]
        people, vehicles = (paths[0][:, :0] if part is None else part for part in (people, vehicles))
        targets = Targets.dressed(np.random.default_rng([seed, 1]), people, vehicles, variety=1)
        names = "ab" if len(cameras) == 2 else [f"cam{index + 1}" for index in range(len(cameras))]
        extent = 30 + max(np.abs(camera.pose[:2]).max() for camera in cameras)
        scenery = Scenery(seed, extent, [], np.zeros((0, 3)))
        return cls(seed, round(seconds * FPS), FPS, dict(zip(names, cameras, strict=True)), targets, scenery)

    @cached_property
    def sightings(self) -> dict[str, Boxes]:
        return {view: seen[seen.score >= MIN_VISIBLE] for view, seen in super().sightings.items()}

    def detections(self, miss: float = 0.05, false: float = 0.0, jitter: float = 0.02) -> dict[str, Boxes]:
        """As the truth, less the share `miss`, with no classes, and with scores that ignore visibility."""
        rng, found = np.random.default_rng([self.seed, 2]), {}
        for view, seen in self.sightings.items():
            hits = seen[rng.random(len(seen)) >= miss]
            xyxy = hits.xyxy + rng.normal(0, jitter, (len(hits), 4)) * np.tile(sizes(hits.xyxy), 2)
            boxes = Boxes.of(hits.frame, xyxy, score=rng.uniform(0.85, 0.99, len(hits)))
            ghosts = self._false_boxes(rng, view, false)
            boxes = Boxes.concatenate([boxes, Boxes.of(ghosts.frame, ghosts.xyxy, score=ghosts.score)])
            found[view] = boxes[np.lexsort([-boxes.score, boxes.frame])]
        return found


def mount(
    rng: np.random.Generator, target: tuple[float, float], bearing: float, distance: float, height: float
) -> VirtualRecorder:
    """A fixed camera on a `bearing` from the `target`, which it faces, as nearly as a fitter gets them."""
    distance, height, field = np.array([distance, height, FIELD]) * (
        1 + rng.uniform(-1, 1, 3) * [0.06, 0.12, 0.04]
    )
    x, y = target + distance * np.array([np.cos(bearing), np.sin(bearing)])
    aim = rng.normal([bearing + np.pi, np.arctan2(height - 1, distance), 0], [0.03, 0.015, 0.008])
    still = np.zeros((0, 6))
    return VirtualRecorder(SIZE, field, np.array([x, y, height, *aim]), still, still, still)


def count_steps(seconds: float) -> int:
    """How many steps a path needs to outlast a recording."""
    return int((seconds + 2) / STEP)
