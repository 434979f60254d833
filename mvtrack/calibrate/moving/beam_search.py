"""Follows the map through time with a beam of Kalman filters, each scored by how well it predicts.

A wrong map stops fitting within a second or two as the targets move, and the right one takes the lead.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.calibrate.moving import map_model
from mvtrack.calibrate.moving.hypotheses import Guesser
from mvtrack.calibrate.moving.map_model import Prior, Projection
from mvtrack.calibrate.moving.samples import Pair, Samples
from mvtrack.geometry.planar import Noise, as_rows
from mvtrack.joins import nearest
from mvtrack.rows import Table

WIDTH = 10
GUESSES = 16  # tried out at a time
GUESS_EVERY = 6  # steps
TRIES = 4000  # segments laid for each round of guesses
HEALTHY = 1.5  # the log-likelihood for each target and step from which guesses are seldom needed
ENTRY = 15.0  # what a new guess costs, in log-likelihood
HOPELESS = 40.0  # behind the leader
MISS = -1.2  # the log-likelihood that a view does not find a target within its reach
FEW, NEAREST = 20, 3  # samples
STAY = 1.5  # what it costs a tracklet to change its partner

Proposals = tuple[np.ndarray, np.ndarray]
"""Maps (K, 8) and their partners (K, A)."""


@dataclass(frozen=True)
class Beam(Table):
    """K hypotheses at one step."""

    map: np.ndarray  # (K, 8)
    covariance: np.ndarray  # (K, 8, 8)
    rate: np.ndarray
    score: np.ndarray
    guesses: np.ndarray  # how many its line has taken
    parent: np.ndarray  # in the step before; -1 for none
    partner: np.ndarray  # (K, A) for each sample of the first view, a sample of the second, or -1

    def prune(self, width: int) -> Self:
        """The best hypotheses that differ in their matches or their rate."""
        distinct: dict[tuple[float, bytes], int] = {}
        hopeful = np.count_nonzero(self.score > self.score.max() - HOPELESS)
        for k in np.argsort(-self.score, kind="stable")[:hopeful].tolist():
            distinct.setdefault((self.rate[k], self.partner[k].tobytes()), k)
        return self[np.array(list(distinct.values())[:width])]


@dataclass(frozen=True)
class Course:
    """The best hypothesis at each step."""

    maps: np.ndarray  # (T, 8)
    partner: np.ndarray  # for each of the pair's first samples, a row of its second, or -1
    score: float
    guesses: int  # how many times it began afresh


class Moment:
    """Both views at one step."""

    def __init__(self, pair: Pair, step: int) -> None:
        self.pair, self.rows_a, self.rows_b = pair, pair.a.rows(step), pair.b.rows(step)
        self.a: Samples = pair.a[self.rows_a]
        self.b: Samples = pair.b[self.rows_b]
        self.chance = pair.b.chance[self.rows_b]

    def inherit(self, before: Self, partner: np.ndarray) -> np.ndarray:
        """The matches of the step before whose tracklets are still there."""

        def find(wanted: np.ndarray, among: np.ndarray) -> np.ndarray:
            rows = nearest(among, wanted)
            return np.where(among[rows] == wanted, rows, -1)

        was, now = find(self.a.tracklet, before.a.tracklet), find(before.b.tracklet, self.b.tracklet)
        return np.where(was >= 0, np.append(now, -1)[partner[:, was]], -1)

    def advance(self, prior: Beam, rounds: int) -> Beam:
        """Matches and refits, starting from the prior's own matches."""
        precision = np.linalg.inv(prior.covariance)
        beam, seen = prior, Projection.of(prior.map[:, None], self.a)
        for remaining in range(rounds, -1, -1):
            beam = self._refit(prior, precision, beam, seen)
            seen = Projection.of(beam.map[:, None], self.a)
            if remaining:
                beam = replace(beam, partner=self._match(beam, seen))

        partner, matched = beam.partner, beam.partner >= 0
        error, noise = self.b.place[partner] - seen.place, self.b.noise[partner] + seen.noise
        ratio = map_model.log_likelihood_ratio(
            error, noise, self.b.size[partner] - seen.size, self.chance[partner], self.pair.model
        )
        fit = np.where(matched, ratio, MISS * self.pair.second.covers(as_rows(seen.place))).sum(axis=1)
        fit -= STAY * ((prior.partner >= 0) & (prior.partner != partner)).sum(axis=1)
        # The Laplace approximation of the likelihood charges a map for bending to its matches.
        change = beam.map - prior.map
        bending = (
            np.einsum("ki,kij,kj->k", change, precision, change)
            - np.linalg.slogdet(precision @ beam.covariance)[1]
        )
        mirrored = beam.map[:, 0] * beam.map[:, 4] <= beam.map[:, 1] * beam.map[:, 3]
        return replace(beam, score=prior.score + fit - bending / 2 - HOPELESS * mirrored)

    def _refit(self, prior: Beam, precision: np.ndarray, beam: Beam, seen: Projection) -> Beam:
        error, noise = self.b.place[beam.partner] - seen.place, self.b.noise[beam.partner] + seen.noise
        weight = (beam.partner >= 0) * map_model.robust_weight(
            error, noise + Noise.through(seen.jacobian, beam.covariance)
        )
        rows = seen.equations(error, noise, weight)
        normal = (rows.conj().mT @ rows).real
        covariance = np.linalg.inv(precision + normal[:, :8, :8])
        pull = normal[:, :8, 8:] + precision @ (prior.map - beam.map)[..., None]
        return replace(beam, map=beam.map + (covariance @ pull)[..., 0], covariance=covariance)

    def _match(self, beam: Beam, seen: Projection) -> np.ndarray:
        """Pairs that are each other's best, and better than a miss."""
        b, near = self.b, self._candidates(seen.place)
        noise = (seen.noise + Noise.through(seen.jacobian, beam.covariance))[:, :, None] + b.noise[near]
        error, growth = b.place[near] - seen.place[:, :, None], b.size[near] - seen.size[:, :, None]
        ratio = map_model.log_likelihood_ratio(error, noise, growth, self.chance[near], self.pair.model)
        ratio += STAY * (beam.partner[:, :, None] == near)
        ratio[np.broadcast_to(self.a.kind[:, None] * b.kind[near] < 0, ratio.shape)] = -np.inf
        near = np.broadcast_to(near, ratio.shape)
        best, its_ratio = (
            np.take_along_axis(near, ratio.argmax(axis=2)[..., None], 2)[..., 0],
            ratio.max(axis=2),
        )
        claims, row = np.full(len(ratio) * len(b), -np.inf), np.arange(len(ratio))[:, None] * len(b)
        np.maximum.at(claims, (near + row[..., None]).ravel(), ratio.ravel())
        return np.where((its_ratio == claims[best + row]) & (its_ratio > MISS), best, -1)

    def _candidates(self, place: np.ndarray) -> np.ndarray:
        """The second view's samples that may be at each place: all of a few, or the nearest of many."""
        if len(self.b) <= FEW:
            return np.arange(len(self.b))
        return self.b.tree.query(as_rows(place), self.b.step[0], NEAREST)[1]


def follow(pair: Pair) -> Course:
    """A sweep forward from guesses, then one backward, which mends the steps before each guess was made."""
    guess, steps = Guesser(pair.a, pair.b, pair.model), len(pair.times)
    effort = max(1, 8 * GUESS_EVERY // (steps + GUESS_EVERY))  # a short clip has few rounds to try in

    def guesses(step: int, lost: bool) -> Proposals | None:
        if step % (GUESS_EVERY if lost else 3 * GUESS_EVERY):
            return None
        # In rows of parked vehicles, many wrong guesses look as good as the right one.
        rows = pair.model == "above" and step == 0
        found, best = guess(step, TRIES * effort), slice(GUESSES * max(effort, 6 * rows))
        partner = np.full((len(found.maps[best]), len(pair.a.step[pair.a.rows(step)])), -1)
        np.put_along_axis(partner, found.witness[best], found.partner[best], axis=1)
        return found.maps[best].reshape(-1, 9)[:, :8], partner

    forward = _sweep(pair, range(steps), guesses)

    def earlier(step: int, lost: bool) -> Proposals | None:
        partner = forward.partner[None, pair.a.rows(step)]
        if (steps - 1 - step) % GUESS_EVERY or partner.max() < 0:
            return None
        return forward.maps[None, step], np.maximum(partner - pair.b.rows(step).start, -1)

    if forward.guesses == 1 and forward.maps[0].any():
        return forward
    return max(forward, _sweep(pair, range(steps - 1, -1, -1), earlier), key=lambda course: course.score)


def _sweep(pair: Pair, steps: range, guesses: Callable[[int, bool], Proposals | None]) -> Course:
    prior = Prior.of(pair)
    history: list[tuple[int, slice, int, np.ndarray, np.ndarray, np.ndarray]] = []
    beam, before, health = None, None, 0.0
    for step in steps:
        moment, rivals = Moment(pair, step), []
        if beam is not None and before is not None:
            seconds = abs(pair.times[step] - pair.times[step - steps.step])
            beam = drift(beam, prior, seconds)
            rivals.append(moment.advance(replace(beam, partner=moment.inherit(before, beam.partner)), 1))
            gain = (rivals[0].score.max() - beam.score[0]) / min(len(moment.a), len(moment.b))
            health += (gain - health) / GUESS_EVERY
        if (new := guesses(step, health < HEALTHY)) and len(new[0]):
            tried = moment.advance(_guess(*new, prior, beam), 3)
            tried = tried[np.argsort(-tried.score, kind="stable")].prune(WIDTH // 2)
            rivals += [tried, replace(tried, rate=np.full(len(tried.rate), map_model.FIXED))]
        if rivals:
            beam, before = Beam.concatenate(rivals).prune(WIDTH), moment
            history.append((step, moment.rows_a, moment.rows_b.start, beam.map, beam.partner, beam.parent))

    score, count = (beam.score[0], beam.guesses[0]) if beam else (0.0, 0)
    course, k = Course(np.zeros((len(steps), 8)), np.full(len(pair.a), NO_ID), score, count), 0
    for step, rows, first_b, its_maps, partner, parent in reversed(history):
        course.maps[step] = its_maps[k]
        course.partner[rows] = np.where(partner[k] >= 0, partner[k] + first_b, -1)
        k = parent[k]
    return course


def drift(beam: Beam, prior: Prior, seconds: float) -> Beam:
    """The beam some time later: less sure, and drawn back towards likely maps."""
    covariance = beam.covariance + prior.wander * (seconds * beam.rate**2)[:, None, None]
    pull = prior.precision * (min(seconds / map_model.MEMORY, 1) * beam.rate**2)[:, None, None]
    covariance = np.linalg.inv(np.linalg.inv(covariance) + pull)
    drawn = beam.map - (covariance @ pull @ beam.map[..., None])[..., 0]
    return replace(beam, map=drawn, covariance=covariance, parent=np.arange(len(drawn)))


def _guess(guesses: np.ndarray, partner: np.ndarray, prior: Prior, before: Beam | None) -> Beam:
    """New hypotheses, which take over from the leader."""
    lead = (max(before.score[0], 0.0) - ENTRY, before.guesses[0] + 1, 0) if before else (0.0, 1, -1)
    rate, score, count, parent = (np.full(len(guesses), value) for value in (map_model.MOVING, *lead))
    covariance = np.broadcast_to(np.linalg.inv(prior.precision), (len(guesses), 8, 8))
    return Beam(guesses, covariance, rate, score, count, parent, partner)
