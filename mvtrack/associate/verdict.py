"""Whether a pair of views really shows the same targets, or a map has only been bent to fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage
from scipy.special import expit, xlogy

from mvtrack.associate.evidence import Evidence
from mvtrack.associate.spots import ECHO, Spots

CHANCE = 25.0  # the log-likelihood that a search over maps and offsets can find between unrelated views
DOUBT = 10.0  # the same, for each step of the logistic that makes a confidence
ONE_MAP = 22.0  # the cost of a map that does not change
STILL_LOOKS = 1.5  # what targets that stand still are worth, however long they stand
STRIDE = 0.4  # ground units that make a look a new one
SURE_SHARE = 0.6


@dataclass(frozen=True)
class Verdict:
    surprise: float  # the log-likelihood against chance
    share: float  # of the targets within both views' reach that are matched

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        pair, matched = evidence.pair, evidence.matched
        a, missed = evidence.a[matched], evidence.covered.copy()
        missed[a] = False
        share = len(a) / max(len(a) + missed.sum(), 1)
        gain = xlogy(missed, 1 - share) * pair.share
        gain[a] = (evidence.ratio[matched] + np.log(max(share, 1e-9))) * pair.share
        # A still target that matches once matches for ever, so only movement adds up over time.
        moving = float(gain @ novelty(pair.a, pair.model))
        still = gain.sum() - moving
        one_look = still / (pair.share * max(len(np.unique(pair.a.step[a])), 1))
        return cls(moving + min(still - evidence.fit.cost, STILL_LOOKS * one_look - ONE_MAP), share)

    @property
    def confidence(self) -> float:
        return float(expit((self.surprise - CHANCE) / DOUBT))

    @property
    def linked(self) -> bool:
        return self.surprise > CHANCE

    @property
    def sure(self) -> bool:
        """Whether no other map or offset needs trying."""
        return self.surprise > 3 * CHANCE and self.share > SURE_SHARE


def novelty(spots: Spots, model: str) -> np.ndarray:
    """From 0 for a spot that stands still to 1 for one that has moved on since the last look."""
    velocity = spots.velocity
    if model == "above":  # from the air, what most targets do is the camera's doing
        steps, which, count = np.unique(spots.step, return_inverse=True, return_counts=True)
        common = np.column_stack([ndimage.median(axis, spots.step, steps) for axis in velocity.T])
        velocity = velocity - (common * (count[:, None] >= 5))[which]
    return np.minimum(np.linalg.norm(velocity, axis=1) * ECHO / STRIDE, 1)
