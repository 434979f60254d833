"""Whether a pair of views really shows the same targets, or a map has only been bent to fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage
from scipy.special import expit, xlogy

from mvtrack.calibrate.moving.matches import Candidates
from mvtrack.calibrate.moving.samples import ECHO, Samples

CHANCE = 25.0  # the log-likelihood that a search over maps and offsets can find between unrelated views
DOUBT = 10.0  # the same, for each step of the logistic that makes a confidence
ONE_MAP = 22.0  # the cost of a map that does not change
SUSPICION = 0.7  # the surcharge on any more than that: a map that may drift can follow a stranger for a while
FEW = 5  # targets matched at once, past which the surcharge falls
SHARE_PRIOR = 40.0  # views of one ground match most of their targets
CHOICE = 8.0  # the cost of picking one target from e times as many
LATE = 15.0  # the cost of any offset
STILL_VOTES = 1.5  # what targets that stand still are worth, however long they stand
STRIDE = 0.4  # ground units that make a vote a new one
SURE_SHARE = 0.6
FLOW_QUORUM = 5  # targets from which their common motion is taken as the camera's
FLOW_NOISE = 0.7  # ground units a second
FLOW_REACH = 2.0  # ground units over which targets must spread to tell a turn or a zoom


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
        log_likelihood_ratio = moving + min(
            still - cost, STILL_VOTES * still / (pair.share * steps) - ONE_MAP
        )
        # The more freedom the search had, the more it finds by chance.
        choice = np.log(len(pair.a) * len(pair.b) / len(a) ** 2) / at_once
        log_likelihood_ratio += SHARE_PRIOR * np.log(share) - CHOICE * choice - LATE * bool(pair.offset)
        weight = movement(pair.a, pair.model)
        moving_share = weight[a].sum() / (weight[a].sum() + weight[missed].sum() + 1e-9)
        return cls(float(log_likelihood_ratio), float(moving_share))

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
    """From the air, what most targets do is the camera's doing: a robust affine flow at each step."""
    steps, starts, which, count = np.unique(samples.step, True, True, True)
    common = np.column_stack([ndimage.median(axis, samples.step, steps) for axis in samples.velocity.T])
    own = velocity = samples.velocity - common[which]
    terms = np.column_stack([samples.xy, np.ones(len(samples))])
    for _ in range(4):
        weighted = terms / (1 + (own**2).sum(axis=1, keepdims=True) / FLOW_NOISE**2) ** 2
        sums = np.add.reduceat(weighted[:, :, None] * np.hstack([terms, velocity])[:, None], starts)
        flow = np.linalg.solve(sums[..., :3] + np.diag([FLOW_REACH**2, FLOW_REACH**2, 0.01]), sums[..., 3:])
        own = velocity - np.einsum("ni,nij->nj", terms, flow[which])
    return np.where(count[which, None] >= FLOW_QUORUM, own, samples.velocity)
