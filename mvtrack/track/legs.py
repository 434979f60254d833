"""The ground tracker's targets, cut wherever it may have changed one for another, and how the pieces may join."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.spatial import KDTree

from mvtrack.boxes import NO_ID
from mvtrack.geometry.places import UNIT
from mvtrack.geometry.planar import as_complex, as_rows, squared
from mvtrack.joins import paired, spread, unpaired
from mvtrack.tables import Edges
from mvtrack.track.on_ground import GroundTracks

# Times are in steps, and lengths in `UNIT`s.
LOST = 3  # unseen by all views, after which the tracker may have resumed on another target
CLOSE, PASSING = 0.8, 9  # within which it may have swapped two that pass, and the time that passing takes
RESUMED = 3.0  # log-odds that it has done neither
APART, EVERY, RIVALS = (
    -2.0,
    5,
    8,
)  # log-odds against one of its nearest targets, for every so many steps together
REACH, OVERLAP, COURSE = (
    14,
    3,
    6,
)  # the longest gap that a straight course bridges; and the time that shows one
MISS, VEER = 0.3, 0.25  # by how much a course misses: at once, and for each unit that it runs on
SLOWEST = 0.12  # a step: whoever is slower has no course
ONWARD = 3.0  # log-odds of a course that hits
FAR = 1e6  # metres between steps, so that one tree of neighbours serves all steps


@dataclass(frozen=True)
class Legs:
    """Each target at each step at which a view has it, sorted by target and then by step."""

    keys: np.ndarray  # the target paired with the step
    xy: np.ndarray  # complex units
    leg: np.ndarray

    @classmethod
    def of(cls, tracks: Sequence[GroundTracks], passes: bool) -> Self:
        """Targets are cut where they pass each other only if appearance can then tell them apart: `passes`."""
        known = [found.target != NO_ID for found in tracks]
        keys = np.concatenate(
            [paired(f.target, f.sightings.step)[own] for f, own in zip(tracks, known, strict=True)]
        )
        xy = np.concatenate([f.xy[own] for f, own in zip(tracks, known, strict=True)])
        person = np.concatenate([found.sightings.solids.person for found in tracks])
        keys, which = np.unique(keys, return_inverse=True)
        xy = np.column_stack([np.bincount(which, axis) / np.bincount(which) for axis in xy.T])
        legs = cls(keys, as_complex(xy) / UNIT[int(2 * person.sum() > len(person))], np.zeros(len(keys), int))
        begins = np.diff(keys, prepend=-(1 << 32)) > LOST + 1
        if passes and len(keys):
            gap = legs._nearest(np.arange(len(keys)), 1)[0][:, 0]
            begins |= (gap < CLOSE) & (gap == minimum_filter1d(gap, PASSING))
        return cls(keys, legs.xy, begins.cumsum() - 1)

    def __len__(self) -> int:
        return int(self.leg.max(initial=-1)) + 1

    def find(self, found: GroundTracks) -> np.ndarray:
        """The leg of each sighting, or NO_ID."""
        return np.append(NO_ID, self.leg)[
            self.keys.searchsorted(paired(found.target, found.sightings.step), "right")
        ]

    def edges(self) -> Edges:
        """Between legs."""
        first = np.flatnonzero(np.diff(self.leg, prepend=-1))
        resumes = np.diff(unpaired(self.keys[first])[0], prepend=-1) == 0
        after, some = np.flatnonzero(resumes), np.flatnonzero(unpaired(self.keys)[1] % EVERY == 0)
        distance, near = self._nearest(some, RIVALS)
        own, column = np.nonzero(np.isfinite(distance))
        return Edges.concatenate(
            [
                Edges(after - 1, after, np.full(len(after), RESUMED)),
                Edges(self.leg[some[own]], self.leg[some[near[own, column]]], np.full(len(own), APART)),
                self._onward(first, resumes),
            ]
        )

    def _nearest(self, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        places = np.column_stack([as_rows(self.xy[rows]), unpaired(self.keys[rows])[1] * FAR])
        return KDTree(places).query(places, range(2, count + 2), distance_upper_bound=FAR / 2)

    def _onward(self, first: np.ndarray, resumes: np.ndarray) -> Edges:
        """A target that begins where another was heading, and goes the same way, has crossed a blind spot."""
        step, last = unpaired(self.keys)[1], np.append(first[1:], len(self.keys))[: len(first)] - 1
        ends, starts = np.flatnonzero(~np.roll(resumes, -1)), np.flatnonzero(~resumes)
        starts = starts[np.argsort(step[first[starts]], kind="stable")]
        a, b = spread(
            *step[first[starts]].searchsorted([step[last[ends]] - OVERLAP, step[last[ends]] + REACH])
        )
        a, b = ends[a], starts[b]
        ongoing = (
            (last[a] - first[a] >= OVERLAP)
            & (last[b] - first[b] >= OVERLAP)
            & (step[first[b]] > step[first[a]])
            & (step[last[b]] > step[last[a]])
        )
        a, b = a[ongoing], b[ongoing]
        courses = (
            (np.maximum(last[a] - COURSE, first[a]), last[a]),
            (first[b], np.minimum(first[b] + COURSE, last[b])),
        )
        velocity = [(self.xy[end] - self.xy[start]) / (step[end] - step[start]) for start, end in courses]
        middle, time = (
            [(column[start] + column[end]) / 2 for start, end in courses] for column in (self.xy, step)
        )
        moves = [own * (time[1] - time[0]) for own in velocity]
        miss = sum(squared(middle[1] - middle[0] - move) for move in moves) / 2
        variance = MISS**2 + VEER**2 * np.minimum(*map(squared, moves))
        under_way = np.minimum(*map(squared, velocity)) > SLOWEST**2
        log_odds = under_way * ONWARD - miss / variance - np.log(variance / MISS**2) / 2
        return Edges(a[log_odds > 0], b[log_odds > 0], log_odds[log_odds > 0])
