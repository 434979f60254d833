"""Guesses at the map: lay a segment of one view on a segment of the other, and see what else lines up.

A segment joins two neighbours, or one target now and a little later, so one shared target is enough.
"""

from dataclasses import dataclass, replace

import numpy as np

from mvtrack.calibrate.moving.samples import Samples
from mvtrack.geometry.homography import apply, fit_similarity
from mvtrack.geometry.planar import as_complex, squared
from mvtrack.rows import Table

LATER = 3  # steps between the ends of one target's segment
NEIGHBOURS = 4
WITNESSES = 12  # the samples nearest to a segment, which judge its guesses
FINALISTS = 200  # guesses that are always judged in full
MIN_LENGTH = 0.7  # ground units
NEAR, FAR = 0.3, 0.08  # the error of a guess: in ground units, and for each unit from its segment
STRETCH = 0.2  # how far the log of a view's depth scale may be off, since its focal length is unknown
SCALE_ERROR = {"above": 0.5, "mixed": 0.9, "upright": 0.5}  # between a segment's length and its targets' size


@dataclass(frozen=True)
class Guesses(Table):
    """K maps, best first."""

    maps: np.ndarray  # (K, 3, 3)
    anchor: np.ndarray  # the sample at which its segment starts
    middle: np.ndarray  # of that segment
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
        a, b = self.a, self.b
        maps, p, q = self._lay(step, tries, reach)
        middle, shift = a.place[p].mean(axis=0), b.step[q[0]] - step
        none = np.zeros((len(maps), 0), int)
        found = Guesses(maps, p[0], middle, none, none, shift, np.zeros(len(maps)))
        for lag in lags:
            if len(found.score) and len(a.step[a.rows(step + lag)]):
                found = self._judge(found, step, lag)
            # Most guesses are plainly wrong at once, and are not judged again.
            found = found[np.argsort(-found.score, kind="stable")[: max(len(found.score) // 4, FINALISTS)]]
        return found

    def _judge(self, guesses: Guesses, step: int, lag: int) -> Guesses:
        """Adds how well the samples around each segment land, `lag` steps after it."""
        a, b, rows = self.a, self.b, self.a.rows(step + lag)
        anchors, which = np.unique(guesses.anchor, return_inverse=True)
        count = min(WITNESSES, rows.stop - rows.start)
        witnesses = a.tree.query(a.xy[anchors], step + lag, count)[1][which]
        variance = (NEAR + FAR * np.abs(a.place[witnesses] - guesses.middle[:, None])) ** 2
        landed, steps = apply(guesses.maps, a.xy[witnesses])[0], (step + lag + guesses.shift)[:, None]
        distance, found = (x[..., 0] for x in b.tree.query(landed, steps, 1, 3.0))
        odds = np.exp(-(distance**2) / variance / 2 - b.chance[found]) / (2 * np.pi * variance)
        guesses = replace(guesses, score=guesses.score + np.log1p(odds).sum(axis=1))
        partner = np.where(odds > 2, found - b.step.searchsorted(steps), -1)
        return guesses if lag else replace(guesses, witness=witnesses - rows.start, partner=partner)

    def _lay(self, step: int, tries: int, reach: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Affine maps (K, 3, 3) that lay segments (2, K) of the first view on likely ones of the second."""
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

        stretch = np.ones((2, len(picks), 3))
        stretch[..., 1] = np.exp(STRETCH * self.random.normal(size=(2, len(picks))))
        ours, theirs = a.xy[p] * stretch[0, :, :2], b.xy[q] * stretch[1, :, :2]
        lengths = squared(as_complex(theirs[1] - theirs[0])) / squared(as_complex(ours[1] - ours[0]))
        scale = np.log(lengths * stretch[0, :, 1] / stretch[1, :, 1]) / 2
        alike = np.abs(a.size[p] + scale - b.size[q]) < SCALE_ERROR[self.model]
        keep = (alike & (a.kind[p] * b.kind[q] >= 0)).all(axis=0)
        keep = np.flatnonzero(keep & (a.step[p[1]] - a.step[p[0]] == b.step[q[1]] - b.step[q[0]]))
        maps = fit_similarity(ours[:, keep].swapaxes(0, 1), theirs[:, keep].swapaxes(0, 1))
        return maps * stretch[0, keep, None] / stretch[1, keep, :, None], p[:, keep], q[:, keep]


def _segments(samples: Samples) -> np.ndarray:
    """The rows (2, S) at the ends of all segments, in the order of the first."""
    distance, near = samples.tree.query(samples.xy, samples.step, NEIGHBOURS + 1, 1e3)
    near[:, 0] = later = samples.later(LATER)
    distance[:, 0] = (later >= 0) * np.linalg.norm(samples.xy[later] - samples.xy, axis=1)
    start, column = np.nonzero((distance > MIN_LENGTH) & np.isfinite(distance))
    return np.array([start, near[start, column]])
