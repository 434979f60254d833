"""The constant offset between two views' clocks, from their tracks alone."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.ndimage import maximum_filter1d

from mvtrack.associate.evidence import Evidence
from mvtrack.associate.fit import fit
from mvtrack.associate.guesses import LATER, Guesser
from mvtrack.associate.pairing import Pairing, step_seconds
from mvtrack.associate.runs import join, paired
from mvtrack.associate.spots import Pair, Paths
from mvtrack.associate.verdict import movement

WINDOWS = 16  # moments from which offsets are guessed
TRIES = 45  # segments laid for each moment and step of offset
CANDIDATES = 3
SCAN_STEPS = 16  # at which an offset is scored
CLEARLY = 15.0  # in log-likelihood
HOLD = 6  # still targets a step that hold a map by themselves
KEEP, KEEP_GAIN = 0.02, 8.0  # the share, and the log-likelihood, by which an offset must fit better than none


def at_any_offset(in_step: Pairing | None, first: Paths, second: Paths, limit: float) -> Pairing | None:
    """For views that are not sure of their link as they are, the best one within `limit` seconds."""
    found = _retimed(in_step, limit) if in_step and in_step.verdict.linked else in_step
    if found and found.verdict.strong:
        return found
    for offset in _guessed_offsets(first, second, limit):
        found = _better(found, Pairing.searched(first, second, offset))
        if found and found.verdict.strong:
            break
    return _retimed(found, limit)


def _better(known: Pairing | None, other: Pairing | None) -> Pairing | None:
    """A link gives way only to one that is clearly better."""
    if not (known and other):
        return known or other
    return (
        other if other.verdict.surprise > known.verdict.surprise + CLEARLY * known.verdict.linked else known
    )


def _guessed_offsets(first: Paths, second: Paths, limit: float) -> list[float]:
    """The offsets at which guessed maps fit best."""
    seconds = step_seconds(first, second)
    reach = int(limit / seconds)
    start, stop = max(first.time.min(), second.time.min()), min(first.time.max(), second.time.max())
    times = np.arange(start - limit, stop + limit, seconds)
    a, b = first.sample(times), second.sample(times)
    if not (reach and len(a) and len(b)):
        return []
    guess, profile = Guesser(a, b, Pair.model_of(first, second)), np.zeros(2 * reach + 1)
    for step in np.unique(a.step[np.linspace(0, len(a) - 1, WINDOWS + 2).astype(int)[1:-1]]):
        found = guess(step, TRIES * len(profile), reach, (0, LATER, 2 * LATER))
        scores = np.zeros(len(profile))
        np.maximum.at(scores, found.shift + reach, found.score)
        profile += (scores + maximum_filter1d(scores, 3)) ** 2
    profile[reach] = 0  # which has been tried
    peaks = np.flatnonzero((profile == maximum_filter1d(profile, 3)) & (profile > 0))
    return list((reach - peaks[np.argsort(-profile[peaks], kind="stable")][:CANDIDATES]) * seconds)


def _retimed(pairing: Pairing | None, limit: float) -> Pairing | None:
    """The better of a pairing and one at the offset that its own matches point to."""
    if pairing is None or pairing.verdict.sure:
        return pairing
    pair, gain = pairing.pair, _gain(pairing, SCAN_STEPS)
    seconds = step_seconds(pair.first, pair.second)
    offset = max([pair.offset, *(np.arange(-(limit // seconds), limit // seconds + 1) * seconds)], key=gain)
    if abs(offset - pair.offset) < seconds / 2:
        return pairing
    found = _better(pairing, Pairing.searched(pair.first, pair.second, float(offset)))
    return found if found is pairing else _retimed(found, limit)


def exact_offset(pairing: Pairing, limit: float) -> float:
    """A pairing's offset, from a step down to a frame. Views are in step unless that is clearly worse."""
    pair, gain = pairing.pair, _gain(pairing, 2 * SCAN_STEPS)
    offset, spacing = pair.offset, step_seconds(pair.first, pair.second)
    while spacing > pair.second.period / 2:
        offset = max(np.clip([offset, offset - spacing, offset + spacing], -limit, limit), key=gain)
        spacing /= 2
    return float(offset) if offset and gain(offset) > (1 + KEEP) * gain(0.0) + KEEP_GAIN else 0.0


def _gain(pairing: Pairing, count: int) -> Callable[[float], float]:
    """How much of the targets' movement an offset explains, judged at `count` steps.

    Targets that stand still match at any offset. They hold the map while the moving ones are tried.
    """
    evidence, pair = pairing.evidence, pairing.pair
    agreed = evidence.edges.log_odds > 0
    ours, theirs = evidence.edges.a[agreed], evidence.edges.b[agreed]
    steps = pair.a.step[evidence.a[evidence.matched]]
    times = pair.times[np.unique(steps[:: len(steps) // count + 1])]
    spots = pair.first.sample(times)
    weights, keys = movement(spots, pair.model), paired(spots.step, spots.tracklet)

    @cache
    def gain(offset: float) -> float:
        shifted = Pair.at(pair.first, pair.second, offset, times)
        weight = weights[
            keys.searchsorted(paired(times.searchsorted(shifted.times)[shifted.a.step], shifted.a.tracklet))
        ]
        rows, which = join(shifted.a.tracklet, ours)
        a, b = join(paired(shifted.a.step[rows], theirs[which]), paired(shifted.b.step, shifted.b.tracklet))
        if len(a) < 3:
            return 0.0
        a, still = rows[a], weight[rows[a]] < 0.5
        if still.sum() > max(len(a) / 2, HOLD * len(shifted.times)):
            a, b = a[still], b[still]
        start, (rate, roughness) = (
            evidence.fit.maps[pair.times.searchsorted(shifted.times)],
            (evidence.fit.rate, evidence.fit.roughness),
        )
        found = Evidence.of(shifted, fit(shifted, a, b, start, (rate,), roughness))
        explained = np.maximum(found.ratio, 0) * (found.log_odds > 0) @ weight[found.a]
        return float(explained * np.sqrt(weights.sum() / (weight.sum() + 1)))

    return gain
