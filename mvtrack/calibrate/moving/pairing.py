"""One attempt to link two views: a map at a given offset, its candidate matches, and its score."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from mvtrack.calibrate.moving.beam_search import follow
from mvtrack.calibrate.moving.candidates import Candidates, rows_matched
from mvtrack.calibrate.moving.link_decision import LinkScore
from mvtrack.calibrate.moving.samples import Pair, Trajectories
from mvtrack.calibrate.moving.smoother import fit_maps
from mvtrack.geometry.homography import interpolate

STEP_LENGTH = 0.5  # ground units that the faster targets cover in one step
STEP_SECONDS = (0.1, 0.4)


def sample_spacing(first: Trajectories, second: Trajectories) -> float:
    """Set by the targets' speed, because a frame rate may be assumed or wrong."""
    return float(np.clip(STEP_LENGTH / max(min(first.speed, second.speed), 1e-6), *STEP_SECONDS))


@dataclass(frozen=True)
class Pairing:
    candidates: Candidates
    score: LinkScore

    @classmethod
    def search(
        cls, first: Trajectories, second: Trajectories, offset: float, most: int = 0
    ) -> Pairing | None:
        """From nothing but the two views' paths: all of them, or at `most` so many steps of their middle."""
        pair = Pair.of(first, second, offset, sample_spacing(first, second))
        if 0 < most < len(pair.times):
            pair = Pair.at(first, second, offset, pair.times[(len(pair.times) - most) // 2 :][:most])
        if not len(pair.times):
            return None
        course = follow(pair)
        a = np.flatnonzero(course.partner >= 0)
        return cls.from_matches(pair, a, course.partner[a], course.maps)

    @classmethod
    def from_tracklets(cls, pair: Pair, same: sparse.csr_array, earlier: Pairing | None) -> Pairing | None:
        """From a table of which tracklets are the `same` target."""
        start = None
        if earlier and earlier.score.linked:
            delay = pair.first.time.min() - earlier.pair.first.time.min()
            start = interpolate(earlier.candidates.fit.maps, earlier.pair.times + delay, pair.times)
        found = cls.from_matches(pair, *rows_matched(pair, *same.nonzero()), start)
        if found is None:
            return None
        # From eye level, a leftover is more often a box that occlusion has spoilt.
        return replace(found, candidates=found.candidates.calibrate()) if pair.model == "above" else found

    @classmethod
    def from_matches(
        cls, pair: Pair, a: np.ndarray, b: np.ndarray, start: np.ndarray | None
    ) -> Pairing | None:
        if len(a) < 3:
            return None
        candidates = Candidates.of(pair, fit_maps(pair, a, b, start))
        return cls(candidates, LinkScore.of(candidates))

    @property
    def pair(self) -> Pair:
        return self.candidates.pair


Pairings = dict[tuple[int, int], Pairing | None]
"""By the places of the two views."""


def best(*pairings: Pairing | None) -> Pairing | None:
    return max(filter(None, pairings), key=lambda pairing: pairing.score.log_likelihood_ratio, default=None)
