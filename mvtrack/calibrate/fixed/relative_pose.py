"""Hypotheses on where one fixed camera stands from another, refined on the targets and scored.

Real cameras have little freedom. Two grounds differ by a turn, a shift and a scale near 1, and each by the
few ways in which its camera's own estimate may be wrong.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mvtrack.calibrate.fixed.traces import Traces
from mvtrack.geometry.likelihood import student_log_density
from mvtrack.geometry.places import UNIT
from mvtrack.geometry.planar import Noise, as_rows, squared
from mvtrack.rows import Table

TAIL = 5.0  # degrees of freedom of the errors
FOUND = 0.8  # the chance that a view finds a target on ground that it covers
FOUND_STILL = 0.6  # the same for one that stands: what hides it may do so for good
SCALE_ERROR = 0.08  # between two views of people; it grows with the unit
STATURES = 0.1  # the spread of the log of two strangers' statures, among people
HORIZON = 3.0  # steps: the nearest target is the one that would stay nearest over this time
MARGIN = 0.15  # units around the ground on which a view was seen to find targets
FIT_WEIGHT = 2.0  # a track shows a place and a direction
EXTENT = 5.0  # units: how far from each other the middles of two overlapping views may be
CROWD, NEIGHBOURS = 40, 5  # targets at a step from which only the nearest are compared, and how many
LIKENESS, EVEN = 6.0, 0.35  # log-odds for each unit of two tracks' cosine, and the cosine that says nothing
UNTELLING = 0.3  # the chance that one target does not look alike in two views
COUNT = 13  # of the unknowns: turn and shift (2 each), each camera's errors (4 each), and the lag


@dataclass(frozen=True)
class RelativePoses(Table):
    """K hypotheses: the first view's `z` at step `t` is the second's `turn * z + shift` at `t + lag`."""

    turn: np.ndarray
    shift: np.ndarray
    errors: np.ndarray  # (K, 8) of both cameras, in deviations
    lag: np.ndarray
    late: np.ndarray  # whether the lag is unknown; if not, it is 0

    def __len__(self) -> int:
        return len(self.turn)

    @classmethod
    def of(cls, turn: np.ndarray, shift: np.ndarray, lag: np.ndarray) -> Self:
        return cls(turn, shift, np.zeros((len(turn), 8)), lag.astype(float), lag != 0)

    @classmethod
    def same(cls, lags: np.ndarray) -> Self:
        """Of two views that are on one ground already."""
        return cls.of(np.ones(len(lags), complex), np.zeros(len(lags), complex), lags)

    def invert(self) -> Self:
        return type(self)(
            1 / self.turn, -self.shift / self.turn, np.roll(self.errors, 4, 1), -self.lag, self.late
        )


class Matching:
    """What each of K hypotheses makes of S rows of the first view. Arrays are (K, S)."""

    def __init__(
        self, first: Traces, second: Traces, poses: RelativePoses, chosen: tuple[np.ndarray, np.ndarray]
    ) -> None:
        self.first, self.second, self.poses, (rows, self.novelty) = first, second, poses, chosen
        self.rows, each = rows, np.arange(len(poses))[:, None]
        turn, whole = poses.turn[:, None], np.round(poses.lag).astype(int)[:, None]
        self.own = first.xy[rows] + poses.errors[:, :4] @ first.xy_jacobian[rows].T
        self.landed = turn * self.own + poses.shift[:, None]
        velocity = turn * (
            first.velocity[rows] + poses.errors[:, :4] @ first.move_jacobian(first.velocity[rows]).T
        )
        self.theirs = (
            second.xy
            + poses.errors[:, 4:] @ second.xy_jacobian.T
            + (poses.lag[:, None] - whole) * second.velocity
        )
        self.index = second.index_of(first.steps[first.step[rows]] + whole)
        self.partner = nearest_rows(second, self.theirs, self.index, self.landed, velocity)
        other = self.partner
        self.error = self._unstretch(self.theirs[each, other] - self.landed)
        self.noise = first.noise[rows].turn(turn) + second.noise[other]
        self.growth = (
            (second.size + poses.errors[:, 4:] @ second.size_jacobian.T)[each, other]
            - (first.size[rows] + poses.errors[:, :4] @ first.size_jacobian[rows].T)
            - np.log(np.abs(turn))
        )
        self.size_variance = first.size_variance[rows] + second.size_variance[other]
        sway = first.velocity_variance[rows] + second.velocity_variance[other]
        moves = student_log_density(
            squared(second.velocity[other] - self._unstretch(velocity)) / sway, sway**2, TAIL
        )
        self._rest = np.where(other >= 0, moves - second.chance[other] + self._likeness(), -np.inf)
        self.found = FOUND + (FOUND_STILL - FOUND) * np.exp(
            -squared(first.velocity[rows]) / first.velocity_variance[rows] / 2
        )

    def _likeness(self) -> np.ndarray | float:
        """The log-odds from appearance, which may say nothing where two cameras render colours unalike."""
        ours, theirs = self.first.descriptor[self.rows], self.second.descriptor[self.partner]
        if not ours.size or ours.shape[-1] != theirs.shape[-1]:
            return 0.0
        cosine = np.einsum("sd,ksd->ks", ours, theirs)
        return np.where(
            cosine != 0,
            np.log(UNTELLING + (1 - UNTELLING) * np.exp(LIKENESS * (cosine.clip(max=0.8) - EVEN))),
            0,
        )

    def _unstretch(self, moves: np.ndarray) -> np.ndarray:
        """Moves (K, ...) on the second view's first ground; or shrinking both would pass for a fit."""
        a, b = (self.second.stretch @ self.poses.errors[:, 4:].T).reshape(2, -1, *[1] * (moves.ndim - 1))
        return ((1 + a).conj() * moves - b * moves.conj()) / np.maximum(squared(1 + a) - squared(b), 0.05)

    def log_ratio(self, covariance: np.ndarray | None = None) -> np.ndarray:
        """The log-likelihood ratio of each partner against a stranger, if the unknowns are so unsure."""
        noise, variance = self.noise, self.size_variance
        if covariance is not None:
            jacobian, size_jacobian = self.jacobian()
            noise += Noise.through(jacobian, covariance)
            variance = variance + (size_jacobian @ covariance * size_jacobian).sum(axis=2)
        strangers = variance + (STATURES * self.second.unit) ** 2
        size = student_log_density(self.growth**2 / variance, variance, TAIL, 1)
        size -= student_log_density(self.growth**2 / strangers, strangers, TAIL / 2, 1)
        place = student_log_density(noise.mismatch(self.error), noise.determinant, TAIL)
        return self._rest + place + size * (self.first.unit == self.second.unit)

    def jacobian(self) -> tuple[np.ndarray, np.ndarray]:
        """(K, S, COUNT) how `error` and `growth` fall with each unknown. The turn's is its logarithm."""
        if not hasattr(self, "_jacobian"):
            first, second, turn = self.first, self.second, self.poses.turn[:, None]
            place, size = (np.zeros((*self.error.shape, COUNT), kind) for kind in (complex, float))
            place[..., :2], place[..., 2:4] = (turn * self.own)[..., None] * [1, 1j], [1, 1j]
            place[..., 4:8] = turn[..., None] * first.xy_jacobian[self.rows]
            place[..., 8:12] = second.move_jacobian(self.error) - second.xy_jacobian[self.partner]
            place[..., 12] = -second.velocity[self.partner] * self.poses.late[:, None]
            size[..., 0], size[..., 4:8] = 1, first.size_jacobian[self.rows]
            size[..., 8:12] = -second.size_jacobian[self.partner]
            self._jacobian = self._unstretch(place), size * (first.unit == second.unit)
        return self._jacobian

    def covered(self) -> np.ndarray:
        """Whether each row lands where the second view was running and finds targets."""
        corner = self.theirs[:, self.second.corners]
        side = np.roll(corner, -1, axis=1) - corner
        inward = 1j * side / (np.abs(side) + 1e-9)
        depth = (self.landed[..., None] * inward.conj()[:, None]).real - (corner * inward.conj()).real[
            :, None
        ]
        low, high = (
            edge(corner.real, axis=1)[:, None] + 1j * edge(corner.imag, axis=1)[:, None]
            for edge in (np.min, np.max)
        )
        within = np.abs(self.landed - (low + high) / 2) < np.abs(high - low) / 2 + self.second.unit
        return (depth.min(axis=2) > -MARGIN * self.second.unit) & within & (self.index >= 0)

    def weights(self, counted: np.ndarray) -> np.ndarray:
        """Each track is one observation, shared among its `counted` rows, and more where it bends."""
        _, starts, track = np.unique(self.first.track[self.rows], return_index=True, return_inverse=True)
        count = np.add.reduceat(counted, starts, axis=1, dtype=float)[:, track]
        return counted * np.minimum(self.novelty + 1 / np.maximum(count, 1), 1)

    def evidence(self) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood of each row against chance, and how much of a match it is."""
        ratio = self.log_ratio()
        odds = self.found * np.exp(ratio)
        weight = self.weights(self.covered() | (ratio > 0))
        return weight * np.log(odds + 1 - self.found), weight * odds / (odds + 1 - self.found)


def nearest_rows(
    traces: Traces, xy: np.ndarray, index: np.ndarray, place: np.ndarray, velocity: np.ndarray
) -> np.ndarray:
    """At each step's `index`, the row most like each place and velocity, or -1. `xy` is (K, N) or (N,)."""
    if traces.at_step.shape[1] <= CROWD:
        rows = traces.at_step[index]
    else:  # `xy` differs from the traces' own places alike for neighbours, so the nearest tells by how much
        near = traces.tree.query(as_rows(place), index)[1][..., 0]
        moved = (xy[near] if xy.ndim == 1 else np.take_along_axis(xy, near, 1)) - traces.xy[near]
        rows = traces.tree.query(as_rows(place - moved), index, NEIGHBOURS)[1]
    padded = np.concatenate([xy, np.full((*xy.shape[:-1], 1), 1e9)], axis=-1).astype("c8")
    theirs = padded[rows] if xy.ndim == 1 else padded[np.arange(len(xy))[:, None, None], rows]
    distance = np.abs(theirs - place.astype("c8")[..., None])
    distance += np.abs(
        (HORIZON * traces.velocity).astype("c8")[rows] - (HORIZON * velocity).astype("c8")[..., None]
    )
    return np.take_along_axis(rows, distance.argmin(axis=-1)[..., None], -1)[..., 0]


def prior_deviations(first: Traces, second: Traces, reach: float) -> np.ndarray:
    """Of the unknowns. The angle, the shift and the lag may be anything within their ranges."""
    scale = SCALE_ERROR * max(first.unit, second.unit) * (1 if first.unit == second.unit else UNIT[0])
    return np.array([scale, 2.5, *[EXTENT * second.unit] * 2, *[1] * 8, max(reach, 1)])


def refine(
    matching: Matching, covariance: np.ndarray, deviations: np.ndarray, share: float = 1.0
) -> tuple[RelativePoses, np.ndarray]:
    """One Gauss-Newton step on soft matches, which count by `share`: the hypotheses and their covariances."""
    poses, odds = matching.poses, matching.found * np.exp(matching.log_ratio(covariance))
    belief = odds / (odds + 1 - matching.found)
    weight = share * FIT_WEIGHT * belief * matching.weights(belief > 0.2)
    place, size = matching.jacobian()
    rows = matching.noise[..., None].whiten(np.concatenate([place, matching.error[..., None]], axis=2))
    sizes = (
        np.concatenate([size, matching.growth[..., None]], axis=2)
        / np.sqrt(matching.size_variance)[..., None]
    )
    stacked = np.concatenate([rows.real, rows.imag, sizes], axis=1)
    # Only what the hypothesis should already fit can be an outlier.
    robust = (TAIL + 2) / (TAIL + share * np.array([*[squared(rows[..., -1])] * 2, sizes[..., -1] ** 2]))
    normal = (stacked * np.hstack([*(weight * robust)])[..., None]).mT @ stacked
    # Without matches, a hypothesis stays where it is.
    covariance = np.linalg.inv(normal[:, :-1, :-1] + np.diag(deviations**-2.0))
    step = (covariance @ (normal[:, :-1, -1] - unknowns(poses) / deviations**2)[..., None])[..., 0]
    change = step[:, 0].clip(-0.3, 0.3) + 1j * step[:, 1]
    middle = (weight * matching.own).sum(axis=1) / (weight.sum(axis=1) + 1e-9) * poses.turn
    # The turn is about the matches, so that its second order does not carry them off.
    shift = (
        poses.shift
        + step[:, 2]
        + 1j * step[:, 3]
        + middle * (1 + step[:, 0] + 1j * step[:, 1] - np.exp(change))
    )
    errors, lag = (
        (poses.errors + step[:, 4:12]).clip(-2.5, 2.5),
        poses.lag + step[:, 12].clip(-2, 2) * poses.late,
    )
    return replace(poses, turn=poses.turn * np.exp(change), shift=shift, errors=errors, lag=lag), covariance


def unknowns(poses: RelativePoses) -> np.ndarray:
    """(K, COUNT) how far each is from what is likeliest before any match."""
    values = np.zeros((len(poses), COUNT))
    values[:, 0], values[:, 4:12] = np.log(np.abs(poses.turn)), poses.errors
    return values


def freedom(poses: RelativePoses, covariance: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """The log-likelihood that fitting the unknowns would gain by chance (Laplace's approximation)."""
    narrowing = np.log(deviations).sum() - np.linalg.slogdet(covariance)[1] / 2
    return narrowing + ((unknowns(poses) / deviations) ** 2).sum(axis=1) / 2
