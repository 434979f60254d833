"""One view's tracks on its own ground, with what a search for the other cameras needs to know of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import ConvexHull

from mvtrack.calibrate.single_view import VARIED, Estimate
from mvtrack.geometry.places import FLOOR, UNIT, locate
from mvtrack.geometry.planar import Noise, as_complex, as_rows, squared
from mvtrack.geometry.sightings import Sightings
from mvtrack.geometry.smoothing import smooth_paths, velocities
from mvtrack.joins import paired
from mvtrack.step_tree import StepTree

# Times are in steps, in which a brisk target covers about a sixth of its size. Lengths are in `UNIT`s.
SIZE_FLOOR = np.array([0.12, 0.04])  # the error of the log of a stature that no box shows
SLANT = 0.008  # the same of a place, for each metre from its camera
AGILITY = 0.05  # by which a velocity wanders in a step
DRIFT, SWAY = 0.04, 0.15  # the error of a velocity: for any target, and as a share of its speed
BEND_STEPS = 6  # over which a path must bend, to say anything that its start did not
BEND = 0.25  # and by how much
NEAR = 0.5  # the reach of the kernel from which the density of strangers is estimated
SPARSEST = 0.01  # targets a square unit
REFERENCES, COMPARISONS = 400, 3_000_000  # the most rows that it is estimated from, and pairs of rows
STRAYS = 0.003  # the share of places on each side that lie outside where a view finds targets


@dataclass(frozen=True)
class Traces:
    """Sorted by track, then by step."""

    steps: np.ndarray  # (T,) increasing: those at which the view was running and was sampled
    step: np.ndarray  # (N,) an index into `steps`
    track: np.ndarray
    unit: float
    xy: np.ndarray  # complex metres
    noise: Noise
    velocity: np.ndarray  # complex metres a step
    size: np.ndarray  # the log of its track's stature
    size_variance: np.ndarray
    xy_jacobian: np.ndarray  # (N, 4) how the place changes with each way in which the camera may be wrong
    size_jacobian: np.ndarray
    descriptor: np.ndarray  # (N, D) of its track, less the view's mean: unit vectors, zeros, or D = 0

    @classmethod
    def of(
        cls, estimate: Estimate, seen: Sightings, steps: np.ndarray, descriptor: np.ndarray | None = None
    ) -> Self:
        person, step = seen.solids.person, steps[seen.step]
        path = np.cumsum((np.diff(step, prepend=-2) != 1) | (np.diff(seen.id, prepend=-1) != 0))
        track = np.unique(seen.id, return_inverse=True)[1]
        found = [locate(camera, seen.solids) for camera in (estimate.camera, *estimate.variants)]
        spread, weight = found[0].spread(person), 1 / found[0].covariance[:, 2, 2]
        places = [each.given(1.0, spread) for each in found]
        sizes = [np.bincount(track, weight * each.mean[:, 2]) / np.bincount(track, weight) for each in found]
        size = np.log(np.clip(sizes, 0.1, 10)).T[track]
        xy, unit = np.column_stack([as_complex(each.mean) for each in places]), float(np.median(UNIT[person]))
        away = np.abs(xy[:, 0] - complex(*estimate.camera.centre[0, :2]))
        floor = (FLOOR * UNIT[person]) ** 2 + (SLANT * away) ** 2
        covariance = places[0].covariance[:, :2, :2] + np.eye(2) * floor[:, None, None]
        each, agility = np.arange(len(seen)), AGILITY * UNIT[person]
        smooth = smooth_paths(path, 1.0, each, as_rows(xy[:, 0]), np.linalg.inv(covariance), agility)
        variance = SIZE_FLOOR[person] ** 2 + (np.bincount(track) / np.bincount(track, weight))[track] / 3
        jacobian = [np.zeros((len(seen), 4), kind) for kind in (complex, float)]
        for own, values in zip(jacobian, (xy, size), strict=True):
            own[:, : len(estimate.variants)] = (values[:, 1:] - values[:, :1]) / VARIED
        noise, velocity = Noise.of(covariance), as_complex(velocities(path, 1.0, smooth))
        return cls(
            steps,
            seen.step,
            seen.id,
            unit,
            as_complex(smooth),
            noise,
            velocity,
            size[:, 0],
            variance,
            jacobian[0],
            jacobian[1],
            np.zeros((len(seen), 0), "f4") if descriptor is None else descriptor,
        )

    def __len__(self) -> int:
        return len(self.step)

    @cached_property
    def stretch(self) -> np.ndarray:
        """(2, 4) each way of being wrong is nearly linear: it adds `a * z + b * conj(z)` to any move `z`."""
        middle = self.xy - self.xy.mean()
        terms = np.column_stack([middle, middle.conj(), np.ones(len(self))])
        return np.linalg.solve(
            terms.conj().T @ terms + np.diag([1, 1, 0]), terms.conj().T @ self.xy_jacobian
        )[:2]

    def move_jacobian(self, moves: np.ndarray) -> np.ndarray:
        """(..., 4) as `xy_jacobian`, of moves (...) such as velocities."""
        return moves[..., None] * self.stretch[0] + moves.conj()[..., None] * self.stretch[1]

    def index_of(self, step: np.ndarray) -> np.ndarray:
        """Where each step is in `steps`, or -1."""
        index = np.minimum(self.steps.searchsorted(step), len(self.steps) - 1)
        return np.where(self.steps[index] == step, index, -1)

    @cached_property
    def at_step(self) -> np.ndarray:
        """(T + 1, M) the rows at each step, padded with -1. The last is empty."""
        order = np.argsort(self.step, kind="stable")
        slot = np.arange(len(self)) - self.step[order].searchsorted(self.step[order])
        table = np.full((len(self.steps) + 1, slot.max() + 1), -1, np.int32)
        table[self.step[order], slot] = order
        return table

    @cached_property
    def tree(self) -> StepTree:
        return StepTree(as_rows(self.xy), self.step)

    @cached_property
    def velocity_variance(self) -> np.ndarray:
        """Along each axis. The ends of a track, where boxes are cut or hidden, are the least sure."""
        return (DRIFT * self.unit) ** 2 + SWAY**2 * squared(self.velocity) + self.noise.total / 100

    @cached_property
    def novelty(self) -> np.ndarray:
        """How much of a new observation each row is. Whoever stands or goes straight on adds none."""
        keys, track = paired(self.track, self.steps[self.step]), self.track
        before, after = (
            np.minimum(keys.searchsorted(keys + lag), len(self) - 1) for lag in (-BEND_STEPS, BEND_STEPS)
        )
        whole = (keys[after] - keys[before] == 2 * BEND_STEPS) & (track[before] == track)
        bend = self.noise.widen(BEND * self.unit / 2).whiten(self.xy[before] - 2 * self.xy + self.xy[after])
        power = (squared(bend) / 4) ** 2
        return whole * power / (1 + power) / BEND_STEPS

    def choose(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """About `count` rows, as many from a passer-by as from one who stands for ever; and their novelty."""
        track, length = np.unique(self.track, return_inverse=True, return_counts=True)[1:]
        worth = self.novelty + np.minimum(1 / length[track], 1 / BEND_STEPS)
        chance = np.minimum(worth * count / worth.sum(), 1)
        rows = np.flatnonzero(np.diff(np.floor(chance.cumsum() + 0.5), prepend=0))
        return rows, self.novelty[rows] / chance[rows]

    @cached_property
    def chance(self) -> np.ndarray:
        """The log density of strangers with each row's place and velocity, from all other tracks."""
        some = np.random.default_rng(0).permutation(len(self))[: min(REFERENCES, COMPARISONS // len(self))]
        xy, velocity, sway = self.xy.astype("c8"), self.velocity.astype("c8"), 2 * self.velocity_variance
        apart, density = squared(xy[:, None] - xy[some]), np.zeros(len(self))
        alike = np.exp(squared(velocity[:, None] - velocity[some]) / (-2 * sway).astype("f4")[:, None])
        alike *= self.track[:, None] != self.track[some]
        # In a lane or a queue, strangers pass as near as one target lies to itself; elsewhere only nearby.
        for near in (2 * np.sqrt(self.noise.determinant), (NEAR * self.unit) ** 2 + self.noise.total / 2):
            others = (np.exp(apart / (-2 * near).astype("f4")[:, None]) * alike).sum(axis=1)
            density = np.maximum(density, others / (4 * np.pi**2 * near * sway))
        density *= len(self) / max(len(some), 1) / len(self.steps)
        # Few tracks show little of where others may go.
        crowd = max(len(self) / len(np.unique(self.step)) / self._area, SPARSEST / self.unit**2)
        return np.log(density + crowd / 2 / (2 * np.pi * (sway + squared(self.velocity) / 2)))

    @cached_property
    def corners(self) -> np.ndarray:
        """The rows at the corners of the ground on which the view finds targets, anticlockwise."""
        along = (self.xy[:, None] * np.exp(2j * np.pi * np.arange(8) / 8)).real
        rows = np.flatnonzero((along <= np.quantile(along, 1 - STRAYS, axis=0, method="higher")).all(axis=1))
        rows = np.resize(rows, max(len(rows), 3))
        return rows[ConvexHull(as_rows(self.xy[rows]), qhull_options="QJ").vertices]

    @cached_property
    def _area(self) -> float:
        corner = self.xy[self.corners]
        return float((corner.conj() * np.roll(corner, -1)).imag.sum() / 2 + 25 * self.unit**2)
