"""Tracklets as paths on the ground, and where they are at chosen times."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import ConvexHull

from mvtrack.geometry.ground_plane import GroundPlane, anchor_boxes
from mvtrack.geometry.planar import Noise, as_complex
from mvtrack.joins import nearest, paired, spread
from mvtrack.rows import Table
from mvtrack.step_tree import StepTree
from mvtrack.tables import MODELS, Observation
from mvtrack.track_index import TrackIndex

CROWD_RADIUS = 2.5  # ground units
SMOOTH = 0.2  # seconds on either side
ECHO = 0.4  # seconds for which a box's error lasts


@dataclass(frozen=True)
class Samples(Table):
    """Where a view's targets are at each of several steps, sorted by step."""

    step: np.ndarray
    tracklet: np.ndarray
    kind: np.ndarray
    xy: np.ndarray  # (N, 2)
    noise: Noise
    size: np.ndarray  # the log of the size on the ground
    velocity: np.ndarray  # (N, 2) ground units a second

    @classmethod
    def of(cls, step: np.ndarray, tracklet: np.ndarray, kind: np.ndarray, places: np.ndarray) -> Self:
        """`places` has the columns of `GroundPlane.place`, and then the velocity if that is known."""
        noise = Noise.of(places[:, [[2, 3], [3, 4]]])
        return cls(step, tracklet, kind, places[:, :2], noise, places[:, 5], places[:, 6:])

    def __len__(self) -> int:
        return len(self.step)

    @cached_property
    def place(self) -> np.ndarray:
        return as_complex(self.xy)

    @cached_property
    def basis(self) -> np.ndarray:
        """(N, 8) what each of a map's entries is multiplied by."""
        whole = np.column_stack([self.xy, np.ones(len(self))])
        return np.hstack([whole, 1j * whole, self.xy])

    def rows(self, step: int) -> slice:
        return slice(*self.step.searchsorted([step, step + 1]).tolist())

    def later(self, steps: int) -> np.ndarray:
        """The row of each sample's tracklet some steps later, or -1."""
        keys, wanted = paired(self.step, self.tracklet), paired(self.step + steps, self.tracklet)
        rows = nearest(keys, wanted)
        return np.where(keys[rows] == wanted, rows, -1)

    @cached_property
    def tree(self) -> StepTree:
        return StepTree(self.xy, self.step)

    @cached_property
    def chance(self) -> np.ndarray:
        """The log density of targets around each sample: how easily something lands on one by accident."""
        distance = self.tree.query(self.xy, self.step, 6, 3 * CROWD_RADIUS)[0] / CROWD_RADIUS
        return np.log(np.exp(-(distance**2) / 2).sum(axis=1) / (2 * np.pi * CROWD_RADIUS**2))


@dataclass(frozen=True)
class Trajectories:
    """One view's tracklets on its ground, whose origin is moved to the middle of them."""

    ground: GroundPlane
    origin: np.ndarray
    index: TrackIndex
    time: np.ndarray  # of each of `index.rows`
    places: np.ndarray  # (N, 8) the columns of `GroundPlane.place`, then the velocity
    kinds: np.ndarray  # of each track
    period: float  # seconds between frames

    @classmethod
    def of(cls, view: Observation, eye_level: bool) -> Self:
        index = TrackIndex.of(view.boxes)
        view = _smooth(view, index)
        ground = GroundPlane.of(view, eye_level)
        places = ground.place(view)[index.rows]
        origin = np.median(places[:, :2], axis=0)
        places[:, :2] -= origin
        period = float(np.median(np.diff(view.times))) if len(view.times) > 1 else 1.0
        time = view.time_of(view.boxes.frame[index.rows])
        paths = cls(ground, origin, index, time, places, index.kinds(view.boxes), period)
        moved = paths.at(index.track, time + ECHO)[:, :2] - paths.at(index.track, time - ECHO)[:, :2]
        seconds = np.minimum(time + ECHO, time[index.stop - 1][index.track]) - np.maximum(
            time - ECHO, time[index.start][index.track]
        )
        return replace(paths, places=np.hstack([places, moved / np.maximum(seconds, ECHO / 2)[:, None]]))

    @cached_property
    def radius(self) -> float:
        """The typical distance of a target from the origin."""
        return max(float(np.median(np.linalg.norm(self.places[:, :2], axis=1))), 2.0)

    @cached_property
    def borders(self) -> np.ndarray:
        """(3, M) the lines around the part of the ground where this view finds targets; negative inside."""
        corners = self.places[:: len(self.places) // 2000 + 1, None, :2] + 0.1 * np.array(
            [[1, 0], [-1, 1], [-1, -1]]
        )
        return ConvexHull(corners.reshape(-1, 2)).equations.T

    def place(self, xyxy: np.ndarray) -> np.ndarray:
        """Roughly where boxes are, as `covers` takes it."""
        anchor, size = anchor_boxes(xyxy, self.ground.eye_level)
        lifted = anchor @ self.ground.lift[:, :2].T + self.ground.lift[:, 2]
        scale = size * (np.clip(lifted[:, 2], size / 5, size * 5) / size) ** self.ground.trust
        return lifted[:, :2] / scale[:, None] - self.origin

    def covers(self, xy: np.ndarray) -> np.ndarray:
        return (xy @ self.borders[:2] < -self.borders[2]).all(axis=-1)

    @cached_property
    def _clock(self) -> tuple[np.ndarray, np.ndarray]:
        """The tracks laid end to end in time, so that one search serves them all; and each track's delay."""
        delay = np.arange(len(self.index.ids)) * (np.ptp(self.time) + 1)
        return self.time + delay[self.index.track], delay

    def at(self, track: np.ndarray, time: np.ndarray) -> np.ndarray:
        """The places of tracks at any times; before and after a track, those of its ends."""
        clock, delay = self._clock
        start, last = self.index.start[track], self.index.stop[track] - 1
        time = np.clip(time + delay[track], clock[start], clock[last])
        before = np.clip(clock.searchsorted(time, "right") - 1, start, last)
        after = np.minimum(before + 1, last)
        share = ((time - clock[before]) / np.maximum(clock[after] - clock[before], 1e-9))[:, None]
        return (1 - share) * self.places[before] + share * self.places[after]

    def sample(self, times: np.ndarray) -> Samples:
        begins, ends = self.time[self.index.start], self.time[self.index.stop - 1]
        track, step = spread(*times.searchsorted([begins - self.period / 2, ends + self.period / 2]))
        order = np.argsort(step, kind="stable")
        track, step = track[order], step[order]
        return Samples.of(step, self.index.ids[track], self.kinds[track], self.at(track, times[step]))

    @cached_property
    def speed(self) -> float:
        """Of the faster targets, in ground units a second."""
        return float(np.quantile(np.linalg.norm(self.places[:, 6:], axis=1), 0.7))


def _smooth(view: Observation, index: TrackIndex) -> Observation:
    """The view with each tracked box on the straight line through its neighbours in time."""
    first, last = index.window(int(SMOOTH / view.seconds_per_look + 0.5))
    xyxy, frame = view.boxes.xyxy.copy(), view.boxes.frame[index.rows, None]
    frame = frame - frame[index.start][index.track]

    def around(values: np.ndarray) -> np.ndarray:
        total = values.cumsum(axis=0)
        return (total[last] - total[first] + values[first]) / (last - first + 1)[:, None]

    middle, mean = around(frame), around(xyxy[index.rows])
    slope = (around(frame * xyxy[index.rows]) - middle * mean) / (around(frame**2) - middle**2 + 1e-3)
    # A size changes slowly, so only the centre follows the slope.
    xyxy[index.rows] = mean + np.tile((slope[:, :2] + slope[:, 2:]) / 2, 2) * (frame - middle)
    return view.with_boxes(replace(view.boxes, xyxy=xyxy))


@dataclass(frozen=True)
class Pair:
    """Two views sampled at the steps in which both have targets."""

    first: Trajectories
    second: Trajectories
    offset: float  # seconds added to the second view's times
    times: np.ndarray
    a: Samples
    b: Samples

    @classmethod
    def of(cls, first: Trajectories, second: Trajectories, offset: float, seconds: float) -> Self:
        """Sampled at the first view's frames, about `seconds` apart."""
        times = np.unique(first.time)
        times = times[np.unique((times - times[0] + 1e-6) // seconds, return_index=True)[1]]
        return cls.at(first, second, offset, times)

    @classmethod
    def at(cls, first: Trajectories, second: Trajectories, offset: float, times: np.ndarray) -> Self:
        times = times[np.unique(second.sample(times - offset).step)]
        return cls(first, second, offset, times, first.sample(times), second.sample(times - offset))

    @cached_property
    def share(self) -> float:
        """How much of an independent vote one step is."""
        return min(float(np.median(np.diff(self.times))) / ECHO, 1.0) if len(self.times) > 1 else 1.0

    @property
    def model(self) -> str:
        return self.model_of(self.first, self.second)

    @staticmethod
    def model_of(first: Trajectories, second: Trajectories) -> str:
        return MODELS[first.ground.eye_level + second.ground.eye_level]
