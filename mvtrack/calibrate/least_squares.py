"""Sparse, robust Levenberg-Marquardt over tables of unknowns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

NUDGE = 1e-6
CAUCHY = 2.0  # deviations from which an error counts less and less
SETTLED = 1e-3  # the share of the cost that a step must gain


@dataclass(eq=False)
class Unknowns:
    """A table of values, which `minimise` changes."""

    values: np.ndarray  # (R, C)
    free: np.ndarray | bool = True  # broadcast against `values`
    expand: Callable[[np.ndarray], np.ndarray] = np.asarray  # what the terms are given of all rows


@dataclass(frozen=True)
class Term:
    """Errors (N, M) of deviation 1. Each of the N depends on one row of the table behind each argument."""

    errors: Callable[..., np.ndarray]
    arguments: Sequence[tuple[Unknowns, np.ndarray]]
    robust: bool = False

    def inputs(self) -> list[np.ndarray]:
        return [table.expand(table.values)[rows] for table, rows in self.arguments]

    def cost(self) -> float:
        squares = self.errors(*self.inputs()) ** 2
        return float((CAUCHY**2 * np.log1p(squares / CAUCHY**2) if self.robust else squares).sum())


def prior(
    table: Unknowns, mean: np.ndarray | float, spread: np.ndarray | float, robust: bool = False
) -> Term:
    return Term(
        lambda values: (values - mean) / spread, [(_plain(table), np.arange(len(table.values)))], robust
    )


def minimise(tables: Sequence[Unknowns], terms: Sequence[Term], steps: int) -> sparse.csc_array:
    """Returns the information about the free unknowns, in the order of `tables`."""
    columns, count = {}, 0
    for table in tables:
        free = np.broadcast_to(table.free, table.values.shape)
        columns[id(table.values)] = np.where(free, count + free.cumsum().reshape(free.shape) - 1, -1)
        count += int(free.sum())
    cost, damping = sum(term.cost() for term in terms), 1e-4
    for _ in range(steps):
        jacobian, errors = _linearise(terms, columns, count)
        information, gradient = (jacobian.T @ jacobian).tocsc(), jacobian.T @ errors
        start, before = [table.values.copy() for table in tables], cost
        while cost == before and damping < 1e3:
            damped = information + sparse.diags_array(damping * information.diagonal() + 1e-9)
            step = np.append(factorise(damped).solve(-gradient), 0)
            for table, values in zip(tables, start, strict=True):
                table.values[:] = values + step[columns[id(table.values)]]
            cost = min(before, sum(term.cost() for term in terms))  # NaN loses
            damping *= 10 if cost == before else 0.1
        if cost == before:
            for table, values in zip(tables, start, strict=True):
                table.values[:] = values
        if before - cost <= SETTLED * cost:
            break
    return information


def factorise(matrix: sparse.csc_array) -> sparse.linalg.SuperLU:
    """The callers put the unknowns that many errors share last, which keeps the factors sparse."""
    return splu(matrix.tocsc(), "NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True})


def _plain(table: Unknowns) -> Unknowns:
    return Unknowns(table.values, table.free)


def _linearise(
    terms: Sequence[Term], columns: Mapping[int, np.ndarray], count: int
) -> tuple[sparse.csr_array, np.ndarray]:
    """The Jacobian by differences, one column of a whole table at a time, and the errors; both weighted."""

    @cache
    def nudge(table: Unknowns, column: int | None) -> np.ndarray:
        return table.expand(table.values + NUDGE * (np.arange(table.values.shape[1]) == column))

    parts = []
    for term in terms:
        inputs = [nudge(table, None)[rows] for table, rows in term.arguments]
        errors = term.errors(*inputs)
        changed, places = [errors], [np.full(len(errors), -1)]
        for slot, (table, rows) in enumerate(term.arguments):
            own = columns[id(table.values)][rows]
            for column in np.flatnonzero((own >= 0).any(axis=0)).tolist():
                changed.append(term.errors(*inputs[:slot], nudge(table, column)[rows], *inputs[slot + 1 :]))
                places.append(own[:, column])
        weight = 1 / np.sqrt(1 + term.robust * (errors / CAUCHY) ** 2)
        slopes = np.moveaxis((np.array(changed) - errors) * (weight / NUDGE), 0, -1)
        place = np.broadcast_to(np.array(places).T[:, None], slopes.shape)
        used = (place >= 0) & (slopes != 0)
        parts.append((slopes[used], place[used], used.sum(axis=-1).ravel(), (errors * weight).ravel()))
    slopes, place, lengths, errors = map(np.concatenate, zip(*parts, strict=True))
    return sparse.csr_array((slopes, place, np.append(0, lengths.cumsum())), (len(errors), count)), errors
