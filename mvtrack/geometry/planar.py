"""Errors on the ground. A place is a complex number, so a turn with a change of scale is one product."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Noise:
    """A 2x2 covariance, as the means of |z|² and of z²."""

    total: np.ndarray
    skew: np.ndarray

    @classmethod
    def of(cls, covariance: np.ndarray) -> Self:
        xx, xy, yy = covariance[..., 0, 0], covariance[..., 0, 1], covariance[..., 1, 1]
        return cls(xx + yy, xx - yy + 2j * xy)

    @classmethod
    def through(cls, jacobian: np.ndarray, covariance: np.ndarray) -> Self:
        """Of places with a complex `jacobian` (..., N, U) on unknowns of `covariance` (..., U, U)."""
        spread = jacobian @ covariance
        return cls(np.vecdot(jacobian, spread).real, np.vecdot(jacobian.conj(), spread))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.total[rows], self.skew[rows])

    def __add__(self, other: Self) -> Self:
        return type(self)(self.total + other.total, self.skew + other.skew)

    def __mul__(self, factor: float) -> Self:
        return type(self)(self.total * factor, self.skew * factor)

    def warp(self, a: np.ndarray, b: np.ndarray) -> Self:
        """Once each error `z` has become `a * z + b * conj(z)`, as under any linear map."""
        total, skew = self.total, self.skew
        return type(self)(
            (squared(a) + squared(b)) * total + 2 * (a * b.conj() * skew).real,
            a * (a * skew + 2 * total * b) + b * b * skew.conj(),
        )

    def turn(self, factor: np.ndarray) -> Self:
        return type(self)(self.total * squared(factor), self.skew * factor**2)

    def widen(self, deviation: np.ndarray | float) -> Self:
        return type(self)(self.total + 2 * deviation**2, self.skew)

    @cached_property
    def determinant(self) -> np.ndarray:
        return (self.total**2 - squared(self.skew)) / 4

    def mismatch(self, errors: np.ndarray) -> np.ndarray:
        """Squared Mahalanobis distances."""
        return ((self.total * errors.conj() - self.skew.conj() * errors) * errors).real / (
            2 * self.determinant
        )

    def whiten(self, errors: np.ndarray) -> np.ndarray:
        """Errors whose real and imaginary parts are independent, each of deviation 1."""
        product = 4 * self.determinant
        direct = np.sqrt((self.total + np.sqrt(product)) / product)
        return direct * errors - self.skew / (product * direct) * errors.conj()


def squared(z: np.ndarray) -> np.ndarray:
    return (z * z.conj()).real


def as_complex(xy: np.ndarray) -> np.ndarray:
    return xy[..., 0] + 1j * xy[..., 1]


def as_rows(z: np.ndarray) -> np.ndarray:
    return np.stack([z.real, z.imag], axis=-1)


def fit_turn(source: np.ndarray, target: np.ndarray, share: float = 0.5) -> tuple[complex, complex]:
    """The `turn` and `shift` that lay at least a `share` of `turn * source + shift` on the target."""
    weight = np.ones(len(source))
    for _ in range(8):
        ours, theirs = (np.average(z, weights=weight) for z in (source, target))
        # The ratio of the spreads is the scale that noise in either set of places does not shrink.
        spreads = [weight @ squared(z) + 1e-9 for z in (source - ours, target - theirs)]
        turn = np.exp(1j * np.angle(weight @ ((target - theirs) * (source - ours).conj()))) * np.sqrt(
            spreads[1] / spreads[0]
        )
        miss = squared(turn * (source - ours) + theirs - target)
        weight = 1 / (1 + miss / (4 * np.sort(miss)[int(share * len(miss))] + 1e-9)) ** 2
    return complex(turn), complex(theirs - turn * ours)
