"""One attempt to link two views: a map at a given offset, its candidate matches, and its score."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from mvtrack.calibrate.moving.beam_search import follow
from mvtrack.calibrate.moving.candidates import Candidates, rows_matched
from mvtrack.calibrate.moving.link_decision import LinkScore
from mvtrack.calibrate.moving.samples import Pair, Trajectories
from mvtrack.calibrate.moving.smoother import RATES, fit_maps
from mvtrack.geometry.homography import interpolate

STEP_LENGTH = 0.5  # ground units that the faster targets cover in one step
STEP_SECONDS = (0.1, 0.4)
WHOLE = 0.85  # the share of matched targets from which a map is taken to fit all of the ground
LOOSENING = (30.0, 10.0, 6.0, 3.0)  # factors on the noise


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
        found = cls.from_matches(pair, a, course.partner[a], course.maps)
        if found is None:
            return None
        if found.score.share < WHOLE:  # a map can fit one part of the ground and miss the rest
            return best(found, found.widen())
        return found

    def widen(self) -> Pairing:
        """Matches loosely at first and then ever more tightly, which draws in the targets it missed."""
        pairing, rate = self, self.candidates.fit.rate
        for roughness in LOOSENING:
            loose = Candidates.of(self.pair, replace(pairing.candidates.fit, roughness=roughness))
            pairing = pairing._refit(loose, (rate,))
        return pairing._refit(pairing.candidates, RATES)

    def _refit(self, old: Candidates, rates: tuple[float, ...]) -> Pairing:
        a, b = old.a[old.matched], old.b[old.matched]
        return self.from_matches(old.pair, a, b, old.fit.maps, rates) or self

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
        cls,
        pair: Pair,
        a: np.ndarray,
        b: np.ndarray,
        start: np.ndarray | None,
        rates: tuple[float, ...] = RATES,
    ) -> Pairing | None:
        if len(a) < 3:
            return None
        candidates = Candidates.of(pair, fit_maps(pair, a, b, start, rates))
        return cls(candidates, LinkScore.of(candidates))

    @property
    def pair(self) -> Pair:
        return self.candidates.pair


Pairings = dict[tuple[int, int], Pairing | None]
"""By the places of the two views."""


def best(*pairings: Pairing | None) -> Pairing | None:
    return max(filter(None, pairings), key=lambda pairing: pairing.score.log_likelihood_ratio, default=None)
