"""The constant offset between two views' clocks, from their tracks alone."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.ndimage import maximum_filter1d

from mvtrack.calibrate.moving.candidates import Candidates, rows_matched
from mvtrack.calibrate.moving.hypotheses import LATER, Guesser
from mvtrack.calibrate.moving.link_decision import movement
from mvtrack.calibrate.moving.pairing import Pairing, best, sample_spacing
from mvtrack.calibrate.moving.samples import Pair, Trajectories
from mvtrack.calibrate.moving.smoother import fit_maps
from mvtrack.joins import paired

TRIAL = 200  # steps of a long clip on which offsets are tried, so that a refusal costs no more than a link
WINDOWS = 16  # moments from which offsets are guessed
TRIES = 45  # segments laid for each moment and step of offset
SEARCHES = 7  # at other offsets than none
BESIDE = 3  # steps on either side of a doubtful link's offset that are searched as well
SCAN_STEPS = 16  # at which an offset is scored
EXACT_STEPS = (32, 128)  # the same for the last refinement, in a short clip and a long one
SCAN_REACH = 10.0  # seconds from a try, past which its matches say nothing
LIKELY_SHARE = 0.4  # of moving targets matched, under which parked ones may be all that links
KEEP, KEEP_GAIN = 0.02, 8.0  # the share and the log-likelihood by which an offset must beat none


def at_any_offset(
    in_step: Pairing | None, first: Trajectories, second: Trajectories, limit: float
) -> Pairing | None:
    """For views that are not sure of their link as they are, the best one within `limit` seconds."""
    if len(Pair.of(first, second, 0.0, sample_spacing(first, second)).times) <= TRIAL:
        return _try_offsets(in_step, first, second, limit)
    found = _try_offsets(Pairing.search(first, second, 0.0, TRIAL), first, second, limit)
    if found and found.pair.offset and found.score.log_likelihood_ratio > 0:
        return best(in_step, Pairing.search(first, second, found.pair.offset))
    return in_step


def _try_offsets(
    in_step: Pairing | None,
    first: Trajectories,
    second: Trajectories,
    limit: float,
) -> Pairing | None:
    """A map that is partly right at a wrong offset points to a better one, so each try is followed up."""
    seconds = sample_spacing(first, second)
    limit = min(limit, max(first.time.max() - second.time.min(), second.time.max() - first.time.min()))
    reach, tried = int(limit / seconds), {0: in_step}

    def follow_up(shift: int) -> None:
        while (pairing := tried[shift]) and not pairing.score.sure and pairing.candidates.matched.any():
            gain, near = _gain(pairing, SCAN_STEPS), int(SCAN_REACH / seconds)
            scanned = range(max(shift - near, -reach), min(shift + near, reach) + 1)
            shift = max([shift, *scanned], key=lambda steps: gain(steps * seconds))
            if not search(shift):
                return

    def search(shift: int) -> bool:
        if fresh := shift not in tried and len(tried) <= SEARCHES:
            tried[shift] = Pairing.search(first, second, shift * seconds, TRIAL)
        return fresh

    def settled() -> bool:
        return any(p and p.score.strong and p.score.share > LIKELY_SHARE for p in tried.values())

    follow_up(0)
    for shift in () if settled() else _guess_shifts(first, second, seconds, reach):
        if not settled() and search(shift):
            follow_up(shift)
    found = best(*tried.values())
    if found is None or found.score.sure or (settled() and not found.pair.offset):
        return found
    # Traffic links in part some steps off the true offset, with the map shifted along the road to make up.
    middle, width = round(found.pair.offset / seconds), BESIDE if found.score.linked else 1
    shifts = sorted(set(range(max(middle - width, -reach), min(middle + width, reach) + 1)) - tried.keys())
    return best(found, *(Pairing.search(first, second, shift * seconds, TRIAL) for shift in shifts))


def _guess_shifts(first: Trajectories, second: Trajectories, seconds: float, reach: int) -> list[int]:
    """The offsets, in steps, at which guessed maps fit best."""
    limit = reach * seconds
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
    return (reach - peaks[np.argsort(-profile[peaks], kind="stable")]).tolist()


def exact_offset(pairing: Pairing, limit: float) -> float:
    """A pairing's offset, from a step down to a frame. Views are in step unless that is clearly worse."""
    pair = pairing.pair
    gain = _gain(pairing, int(np.clip(len(pair.times) / 2, *EXACT_STEPS)))
    offset, spacing = pair.offset, sample_spacing(pair.first, pair.second)
    while spacing > pair.second.period / 2:
        better = max(np.clip([offset, offset - spacing, offset + spacing], -limit, limit), key=gain)
        offset, spacing = better, spacing / 2 if better == offset else spacing
    return float(offset) if gain(offset) > (1 + KEEP) * gain(0.0) + KEEP_GAIN else 0.0


def _gain(pairing: Pairing, count: int) -> Callable[[float], float]:
    """How much of the targets' movement an offset explains, judged at `count` steps."""
    candidates, pair = pairing.candidates, pairing.pair
    agreed = candidates.edges.log_odds > 0
    ours, theirs = candidates.edges.a[agreed], candidates.edges.b[agreed]
    steps = pair.a.step[candidates.a[candidates.matched]]
    times = pair.times[np.unique(steps[:: len(steps) // count + 1])]
    samples = pair.first.sample(times)
    weights, keys = movement(samples, pair.model), paired(samples.step, samples.tracklet)

    @cache
    def gain(offset: float) -> float:
        shifted = Pair.at(pair.first, pair.second, offset, times)
        step = times.searchsorted(shifted.times)[shifted.a.step]
        weight = weights[keys.searchsorted(paired(step, shifted.a.tracklet))]
        a, b = rows_matched(shifted, ours, theirs)
        if len(a) < 3:
            return 0.0
        start = candidates.fit.maps[pair.times.searchsorted(shifted.times)]
        fitted = fit_maps(shifted, a, b, start, (candidates.fit.rate,))
        found = Candidates.of(shifted, replace(fitted, roughness=candidates.fit.roughness))
        explained = np.maximum(found.ratio, 0) * (found.log_odds > 0) @ weight[found.a]
        return float(explained * np.sqrt(weights.sum() / (weight.sum() + 1)))

    return gain
