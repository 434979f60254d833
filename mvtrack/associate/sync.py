"""The constant offset between two views' clocks, from their tracks alone."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from mvtrack.associate.evidence import Evidence
from mvtrack.associate.fit import fit
from mvtrack.associate.guesses import LATER, Guesser
from mvtrack.associate.pairing import Pairing, best, step_seconds
from mvtrack.associate.runs import join, paired
from mvtrack.associate.spots import Pair, Paths

WINDOWS = 10  # moments from which offsets are guessed
TRIES = 60  # segments laid for each moment and step of offset
CANDIDATES = 3
SCAN_STEPS = 32  # at which an offset is scored
SCAN_SPACING = 0.4  # seconds
KEEP = 0.02  # the share by which another offset must fit better than none


def search_offsets(first: Paths, second: Paths, limit: float) -> Pairing | None:
    """For views that do not link as they are: the best of the offsets at which guessed maps fit best."""
    seconds = step_seconds(first, second)
    reach = int(limit / seconds)
    start, stop = max(first.time.min(), second.time.min()), min(first.time.max(), second.time.max())
    times = np.arange(start - limit, stop + limit, seconds)
    a, b = first.sample(times), second.sample(times)
    if not (reach and len(a) and len(b)):
        return None
    guess, profile = Guesser(a, b, Pair.model_of(first, second)), np.zeros(2 * reach + 1)
    for step in np.unique(a.step[np.linspace(0, len(a) - 1, WINDOWS + 2).astype(int)[1:-1]]):
        found = guess(step, TRIES * len(profile), reach, (0, LATER, 2 * LATER))
        scores = np.zeros(len(profile))
        np.maximum.at(scores, found.shift + reach, found.score)
        profile += (scores + maximum_filter1d(scores, 3)) ** 2
    peaks = np.flatnonzero((profile == maximum_filter1d(profile, 5)) & (profile > 0))
    found_best = None
    for peak in peaks[np.argsort(-profile[peaks], kind="stable")][:CANDIDATES]:
        found_best = best(found_best, Pairing.searched(first, second, (reach - peak) * seconds))
        if found_best and found_best.verdict.sure:
            break
    return found_best


def tune_offset(pairing: Pairing, limit: float) -> float:
    """The offset at which the tracklets that are matched already explain the most.

    Targets that stand still match at any offset. They hold the map while the moving ones are tried.
    """
    evidence, pair = pairing.evidence, pairing.pair
    agreed = evidence.edges.log_odds > 0
    ours, theirs = evidence.edges.a[agreed], evidence.edges.b[agreed]
    steps = pair.a.step[evidence.a[evidence.matched]]
    times = pair.times[np.unique(steps[np.linspace(0, len(steps) - 1, SCAN_STEPS).astype(int)])]

    def gain(offset: float) -> float:
        shifted = Pair.at(pair.first, pair.second, offset, times)
        rows, which = join(shifted.a.tracklet, ours)
        a, b = join(paired(shifted.a.step[rows], theirs[which]), paired(shifted.b.step, shifted.b.tracklet))
        if len(a) < 3 or abs(offset) > limit:
            return 0.0
        start = evidence.fit.maps[pair.times.searchsorted(shifted.times)]
        fitted = fit(shifted, rows[a], b, start, (evidence.fit.rate,), evidence.fit.roughness)
        return Evidence.of(shifted, fitted).gain / len(shifted.times) ** 0.5

    spacing = SCAN_SPACING
    gains = {
        offset: gain(offset)
        for offset in {pair.offset, *(np.arange(-(limit // spacing), limit // spacing + 1) * spacing)}
    }
    while spacing > pair.second.period:
        spacing, middle = spacing / 2, max(gains, key=gains.__getitem__)
        gains |= {offset: gain(offset) for offset in (middle - spacing, middle + spacing)}
    offset = max(gains, key=gains.__getitem__)
    return float(offset) if gains[offset] > (1 + KEEP) * gains[0] else 0.0
