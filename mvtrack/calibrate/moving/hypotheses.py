"""Guesses at the map: lay a segment of one view on a segment of the other, and see what else lines up.

A segment joins two neighbours, or one target now and a little later, so one shared target is enough.
"""

from dataclasses import dataclass

import numpy as np

from mvtrack.calibrate.moving.samples import Samples

LATER = 3  # steps between the ends of one target's segment
NEIGHBOURS = 4
WITNESSES = 12  # the samples nearest to a segment, which judge its guesses
MIN_LENGTH = 0.7  # ground units
NEAR, FAR = 0.3, 0.08  # the error of a guess: in ground units, and for each unit from its segment
STRETCH = 0.2  # how far the log of a view's depth scale may be off, since its focal length is unknown
SCALE_ERROR = {"above": 0.5, "mixed": 0.9, "upright": 0.5}  # between a segment's length and its targets' size


@dataclass(frozen=True)
class Guesses:
    """K maps, best first."""

    maps: np.ndarray  # (K, 8)
    witness: np.ndarray  # (K, W) samples of the first view's step
    partner: np.ndarray  # (K, W) for each a sample of the second view's, or -1
    shift: np.ndarray  # steps from the first view's moment to the second's
    score: np.ndarray


class Guesser:
    def __init__(self, a: Samples, b: Samples, model: str) -> None:
        self.a, self.b, self.model = a, b, model
        self.segments_a, self.segments_b = _segments(a), _segments(b)
        self.random = np.random.default_rng(0)

    def __call__(self, step: int, tries: int, reach: int = 0, lags: tuple[int, ...] = (0, LATER)) -> Guesses:
        """Maps from `step` to the second view's steps within `reach` of it, judged `lags` steps later."""
        a, b, rows = self.a, self.b, self.a.rows(step)
        linear, p, q = self._lay(step, tries, reach)
        middle = a.xy[p].mean(axis=0)
        move = b.xy[q].mean(axis=0) - np.einsum("kij,kj->ki", linear, middle)
        shift, score = b.step[q[0]] - step, np.zeros(len(linear))
        seen = matched = np.zeros((len(linear), 0), int)
        anchors, which = np.unique(p[0], return_inverse=True)
        for lag in lags:
            if count := min(WITNESSES, len(a.step[a.rows(step + lag)])):
                witnesses = a.nearest(a.xy[anchors], np.array(step + lag), count, 1e5)[1][which]
                variance = (NEAR + FAR * np.linalg.norm(a.xy[witnesses] - middle[:, None], axis=2)) ** 2
                landed = a.xy[witnesses] @ linear.swapaxes(1, 2) + move[:, None]
                distance, found = (
                    x[..., 0] for x in b.nearest(landed, (step + lag + shift)[:, None], 1, 3.0)
                )
                found = np.minimum(found, len(b) - 1)
                odds = np.exp(-(distance**2) / variance / 2 - b.chance[found]) / (2 * np.pi * variance)
                score += np.log1p(odds).sum(axis=1)
                if lag == 0:
                    seen = witnesses - rows.start
                    matched = np.where(odds > 2, found - b.step.searchsorted(step + shift)[:, None], -1)
        maps = np.column_stack([linear[:, 0], move[:, 0], linear[:, 1], move[:, 1], np.zeros_like(move)])
        order = np.argsort(-score, kind="stable")
        return Guesses(maps[order], seen[order], matched[order], shift[order], score[order])

    def _lay(self, step: int, tries: int, reach: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Linear maps (K, 2, 2) that lay segments (2, K) of the first view on likely ones of the second."""
        a, b = self.a, self.b
        own = self.segments_a[
            :, slice(*self.segments_a[0].searchsorted(a.step.searchsorted([step, step + 1])))
        ]
        within = b.step.searchsorted([step - reach, step + reach + 1])
        other = self.segments_b[:, slice(*self.segments_b[0].searchsorted(within))]
        count = own.shape[1] * other.shape[1]
        # Few segments are each laid several times, with other stretches.
        picks = np.arange(min(8 * count, max(count, 1500))) % max(count, 1)
        if count > 3 * tries:
            picks = self.random.integers(count, size=3 * tries)
        p, q = own[:, picks // max(other.shape[1], 1)], other[:, picks % max(other.shape[1], 1)]

        stretch_a, stretch_b = np.exp(STRETCH * self.random.normal(size=(2, len(picks))))
        (ax, ay), (bx, by) = (a.xy[p[1]] - a.xy[p[0]]).T, (b.xy[q[1]] - b.xy[q[0]]).T
        turn = (bx + 1j * by * stretch_b) / (ax + 1j * ay * stretch_a)
        scale = np.log(np.abs(turn) * np.sqrt(stretch_a / stretch_b))
        alike = (np.abs(a.size[p] + scale - b.size[q]) < SCALE_ERROR[self.model]) & (
            a.kind[p] * b.kind[q] >= 0
        )
        keep = alike.all(axis=0) & (a.step[p[1]] - a.step[p[0]] == b.step[q[1]] - b.step[q[0]])
        linear = [turn.real, -turn.imag * stretch_a, turn.imag / stretch_b, turn.real * stretch_a / stretch_b]
        return np.stack(linear, axis=1)[keep].reshape(-1, 2, 2), p[:, keep], q[:, keep]


def _segments(samples: Samples) -> np.ndarray:
    """The rows (2, S) at the ends of all segments, in the order of the first."""
    distance, near = samples.nearest(samples.xy, samples.step, NEIGHBOURS + 1, 1e3)
    near[:, 0] = later = samples.later(LATER)
    distance[:, 0] = (later >= 0) * np.linalg.norm(samples.xy[later] - samples.xy, axis=1)
    start, column = np.nonzero((distance > MIN_LENGTH) & np.isfinite(distance))
    return np.array([start, near[start, column]])
