"""One attempt to link two views: a map at a given offset, its evidence, and the verdict on it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mvtrack.calibrate.moving.beam_search import follow
from mvtrack.calibrate.moving.link_test import Verdict
from mvtrack.calibrate.moving.maps import FIXED, interpolated
from mvtrack.calibrate.moving.matches import Evidence, rows_of
from mvtrack.calibrate.moving.samples import Pair, Paths
from mvtrack.calibrate.moving.smoother import RATES, fit

STEP_LENGTH = 0.5  # ground units that the faster targets cover in one step
STEP_SECONDS = (0.1, 0.4)
WHOLE = 0.85  # the share of matched targets from which a map is taken to fit all of the ground
LOOSENING = (30.0, 10.0, 6.0, 3.0)  # factors on the noise


def step_seconds(first: Paths, second: Paths) -> float:
    """Set by the targets' speed, because a frame rate may be assumed or wrong."""
    return float(np.clip(STEP_LENGTH / max(min(first.speed, second.speed), 1e-6), *STEP_SECONDS))


@dataclass(frozen=True)
class Pairing:
    evidence: Evidence
    verdict: Verdict

    @classmethod
    def searched(cls, first: Paths, second: Paths, offset: float) -> Pairing | None:
        """From nothing but the two views' paths."""
        pair = Pair.of(first, second, offset, step_seconds(first, second))
        if not len(pair.times):
            return None
        course = follow(pair)
        a = np.flatnonzero(course.partner >= 0)
        found = cls.fitted(pair, a, course.partner[a], course.maps)
        if found is None:
            return None
        return best(found, *(found._loosened() if found.verdict.strong else found._stiffened()))

    def _stiffened(self) -> Iterator[Pairing]:
        """A drifting map is charged for every wrong match that it followed. A stiffer one may drop them."""
        pairing = self
        for rates in (RATES[:2], RATES[:1]) if self.evidence.fit.rate > FIXED else ():
            yield (pairing := pairing._refitted(pairing.evidence, rates))

    def _loosened(self) -> Iterator[Pairing]:
        """A map can fit one part of the ground and miss the rest. Matching loosely draws the rest in."""
        pairing, rate = self, self.evidence.fit.rate
        if self.verdict.share < WHOLE:
            for roughness in LOOSENING:
                loose = Evidence.of(self.pair, replace(pairing.evidence.fit, roughness=roughness))
                pairing = pairing._refitted(loose, (rate,))
            yield pairing._refitted(pairing.evidence, RATES)

    def _refitted(self, old: Evidence, rates: tuple[float, ...]) -> Pairing:
        return self.fitted(old.pair, old.a[old.matched], old.b[old.matched], old.fit.maps, rates) or self

    @classmethod
    def known(cls, pair: Pair, identity: np.ndarray, earlier: Pairing | None = None) -> Pairing | None:
        """From each tracklet's identity, which other views may have helped to find."""
        start = None
        if earlier and earlier.verdict.linked:
            delay = pair.first.time.min() - earlier.pair.first.time.min()
            start = interpolated(earlier.evidence.fit.maps, earlier.pair.times + delay, pair.times)
        found = cls.fitted(pair, *rows_of(pair, identity[pair.a.tracklet], identity[pair.b.tracklet]), start)
        if found is None:
            return None
        if earlier and earlier.verdict.strong and not found.verdict.strong:
            found = replace(found, verdict=earlier.verdict)  # what is proven stays proven
        # Among upright people a leftover is more often a box that occlusion has spoilt.
        return replace(found, evidence=found.evidence.calibrated()) if pair.model == "above" else found

    @classmethod
    def fitted(
        cls,
        pair: Pair,
        a: np.ndarray,
        b: np.ndarray,
        start: np.ndarray | None,
        rates: tuple[float, ...] = RATES,
    ) -> Pairing | None:
        if len(a) < 3:
            return None
        evidence = Evidence.of(pair, fit(pair, a, b, start, rates))
        return cls(evidence, Verdict.of(evidence))

    @property
    def pair(self) -> Pair:
        return self.evidence.pair


Pairings = dict[tuple[int, int], Pairing | None]
"""By the places of the two views."""


def best(*pairings: Pairing | None) -> Pairing | None:
    return max(filter(None, pairings), key=lambda pairing: pairing.verdict.surprise, default=None)
