"""One attempt to link two views: a map at a given offset, its evidence, and the verdict on it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mvtrack.associate.beam import follow
from mvtrack.associate.evidence import Evidence, rows_of
from mvtrack.associate.fit import fit
from mvtrack.associate.spots import Pair, Paths
from mvtrack.associate.verdict import Verdict

STEP_LENGTH = 0.5  # ground units that the faster targets cover in one step
STEP_SECONDS = (0.1, 0.4)


def step_seconds(first: Paths, second: Paths) -> float:
    """Set by the targets' speed, because a frame rate may be assumed or wrong."""
    return float(np.clip(STEP_LENGTH / max(min(first.speed, second.speed), 1e-6), *STEP_SECONDS))


@dataclass(frozen=True)
class Pairing:
    evidence: Evidence
    verdict: Verdict

    @classmethod
    def searched(cls, first: Paths, second: Paths, offset: float) -> Self | None:
        """From nothing but the two views' paths."""
        pair = Pair.of(first, second, offset, step_seconds(first, second))
        if not len(pair.times):
            return None
        course = follow(pair)
        a = np.flatnonzero(course.partner >= 0)
        return cls.fitted(pair, a, course.partner[a], course.maps)

    @classmethod
    def known(cls, pair: Pair, identity: np.ndarray) -> Self | None:
        """From each tracklet's identity, which other views may have helped to find."""
        return cls.fitted(pair, *rows_of(pair, identity[pair.a.tracklet], identity[pair.b.tracklet]))

    @classmethod
    def fitted(cls, pair: Pair, a: np.ndarray, b: np.ndarray, start: np.ndarray | None = None) -> Self | None:
        if len(a) < 3:
            return None
        evidence = Evidence.of(pair, fit(pair, a, b, start))
        return cls(evidence, Verdict.of(evidence))

    @property
    def pair(self) -> Pair:
        return self.evidence.pair
