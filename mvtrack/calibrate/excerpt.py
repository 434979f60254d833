"""The part of a clip from which cameras are calibrated, so that the cost does not grow with its length."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.calibrate.fixed.traces import Traces
from mvtrack.calibrate.single_view import Estimate, estimate_camera
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.ground_plane import is_eye_level
from mvtrack.geometry.people import fit_people, move_like_people
from mvtrack.geometry.rig import Rig
from mvtrack.geometry.sightings import Sightings, sight
from mvtrack.joins import paired
from mvtrack.tables import Observation
from mvtrack.track import pace
from mvtrack.track.stitching import stitch

STEPS, WINDOWS = 800, 4


@dataclass(frozen=True)
class Excerpt:
    """Of one view. What is derived from it is worked out when it is first needed."""

    view: Observation  # with only its boxes near the steps
    steps: np.ndarray  # increasing, and counted from time 0
    seconds: float  # of a step
    stitched: bool  # whether its ids are whole tracks, and not tracklets
    eye_level: bool
    people: bool  # whether its tall boxes of unknown class are people

    @classmethod
    def of(
        cls, view: Observation, steps: np.ndarray, seconds: float, stitched: bool, camera: Camera | None
    ) -> Self:
        cut = cls(view, steps, seconds, stitched, False, False).retime(view, steps)
        if (cut.view.boxes.id == NO_ID).all():
            return cut
        eye_level = is_eye_level(cut.view)
        people = fit_people(cut.view, camera) if camera else eye_level or move_like_people(cut.view)
        return replace(cut, eye_level=eye_level, people=people)

    def retime(self, view: Observation, steps: np.ndarray) -> Self:
        """Of the same view, once its clock has been set."""
        near = np.isin(np.round(view.times / self.seconds).astype(int), steps[:, None] + [-1, 0, 1])
        boxes = view.boxes[near[view.boxes.frame - view.first]]
        return replace(self, view=view.with_boxes(boxes), steps=steps[view.runs_at(steps * self.seconds)])

    @property
    def times(self) -> np.ndarray:
        return self.steps * self.seconds

    @cached_property
    def sightings(self) -> Sightings:
        """Of its tracks. Tracklets are joined where motion suggests."""
        view = self.view if self.stitched else stitch(self.view)
        # Tracklets of one identity may overlap by a few frames, of which one box counts.
        first = np.unique(paired(view.boxes.id, view.boxes.frame), return_index=True)[1]
        ids = np.full(len(view.boxes), NO_ID)
        ids[first] = view.boxes.id[first]
        return sight(view.with_boxes(view.boxes.with_ids(ids)), self.times, self.people)

    @cached_property
    def descriptor(self) -> np.ndarray:
        """For each sighting, its track's mean appearance less the view's, which is mostly its light."""
        boxes, track = self.view.boxes, np.unique(self.sightings.id, return_inverse=True)[1]
        own = (boxes.embedding if boxes.embedding.shape[1] else boxes.descriptor)[self.sightings.row].astype(
            "f4"
        )
        total = np.add.reduceat(own, np.flatnonzero(np.diff(track, prepend=-1))) if own.size else own
        length = np.linalg.norm(total, axis=1, keepdims=True)
        mean = total / length.clip(1e-6)
        mean -= (length > 0) * mean.sum(axis=0) / max(np.count_nonzero(length), 1)
        return (mean / np.linalg.norm(mean, axis=1, keepdims=True).clip(1e-6))[track]

    @cached_property
    def estimate(self) -> Estimate:
        return estimate_camera(self.view, self.sightings, self.times, self.people)

    @cached_property
    def traces(self) -> Traces:
        return self.trace(self.estimate)

    def trace(self, estimate: Estimate) -> Traces:
        return Traces.of(
            estimate, self.sightings.orient(estimate.camera, self.times), self.steps, self.descriptor
        )


def make_excerpts(
    views: Sequence[Observation], rig: Rig, limit: float = 0.0, stitched: bool = False
) -> list[Excerpt]:
    """At the same steps in all views, whose clocks may differ by `limit` seconds."""
    seconds = pace.step_seconds(views, pace.tempo(views))
    steps = _choose_steps(views, seconds, limit / seconds)
    return [Excerpt.of(view, steps, seconds, stitched, rig.cameras.get(view.name)) for view in views]


def _choose_steps(views: Sequence[Observation], seconds: float, reach: float) -> np.ndarray:
    """All of a short clip's steps, or a few windows with targets, each several times `reach` long."""
    views = [view for view in views if len(view.boxes)]
    if not views:
        return np.zeros(0, int)
    ends = np.concatenate([view.time_of(view.boxes.frame[[0, -1]]) for view in views]) / seconds
    length = max(STEPS // WINDOWS, int(4 * reach))
    if np.ptp(ends) < WINDOWS * length:
        return np.arange(round(ends.min()), round(ends.max()) + 1)
    busy = np.concatenate([view.time_of(view.boxes.frame[:: len(view.boxes) // 2000 + 1]) for view in views])
    middles = np.quantile(busy / seconds, (np.arange(WINDOWS) + 0.5) / WINDOWS, method="nearest").astype(int)
    return np.unique(middles[:, None] + np.arange(length) - length // 2)
