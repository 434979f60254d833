"""What the stages hand to each other: observations, evidence, links and the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes
from mvtrack.classes import names_by_label
from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.rig import Rig
from mvtrack.joins import nearest
from mvtrack.settings import DEFAULT_FPS
from mvtrack.sources import Recording
from mvtrack.zones.events import Counts

MODELS = ("above", "mixed", "upright")  # of a pair of views, by how many of them are at eye level


@dataclass(frozen=True)
class Observation:
    """All that is known of one view over F consecutive frames, without its pixels."""

    name: str
    size: tuple[int, int]  # width and height in pixels
    first: int  # the number of the first frame
    times: np.ndarray  # (F,) increasing seconds, on the clock that all views share
    examined: np.ndarray  # (F,) whether the frame was searched for targets; boxes lie only on these
    boxes: Boxes  # weak ones too; after tracking, `id` is a tracklet, numbered across all views
    strong: float  # the score from which a box can start a tracklet
    # (F, 2, 3) affine maps from the previous frame's pixels to this one's; NaN at a cut; None without pixels
    camera_motion: np.ndarray | None = None
    source: Recording | None = None  # where pixels can be read again
    working_size: tuple[int, int] | None = None  # at which its pixels were examined
    rate_stated: bool = True  # False where `times` rest on a frame rate that was only assumed
    classes: tuple[str, ...] = ()  # the names of a model's own classes among its boxes

    def time_of(self, frame: np.ndarray) -> np.ndarray:
        return self.times[frame - self.first]

    def frame_at(self, time: np.ndarray) -> np.ndarray:
        """The frame nearest to each time."""
        return self.first + nearest(self.times, time)

    def step_at(self, time: np.ndarray) -> np.ndarray:
        """The frame nearest to each time, counted on past either end of the view."""
        beyond = (time - np.clip(time, self.times[0], self.times[-1])) / self.seconds_per_frame
        return self.frame_at(time) + np.round(beyond).astype(int)

    def time_at(self, step: np.ndarray) -> np.ndarray:
        """The inverse of `step_at`."""
        frame = np.clip(step, self.first, self.first + len(self.times) - 1)
        return self.time_of(frame) + (step - frame) * self.seconds_per_frame

    def runs_at(self, time: np.ndarray) -> np.ndarray:
        """Whether the view has a frame at each time: it has begun, has not ended, and has not lost it."""
        return np.abs(self.time_of(self.frame_at(time)) - time) <= 0.75 * self.seconds_per_frame

    @cached_property
    def seconds_per_frame(self) -> float:
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else 1.0

    @property
    def interval(self) -> float:
        """The mean seconds between frames, for showing. The median is off where timestamps are rounded."""
        count = len(self.times)
        return float(self.times[-1] - self.times[0]) / (count - 1) if count > 1 else 1 / DEFAULT_FPS

    @cached_property
    def seconds_per_look(self) -> float:
        """The typical time between examined frames."""
        times = self.times[self.examined]
        return float(np.median(np.diff(times))) if len(times) > 1 else 1.0

    def count_boxes(self) -> np.ndarray:
        """(F,) how many each frame has."""
        counts = np.zeros(len(self.times), int)
        for frame in spool.blocks(self.boxes.frame):
            np.add.at(counts, frame - self.first, 1)
        return counts

    def with_boxes(self, boxes: Boxes) -> Observation:
        return replace(self, boxes=boxes)

    def shifted(self, seconds: float) -> Observation:
        """The same view, taken to have started later."""
        return replace(self, times=self.times + seconds)


@dataclass(frozen=True)
class Edges:
    """Evidence that two tracklets are one target. Rows about the same two tracklets add up."""

    a: np.ndarray
    b: np.ndarray
    log_odds: np.ndarray

    @classmethod
    def concatenate(cls, tables: Sequence[Edges]) -> Edges:
        none = np.zeros(0, int)
        return cls(
            np.concatenate([none, *(table.a for table in tables)]),
            np.concatenate([none, *(table.b for table in tables)]),
            np.concatenate([np.zeros(0), *(table.log_odds for table in tables)]),
        )

    def between(self, group: np.ndarray) -> Edges:
        """The sums between groups of tracklets, one row for each pair, with `a < b`."""
        a, b = np.sort([group[self.a], group[self.b]], axis=0)
        keys, which = np.unique((a * len(group) + b)[a != b], return_inverse=True)
        return Edges(
            *np.divmod(keys, max(len(group), 1)), np.bincount(which, self.log_odds[a != b], len(keys))
        )


@dataclass(frozen=True)
class PairLink:
    """Whether, and how well, two views were found to show the same targets."""

    first: str
    second: str
    linked: bool
    confidence: float  # from 0 to 1
    model: str  # what explains the pair, such as "upright" or "appearance"
    offset: float = 0.0  # seconds by which the second view started after the first
    reason: str = ""  # why the pair did not link, and what to try


@dataclass(frozen=True)
class Association:
    """An associator's answer. It keeps each view's rows, but may change their tracklets and its times."""

    views: Sequence[Observation]
    edges: Edges
    links: Sequence[PairLink]
    rig: Rig | None = None  # the fixed cameras and the maps, if they were calibrated


@dataclass(frozen=True)
class Result:
    """A finished run."""

    views: Sequence[Observation]  # `boxes` are tracks: ids are identities from 1, each of one class
    detections: dict[str, Boxes]  # what the tracks were made from
    links: Sequence[PairLink]
    timings: dict[str, float] = field(default_factory=dict)  # seconds by stage
    rig: Rig = field(default_factory=Rig)
    ground: GroundPaths = field(default_factory=GroundPaths.empty)
    counts: Counts = field(default_factory=Counts)  # the zones, and their visits and crossings
    unedited: dict[str, Boxes] = field(default_factory=dict)  # the run's own tracks, once edits are applied

    @property
    def tracks(self) -> dict[str, Boxes]:
        return {view.name: view.boxes for view in self.views}

    @property
    def class_names(self) -> dict[int, str]:
        """The name of each `Boxes.label`."""
        return names_by_label(name for view in self.views for name in view.classes)


def release_tables(result: Result) -> None:
    """For code that picks rows here and there from a result that may be in files: see `spool`."""
    spool.release(
        *result.tracks.values(), *result.detections.values(), *result.unedited.values(), result.ground
    )


def linked_groups(views: Sequence[Observation], links: Sequence[PairLink]) -> dict[str, int]:
    """By each view's name, the number from 0 of the group that chains of linked pairs put it in."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    groups = DisjointSet(view.name for view in views)
    for link in links:
        if link.linked:
            groups.merge(link.first, link.second)
    return {v.name: k for k, names in enumerate(groups.subsets()) for v in views if v.name in names}
