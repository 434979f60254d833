"""What a fitted map says about each pair of samples, and so about each pair of tracklets."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mvtrack.calibrate.moving import map_model
from mvtrack.calibrate.moving.map_model import Projection
from mvtrack.calibrate.moving.samples import Pair
from mvtrack.calibrate.moving.smoother import MapFit
from mvtrack.geometry.planar import Noise, as_rows
from mvtrack.joins import join, paired, unpaired
from mvtrack.tables import Edges

RIVALS = 6  # the nearest samples that are considered for each
BOTH_SEEN = 1.2  # the log-odds that a target within both views' reach is found in both
SUREST = 6.0  # the same at most, once the pair has shown how often that is so
UNMATCHED = 5  # votes that are supposed to have failed, so that a few matches prove little
FOR, AGAINST = 3.0, -3.0  # the most that one vote can say


@dataclass(frozen=True)
class Candidates:
    """Candidate matches between a pair's samples."""

    pair: Pair
    fit: MapFit
    a: np.ndarray
    b: np.ndarray
    ratio: np.ndarray  # the log-likelihood ratio against chance
    log_odds: np.ndarray  # once rivals are allowed for
    covered: np.ndarray  # for each of the first view's samples, whether it lies within the second's reach

    @classmethod
    def of(cls, pair: Pair, fit: MapFit) -> Self:
        first, second = pair.a, pair.b
        seen = Projection.of(fit.maps[first.step], first)
        xy = as_rows(seen.place)
        near = second.tree.query(xy, first.step, RIVALS, 1e3)[1]
        a, column = np.nonzero(near >= 0)
        b = near[a, column]
        unsure = Noise.through(seen.jacobian[:, None], fit.covariance[first.step])
        noise = (seen.noise[a] + second.noise[b]) * fit.roughness + unsure[a, 0]
        error, growth = second.place[b] - seen.place[a], second.size[b] - seen.size[a]
        ratio = map_model.log_likelihood_ratio(error, noise, growth, second.chance[b], pair.model)
        ratio[first.kind[a] * second.kind[b] < 0] = -50
        return cls(pair, fit, a, b, ratio, _against_rivals(a, b, ratio + BOTH_SEEN), pair.second.covers(xy))

    def calibrate(self) -> Self:
        """Where nearly all targets are matched, two that are left over near each other are probably one."""
        matches = np.count_nonzero(self.log_odds > 0)
        share = matches / (max(matches, np.count_nonzero(self.covered)) + UNMATCHED / self.pair.share)
        prior = np.log(max(share / (1 - share) ** 2, np.exp(BOTH_SEEN)))
        return replace(self, log_odds=_against_rivals(self.a, self.b, self.ratio + min(prior, SUREST)))

    @cached_property
    def _tracklet_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(
            paired(self.pair.a.tracklet[self.a], self.pair.b.tracklet[self.b]), return_inverse=True
        )

    @cached_property
    def votes(self) -> np.ndarray:
        """Each candidate's part in the evidence about its tracklets."""
        return np.clip(self.log_odds, AGAINST, FOR) * self.pair.share

    @cached_property
    def edges(self) -> Edges:
        keys, which = self._tracklet_pairs
        return Edges(*unpaired(keys), np.bincount(which, self.votes, len(keys)))

    @cached_property
    def matched(self) -> np.ndarray:
        """Which candidates are likely, both at their step and over their tracklets' time together."""
        return (self.log_odds > 0) & (self.edges.log_odds[self._tracklet_pairs[1]] > 0)


def _against_rivals(a: np.ndarray, b: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """The log-odds of each match given that a sample has at most one, by belief propagation."""
    odds, free = np.exp(log_odds), np.ones(len(a))
    for _ in range(6):
        claim = odds * free
        offer = odds / (1 + np.bincount(a, claim)[a] - claim)
        free = 1 / (1 + np.bincount(b, offer)[b] - offer)
    return np.log(offer * free + 1e-30)


def rows_of(pair: Pair, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the samples that have the same label, `a` or `b`, at the same step."""
    return join(paired(pair.a.step, a), paired(pair.b.step, b))


def rows_matched(pair: Pair, ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the samples at which each tracklet of `ours` is seen together with that of `theirs`."""
    rows, which = join(pair.a.tracklet, ours)
    a, b = join(paired(pair.a.step[rows], theirs[which]), paired(pair.b.step, pair.b.tracklet))
    return rows[a], b
