"""The ground tracker's targets, cut wherever it may have swapped them, and how the pieces may join."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.ndimage import minimum_filter1d

from mvtrack.boxes import NO_ID
from mvtrack.geometry.places import UNIT
from mvtrack.geometry.planar import as_complex, as_rows, squared
from mvtrack.joins import paired, spread, unpaired
from mvtrack.step_tree import StepTree
from mvtrack.tables import Edges
from mvtrack.track.ground_clip import GroundTracks

# Times are in steps, and lengths in `UNIT`s.
LOST = 3  # unseen by all views, after which the tracker may have resumed on another target
CLOSE, PASSING = 0.8, 9  # within which it may have swapped two that pass, and the time that passing takes
RESUMED = 3.0  # log-odds that it has done neither
APART = -0.5  # log-odds against another that runs at the same time, for each step and each unit between them
REACH = np.array([25, 14])  # the longest gap that a course speaks for, among vehicles and among people
COURSE, BRIEFEST = 6, 3  # the time over which a course is taken, and the least
SLOWEST = 0.12  # a step: whoever is slower has no course
MISS, VEER = 0.3, 0.25  # by how much a course misses: at once, and for each unit that it runs on
ONWARD, ASTRAY = 3.0, -3.0  # log-odds of a course that hits, and of one that misses


@dataclass(frozen=True)
class Segments:
    """Each target at each step at which a view has it, sorted by target and then by step."""

    keys: np.ndarray  # the target paired with the step
    xy: np.ndarray  # complex units
    segment: np.ndarray
    person: int  # 1 among people and 0 among vehicles

    @classmethod
    def of(cls, tracks: Sequence[GroundTracks], passes: bool) -> Self:
        """With `passes`, targets are also cut where they pass each other, for appearance to decide."""
        known = [found.target != NO_ID for found in tracks]
        keys = np.concatenate(
            [paired(f.target, f.sightings.step)[own] for f, own in zip(tracks, known, strict=True)]
        )
        xy = np.concatenate([f.xy[own] for f, own in zip(tracks, known, strict=True)])
        person = np.concatenate([found.sightings.solids.person for found in tracks])
        keys, which = np.unique(keys, return_inverse=True)
        xy = np.column_stack([np.bincount(which, axis) / np.bincount(which) for axis in xy.T])
        most = int(2 * person.sum() > len(person))
        segments = cls(keys, as_complex(xy) / UNIT[most], np.zeros(len(keys), int), most)
        begins = np.diff(keys, prepend=-(1 << 32)) > LOST + 1
        if passes and len(keys):
            places = as_rows(segments.xy), unpaired(keys)[1]
            gap = StepTree(*places).query(*places, 2)[0][:, 1]
            begins |= (gap < CLOSE) & (gap == minimum_filter1d(gap, PASSING))
        return replace(segments, segment=begins.cumsum() - 1)

    def __len__(self) -> int:
        return int(self.segment.max(initial=-1)) + 1

    def find(self, found: GroundTracks) -> np.ndarray:
        """The segment of each sighting, or NO_ID."""
        return np.append(NO_ID, self.segment)[
            self.keys.searchsorted(paired(found.target, found.sightings.step), "right")
        ]

    def edges(self) -> Edges:
        """Between segments."""
        first = np.flatnonzero(np.diff(self.segment, prepend=-1))
        last = np.append(first[1:], len(self.keys))[: len(first)] - 1
        resumes = np.diff(unpaired(self.keys[first])[0], prepend=-1) == 0
        after = np.flatnonzero(resumes)
        resumed = Edges(after - 1, after, np.full(len(after), RESUMED))
        return Edges.concatenate([resumed, self._apart(first, last), self._onward(first, last, resumes)])

    def _apart(self, first: np.ndarray, last: np.ndarray) -> Edges:
        """Nobody is in two places at once, whichever views show them."""
        target, step = unpaired(self.keys)
        order = np.argsort(step[first], kind="stable")
        a, b = spread(np.arange(len(order)) + 1, step[first[order]].searchsorted(step[last[order]], "right"))
        a, b = order[a], order[b]
        start, end = step[first[b]], np.minimum(step[last[a]], step[last[b]])
        ours, theirs = (
            self.xy[self.keys.searchsorted(paired(target[first[k]], (start + end) // 2))] for k in (a, b)
        )
        return Edges(a, b, APART * (end - start + 1) * np.abs(ours - theirs).clip(1, 10))

    def _onward(self, first: np.ndarray, last: np.ndarray, resumes: np.ndarray) -> Edges:
        """A target that begins where another was heading, and goes its way, has crossed a blind spot."""
        step, lasting = unpaired(self.keys)[1], last - first >= BRIEFEST
        ends, starts = np.flatnonzero(lasting & ~np.roll(resumes, -1)), np.flatnonzero(lasting & ~resumes)
        starts, end = starts[np.argsort(step[first[starts]], kind="stable")], step[last[ends]]
        a, b = spread(*step[first[starts]].searchsorted([end - BRIEFEST + 1, end + REACH[self.person]]))
        a, b = ends[a], starts[b]
        leaving = self._course(np.maximum(last[a] - COURSE, first[a]), last[a])
        arriving = self._course(first[b], np.minimum(first[b] + COURSE, last[b]))
        (time, place, _), velocity = np.subtract(arriving, leaving), np.array([leaving[2], arriving[2]])
        miss = squared(place - velocity * time).mean(axis=0)
        variance = MISS**2 + VEER**2 * squared(velocity * time).min(axis=0)
        log_odds = ONWARD - miss / variance - np.log(variance / MISS**2) / 2
        opposed = (velocity[0] * velocity[1].conj()).real < 0
        told = (np.abs(velocity).min(axis=0) > SLOWEST) & ((log_odds > 0) | opposed)
        return Edges(a[told], b[told], np.where(opposed, ASTRAY, log_odds)[told])

    def _course(self, start: np.ndarray, end: np.ndarray) -> list[np.ndarray]:
        """The time, the place and the velocity midway between two rows."""
        time = unpaired(self.keys[[start, end]])[1]
        move = self.xy[end] - self.xy[start]
        return [time.mean(axis=0), self.xy[start] + move / 2, move / (time[1] - time[0])]
