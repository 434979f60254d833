"""A rendered scene: its truth, its noisy detections, its frames and its files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mvtrack.boxes import NO_ID, Boxes, sizes
from mvtrack.io.mot.files import write_mot
from mvtrack.report.encode import write_video
from mvtrack.simulate.scene.cameras import Camera
from mvtrack.simulate.scene.ground import Ground
from mvtrack.simulate.scene.paint import Painter
from mvtrack.simulate.scene.sight import sightings
from mvtrack.simulate.scene.targets import Targets


@dataclass(frozen=True)
class RenderedScene:
    """Targets and cameras on flat ground. Nothing is worked out or drawn until it is asked for."""

    seed: int
    frames: int  # in each view
    fps: float
    cameras: dict[str, Camera]
    targets: Targets
    ground: Ground

    def times(self, view: str) -> np.ndarray:
        """The true time of each of the view's frames."""
        return self.cameras[view].delay + np.arange(self.frames) / self.fps

    @cached_property
    def sightings(self) -> dict[str, Boxes]:
        """The truth, with the visible share of each target, from 0 to 1, as its score."""
        return {view: sightings(cam, self.targets, self.times(view)) for view, cam in self.cameras.items()}

    def truth(self, min_visible: float = 0.0) -> dict[str, Boxes]:
        """Exact boxes, cut at the frame's edge. By default hidden targets count, as in published truth."""
        kept = {view: seen[seen.score >= min_visible] for view, seen in self.sightings.items()}
        return {view: replace(boxes, score=np.ones(len(boxes))) for view, boxes in kept.items()}

    def detections(self, miss: float = 0.05, false: float = 0.1, jitter: float = 0.03) -> dict[str, Boxes]:
        """What a detector might find: the more hidden a target, the lower its score and its chance.

        `miss` is the share of plain targets lost, `false` the false boxes a frame, and `jitter` the
        deviation of each edge as a share of the box's size.
        """
        rng, found = np.random.default_rng(self.seed), {}
        for view, seen in self.sightings.items():
            size = np.array(self.cameras[view].size)
            hits = seen[rng.random(len(seen)) < (1 - miss) * np.interp(seen.score, [0.15, 0.55], [0, 1])]
            xyxy = hits.xyxy + rng.normal(0, jitter, (len(hits), 4)) * np.tile(sizes(hits.xyxy), 2)
            score = np.clip(0.3 + 0.62 * hits.score + rng.normal(0, 0.04, len(hits)), 0.1, 0.99)
            like = seen[rng.integers(len(seen), size=rng.poisson(false * self.frames) if len(seen) else 0)]
            corner = rng.random((len(like), 2)) * (size - sizes(like.xyxy))
            boxes = Boxes.of(
                np.r_[hits.frame, rng.integers(1, self.frames + 1, len(like))],
                np.r_[xyxy, np.c_[corner, corner + sizes(like.xyxy)]].clip(0, np.tile(size, 2)),
                NO_ID,
                np.r_[score, 0.1 + 0.7 * rng.beta(1.5, 3, len(like))],
                np.r_[hits.label, like.label],
            )
            found[view] = boxes[np.lexsort([-boxes.score, boxes.frame])]  # the order must not tell identities
        return found

    @cached_property
    def _painters(self) -> dict[str, Painter]:
        return {view: Painter(camera, self.ground, self.targets) for view, camera in self.cameras.items()}

    def image(self, view: str, frame: int) -> np.ndarray:
        """One RGB frame, counted from 1."""
        return self._painters[view](self.cameras[view].delay + (frame - 1) / self.fps)

    def images(self, view: str) -> Iterator[np.ndarray]:
        return (self.image(view, frame) for frame in range(1, self.frames + 1))

    def save(self, folder: Path, videos: bool = True) -> Path:
        """Writes `<view>.mp4`, `det/` and `gt/` (class in column 8, visibility in 9); returns the folder."""
        for name in ("gt", "det"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        for view, found in self.detections().items():
            write_mot(folder / "det" / f"{view}.txt", found, labels=True)
            seen = self.sightings[view]
            rows = np.c_[seen.frame, seen.id, seen.xyxy[:, :2], sizes(seen.xyxy), seen.label, seen.score]
            np.savetxt(folder / "gt" / f"{view}.txt", rows, "%d,%d,%.2f,%.2f,%.2f,%.2f,1,%d,%.2f,-1")
        for view in self.cameras if videos else ():
            write_video(folder / f"{view}.mp4", self.images(view), self.fps)
        return folder
