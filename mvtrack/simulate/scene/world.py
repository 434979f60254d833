"""A rendered scene: its truth, its noisy detections, its frames and its files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from mvtrack.boxes import NO_ID, Boxes, sizes
from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.rig import Rig, Scale
from mvtrack.io.ground import write_ground
from mvtrack.io.mot.files import write_mot
from mvtrack.io.rig import write_rig
from mvtrack.joins import paired, unpaired
from mvtrack.report.encode import write_video
from mvtrack.simulate.scene.paint import Painter
from mvtrack.simulate.scene.recorders import VirtualRecorder
from mvtrack.simulate.scene.scenery import Scenery
from mvtrack.simulate.scene.sight import sightings
from mvtrack.simulate.scene.targets import Targets


@dataclass(frozen=True)
class RenderedScene:
    """Targets and cameras on flat ground. Nothing is worked out or drawn until it is asked for."""

    seed: int
    frames: int  # in each view
    fps: float
    cameras: dict[str, VirtualRecorder]
    targets: Targets
    scenery: Scenery

    def times(self, view: str) -> np.ndarray:
        """The true time of each of the view's frames."""
        return self.cameras[view].true_times(np.arange(self.frames) / self.fps)

    def resize(self, scale: float) -> Self:
        """The same scene, with every view's size in pixels multiplied."""
        return replace(self, cameras={view: camera.resize(scale) for view, camera in self.cameras.items()})

    def rig(self) -> Rig:
        """The true cameras. One that moves has a pose at every frame."""
        cameras = {view: camera.calibration(self.times(view)) for view, camera in self.cameras.items()}
        return Rig(cameras, dict.fromkeys(cameras, 1), {1: Scale("rig")})

    def points(self, view: str) -> np.ndarray:
        """Rows of u, v, x, y: pixels in the lower part of the first frame, and their places on the ground."""
        camera, start = self.cameras[view], self.times(view)[:1]
        grid = np.mgrid[0.1:0.9:3j, 0.6:0.95:2j].reshape(2, -1).T * camera.size
        places = camera.pinhole(start).to_ground(camera.undistort(grid) + np.array(camera.size) / 2)
        return np.c_[grid, places][np.isfinite(places[:, 0])]

    def ground_paths(self) -> GroundPaths:
        """Where each target is, at each step at which the truth of any view has it."""
        start = next(iter(self.cameras.values())).delay
        keys = [
            paired(np.rint((self.times(view)[seen.frame - 1] - start) * self.fps), seen.id)
            for view, seen in self.sightings.items()
        ]
        seen, views = np.unique(np.concatenate(keys), return_counts=True)
        step, identity = unpaired(seen)
        steps, which = np.unique(step, return_inverse=True)
        before, xy, after = (
            self.targets.at(start + steps / self.fps + lead)[which, identity - 1, :2]
            for lead in (-1e-3, 0, 1e-3)
        )
        speed = np.fmax(*np.linalg.norm([after - xy, xy - before], axis=2)) / 1e-3
        label = self.targets.label[identity - 1]
        return GroundPaths(step + 1, step / self.fps, identity, label, xy, speed, views, np.ones_like(step))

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
            true = Boxes.of(hits.frame, xyxy.clip(0, np.tile(size, 2)), NO_ID, score, hits.label)
            boxes = Boxes.concatenate([true, self._false_boxes(rng, view, false)])
            found[view] = boxes[np.lexsort([-boxes.score, boxes.frame])]  # the order must not tell identities
        return found

    def _false_boxes(self, rng: np.random.Generator, view: str, rate: float) -> Boxes:
        """`rate` weak boxes a frame, of the targets' shapes, anywhere."""
        seen, size = self.sightings[view], np.array(self.cameras[view].size)
        like = seen[rng.integers(len(seen), size=rng.poisson(rate * self.frames) if len(seen) else 0)]
        corner = rng.random((len(like), 2)) * (size - sizes(like.xyxy))
        frame, xyxy = rng.integers(1, self.frames + 1, len(like)), np.c_[corner, corner + sizes(like.xyxy)]
        return Boxes.of(frame, xyxy, NO_ID, 0.1 + 0.7 * rng.beta(1.5, 3, len(like)), like.label)

    @cached_property
    def _painters(self) -> dict[str, Painter]:
        return {view: Painter(camera, self.scenery, self.targets) for view, camera in self.cameras.items()}

    def image(self, view: str, frame: int) -> np.ndarray:
        """One RGB frame, counted from 1."""
        return self._painters[view](float(self.cameras[view].true_times(np.array((frame - 1) / self.fps))))

    def images(self, view: str) -> Iterator[np.ndarray]:
        return (self.image(view, frame) for frame in range(1, self.frames + 1))

    def save(self, folder: Path, videos: bool = True) -> Path:
        """Writes `<view>.mp4`, `det/`, `gt/`, `points/`, `rig.json` and `ground.csv`; returns the folder."""
        for name in ("gt", "det", "points"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        write_rig(folder / "rig.json", self.rig())
        write_ground(folder / "ground.csv", self.ground_paths())
        for view, found in self.detections().items():
            write_mot(folder / "det" / f"{view}.txt", found, labels=True)
            seen = self.sightings[view]
            rows = np.c_[seen.frame, seen.id, seen.xyxy[:, :2], sizes(seen.xyxy), seen.label, seen.score]
            np.savetxt(folder / "gt" / f"{view}.txt", rows, "%d,%d,%.2f,%.2f,%.2f,%.2f,1,%d,%.2f,-1")
            points = folder / "points" / f"{view}.csv"
            np.savetxt(points, self.points(view), "%.2f,%.2f,%.4f,%.4f", header="u,v,x,y", comments="")
        for view in self.cameras if videos else ():
            write_video(folder / f"{view}.mp4", self.images(view), self.fps)
        return folder
