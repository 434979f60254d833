"""Whether a pair of views really shows the same targets, or a map has only been bent to fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage
from scipy.special import expit, xlogy

from mvtrack.calibrate.moving.candidates import Candidates
from mvtrack.calibrate.moving.samples import ECHO, Samples

CHANCE = 25.0  # the log-likelihood that a search over maps and offsets can find between unrelated views
DOUBT = 10.0  # the same, for each step of the logistic that makes a confidence
ONE_MAP = 22.0  # the cost of a map that does not change
SUSPICION = 0.7  # the surcharge on any more than that: a map that may drift can follow a stranger for a while
FEW = 5  # targets matched at once, past which the surcharge falls
SHARE_PRIOR = 40.0  # views of one ground match most of their targets
LONE = 22.0  # the cost of matching two targets at a time, since a map that drifts can follow any few
LATE = 15.0  # the cost of any offset
STILL_VOTES = 1.5  # what targets that stand still are worth, however long they stand
STRIDE = 0.4  # ground units that make a vote a new one
SURE_SHARE = 0.8
QUORUM = 5  # targets from which their common motion is taken as the camera's


@dataclass(frozen=True)
class LinkScore:
    log_likelihood_ratio: float  # the log-likelihood against chance
    share: float  # of the moving targets within both views' reach that are matched

    @classmethod
    def of(cls, candidates: Candidates) -> Self:
        pair, matched = candidates.pair, candidates.matched
        a, missed = candidates.a[matched], candidates.covered.copy()
        if not len(a):
            return cls(-np.inf, 0.0)
        missed[a] = False
        share = len(a) / (len(a) + missed.sum())
        gain = xlogy(missed, 1 - share) * pair.share
        gain[a] = (candidates.ratio[matched] + np.log(share)) * pair.share
        # A still target that matches once matches for ever, so only movement adds up over time.
        moving = float(gain @ novelty(pair.a, pair.model))
        still = gain.sum() - moving
        steps = len(np.unique(pair.a.step[a]))
        at_once = len(a) / steps
        cost = candidates.fit.cost + SUSPICION * min(FEW / at_once, 1) * max(candidates.fit.cost - ONE_MAP, 0)
        total = moving + min(still - cost, STILL_VOTES * still / (pair.share * steps) - ONE_MAP)
        total += SHARE_PRIOR * np.log(share) - LONE * max(3 - at_once, 0) ** 2 - LATE * bool(pair.offset)
        weight = movement(pair.a, pair.model)
        moving_share = weight[a].sum() / (weight[a].sum() + weight[missed].sum() + 1e-9)
        return cls(float(total), float(moving_share))

    @property
    def confidence(self) -> float:
        return float(expit((self.log_likelihood_ratio - CHANCE) / DOUBT))

    @property
    def linked(self) -> bool:
        return self.log_likelihood_ratio > CHANCE

    @property
    def strong(self) -> bool:
        """Whether no other map needs trying."""
        return self.log_likelihood_ratio > 3 * CHANCE

    @property
    def sure(self) -> bool:
        """Whether no other offset needs trying either."""
        return self.strong and self.share > SURE_SHARE


def movement(samples: Samples, model: str) -> np.ndarray:
    """Near 1 for the samples that clearly move, which alone tell the time."""
    return novelty(samples, model) ** 3


def novelty(samples: Samples, model: str) -> np.ndarray:
    """From 0 for a sample that stands still to 1 for one that has moved on since the last vote."""
    velocity = _own_velocity(samples) if model == "above" else samples.velocity
    return np.minimum(np.linalg.norm(velocity, axis=1) * ECHO / STRIDE, 1)


def _own_velocity(samples: Samples) -> np.ndarray:
    """From the air, what most targets do is the camera's doing."""
    steps, which, count = np.unique(samples.step, return_inverse=True, return_counts=True)
    common = np.column_stack([ndimage.median(axis, samples.step, steps) for axis in samples.velocity.T])
    return samples.velocity - common[which] * (count[which, None] >= QUORUM)
