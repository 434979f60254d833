"""The similarity that lays a run's positions on the true ones. Positions decide; IDs at most suggest.

A point is a complex number, so that a similarity is `turn * point + shift`.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mvtrack.geometry.paths import GroundPaths
from mvtrack.metrics.positions import close_pairs
from mvtrack.step_tree import StepTree

FRAMES = 400  # that are compared, spread over the clip
DRAWS = 60  # of two true positions
PAIRS = 2500  # of reported positions that are tried for each draw, at most
ROUNDS = ((12, 2000), (60, 100), (600, 4))  # true positions that judge the hypotheses, and how many survive
STEPS = 12  # of refinement
SCALES = (1 / 8, 8)  # beyond these, a fit is chance


@dataclass(frozen=True)
class Similarity:
    turn: complex = 1
    shift: complex = 0
    support: float = 0.0  # from 0 to 1: how near the true positions then are to reported ones

    def apply(self, paths: GroundPaths) -> GroundPaths:
        return replace(paths, xy=_planar(self.turn * _points(paths) + self.shift))

    def refine(self, truth: GroundPaths, result: GroundPaths, reach: float) -> Self:
        """Least squares on one-to-one matches, in which the far ones count for little."""
        for _ in range(STEPS):
            close = close_pairs(truth, self.apply(result), reach)
            close = close[close.match(close.iou**2 + 1e-9)[close.true_row] == close.result_row]
            if len(close.iou) < 2:
                break
            miss = 1 - close.iou
            weight = 1 / (1 + (miss / (2 * np.median(miss) + 1e-9)) ** 2)
            true, own = _points(truth)[close.true_row], _points(result)[close.result_row]
            true_mean, own_mean = np.average(true, weights=weight), np.average(own, weights=weight)
            # The errors are the run's, so it is regressed on the truth. The other way would shrink it.
            together = weight @ ((own - own_mean) * (true - true_mean).conj())
            turn = weight @ abs(true - true_mean) ** 2 / together if together else self.turn
            turn = turn if SCALES[0] < abs(turn) < SCALES[1] else self.turn
            support = float(np.sum(close.iou**2)) / len(truth)
            self = type(self)(complex(turn), complex(true_mean - turn * own_mean), support)
        return self


def align(truth: GroundPaths, result: GroundPaths, reach: float) -> Similarity:
    """`reach` is the most metres by which a position may be off and still be taken for a target's."""
    frames = np.intersect1d(truth.frame, result.frame)
    frames = frames[:: len(frames) // FRAMES + 1]
    if not len(frames):
        return Similarity()
    truth, result = (paths[np.isin(paths.frame, frames)] for paths in (truth, result))
    rng = np.random.default_rng(0)
    turns, shifts = _hypotheses(truth, result, rng)
    tree = StepTree(result.xy, result.frame)
    for judges, survivors in ROUNDS:
        # The truth judges: shrunk onto one target that stands still, every reported position would fit.
        probes = truth[rng.permutation(len(truth))[:judges]]
        back = _planar((_points(probes) - shifts[:, None]) / turns[:, None])
        miss = tree.query(back, probes.frame)[0][..., 0] * abs(turns[:, None]) / reach
        best = np.argsort(-np.sum(np.maximum(1 - miss, 0) ** 2, axis=1), kind="stable")[:survivors]
        turns, shifts = turns[best], shifts[best]
    refined = (Similarity(*pair).refine(truth, result, reach) for pair in zip(turns, shifts, strict=True))
    return max(refined, key=lambda similarity: similarity.support)


def _hypotheses(
    truth: GroundPaths, result: GroundPaths, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Similarities that take two reported positions onto two true ones of the same two frames."""
    true, own = _points(truth), _points(result)
    turns, shifts = [np.ones(1)], [true[:1] - own[:1]]
    for draw, first in enumerate(rng.integers(len(truth), size=DRAWS)):
        # In a crowd too large to try every pair, two places of one ID are the likeliest.
        others = np.flatnonzero(truth.id == truth.id[first]) if draw % 2 else np.arange(len(truth))
        others = rng.choice(others, 3)
        second = others[abs(true[others] - true[first]).argmax()]
        here, there = (np.flatnonzero(result.frame == truth.frame[row]) for row in (first, second))
        a, b = np.repeat(here, len(there)), np.tile(there, len(here))
        tried = np.argsort(result.id[a] != result.id[b], kind="stable")[:PAIRS]
        a, b = a[tried], b[tried]
        with np.errstate(divide="ignore", invalid="ignore"):
            turn = (true[second] - true[first]) / (own[b] - own[a])
        likely = (SCALES[0] < abs(turn)) & (abs(turn) < SCALES[1])
        turns.append(turn[likely])
        shifts.append(true[first] - turn[likely] * own[a[likely]])
    return np.concatenate(turns), np.concatenate(shifts)


def _points(paths: GroundPaths) -> np.ndarray:
    return paths.xy[:, 0] + 1j * paths.xy[:, 1]


def _planar(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)
