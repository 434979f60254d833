"""Whether two fixed cameras show the same targets: the best explanation, against chance and its rivals."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from mvtrack.calibrate.fixed.proposals import FAR, NEAR, guess
from mvtrack.calibrate.fixed.relative_pose import (
    COUNT,
    Matching,
    RelativePoses,
    freedom,
    prior_deviations,
    refine,
)
from mvtrack.calibrate.fixed.traces import Traces

FINALISTS = 5
ROUGH_ROWS, FINE_ROWS = 250, 700
SHARES = (0.05, 0.1, 0.2, 0.4, 0.7, 1.0, 1.0)  # matches count little at first, while they may be wrong
FINE_ROUNDS = 3
CHANCE = 4.0  # the log-likelihood that the model's own simplifications can lend to unrelated views
# The share of its evidence by which the best explanation must lead any other: in step, and at a lag. Whoever
# follows another repeats their moves a little later, so with a lag the next in line passes for the same.
LEAD = (0.25, 0.65)
LATE, LATE_SHARE = 4.0, 0.04  # what an offset must gain: in log-likelihood, and as a share of the evidence
LEAST_LAG = 1.25  # steps: a smaller one moves a target no more than a camera's own errors do
DOUBT = 2.0  # the log-likelihood for each step of the logistic that makes a confidence
SURE = 0.9  # the confidence from which a pair links
CONTRADICTION = 0.3  # the share of matches that two explanations must make differently, to be rivals


@dataclass(frozen=True)
class PoseFit:
    """The best explanation of two views."""

    pose: RelativePoses  # of one hypothesis
    evidence: float  # its log-likelihood against chance, once its freedom is paid for
    rival: float  # the same of the best explanation that matches the targets otherwise
    rows: tuple[np.ndarray, np.ndarray]  # of both views' traces, that it matches

    @property
    def ambiguous(self) -> bool:
        """Whether it is only a rival that stands in the way of a link."""
        return not self.linked and self.rival > CHANCE

    @property
    def confidence(self) -> float:
        lead = (1 - LEAD[bool(self.pose.lag[0])]) * self.evidence - self.rival - DOUBT
        return float(expit(min(self.evidence - CHANCE, lead) / DOUBT))

    @property
    def linked(self) -> bool:
        return self.confidence > SURE

    @classmethod
    def search(cls, first: Traces, second: Traces, reach: float) -> Self | None:
        """`reach` is the longest lag, in steps."""
        deviations, (start, anchor) = prior_deviations(first, second, reach), guess(first, second, reach)
        if not len(start):
            return None
        poses, covariance, chosen = (
            start,
            _first_covariance(first, second, start, anchor),
            first.choose(ROUGH_ROWS),
        )
        for share in SHARES:
            poses, covariance = refine(Matching(first, second, poses, chosen), covariance, deviations, share)
        matching = Matching(first, second, poses, chosen)
        evidence, belief = matching.evidence()
        order = np.argsort(freedom(poses, covariance, deviations) - evidence.sum(axis=1), kind="stable")
        best = order[~np.triu(~_contradict(matching, belief)[np.ix_(order, order)], 1).any(axis=0)][
            :FINALISTS
        ]
        # The leader is tried both in step and at a lag of its own, and so is the best that began in step.
        best = np.concatenate([best, order[:1], order[~poses.late[order]][:1]])
        poses, covariance = poses[best], covariance[best]
        if reach:
            poses.late[-1] = True
            twin = -2 if len(best) > 1 else -1
            poses.shift[twin] -= poses.lag[twin] * _flow(matching, belief)[best[twin]]
            poses.late[twin], poses.lag[twin] = False, 0
        chosen = first.choose(FINE_ROWS)
        for _ in range(FINE_ROUNDS):
            poses, covariance = refine(Matching(first, second, poses, chosen), covariance, deviations)
            poses = replace(poses, lag=poses.lag.clip(-reach, reach))
        return cls._judge(first, second, poses, freedom(poses, covariance, deviations))

    @classmethod
    def _judge(cls, first: Traces, second: Traces, poses: RelativePoses, cost: np.ndarray) -> Self:
        forth = Matching(first, second, poses, first.choose(FINE_ROWS))
        evidence, belief = forth.evidence()
        back = Matching(second, first, poses.invert(), second.choose(FINE_ROWS)).evidence()[0]
        total = (evidence.sum(axis=1) + back.sum(axis=1)) / 2 - cost
        best = int(np.argmax(total - poses.late * (LATE + LATE_SHARE * np.abs(total))))
        poses = replace(poses, lag=poses.lag * (np.abs(poses.lag) >= LEAST_LAG))
        belief *= _within_best_stretch(evidence, first.step[forth.rows])
        rival = (total - poses.late * LATE)[_contradict(forth, belief)[best]].max(initial=-2 * DOUBT)
        sure = forth.log_ratio()[best] > 1
        matches = forth.rows[sure], forth.partner[best, sure]
        return cls(poses[[best]], float(total[best] - poses.late[best] * LATE), float(rival), matches)


def _first_covariance(first: Traces, second: Traces, poses: RelativePoses, anchor: np.ndarray) -> np.ndarray:
    """(K, COUNT, COUNT) of guesses that are right at their anchors, and less so farther off."""
    ways, arm = np.zeros((len(poses), COUNT, 4)), poses.turn * anchor
    ways[:, [0, 1, 2, 3], [0, 1, 2, 3]] = [1.5 * FAR, 1.5 * FAR, NEAR * second.unit, NEAR * second.unit]
    for column, move in enumerate([-1.5 * FAR * arm, -1.5j * FAR * arm]):
        ways[:, 2, column], ways[:, 3, column] = move.real, move.imag
    return ways @ ways.mT


def _flow(matching: Matching, belief: np.ndarray) -> np.ndarray:
    """The matched targets' mean velocity: where all go one way, a shift can stand for a lag."""
    return (belief * matching.second.velocity[matching.partner]).sum(axis=1) / (belief.sum(axis=1) + 1e-9)


def _within_best_stretch(evidence: np.ndarray, step: np.ndarray) -> np.ndarray:
    """(K, S) the rows of the time that each hypothesis explains. At other times it matches by chance."""
    rank = np.argsort(order := np.argsort(step, kind="stable"))
    total = np.pad(evidence[:, order], ((0, 0), (1, 0))).cumsum(axis=1)
    stop = (total - np.minimum.accumulate(total, axis=1)).argmax(axis=1, keepdims=True)
    start = np.where(np.arange(len(step) + 1) <= stop, total, np.inf).argmin(axis=1, keepdims=True)
    return (start <= rank) & (rank < stop)


def _contradict(matching: Matching, belief: np.ndarray) -> np.ndarray:
    """(K, K) whether two hypotheses match the targets differently.

    Those that agree on the cameras and explain different parts of the clip do not: a recorder has lost time.
    """
    track = matching.second.track[matching.partner]
    shared = np.minimum(belief[:, None], belief)
    same, total = (shared * (track[:, None] == track)).sum(axis=2), belief.sum(axis=1) + 1e-9
    # Each hypothesis bends the second view's ground in its own way, so places are compared on the unbent one.
    landed, running = matching.second.xy[matching.partner] - matching.error, matching.partner >= 0
    apart = (belief * running[:, None] * np.abs(landed[:, None] - landed)).sum(axis=2) / total
    least = np.minimum(total[:, None], total)
    otherwise = shared.sum(axis=2) - same > CONTRADICTION * least
    return (same < (1 - CONTRADICTION) * least) & (
        otherwise | (np.minimum(apart, apart.T) > matching.second.unit)
    )
