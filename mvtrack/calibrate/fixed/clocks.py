"""How calibrated views' clocks differ: by an offset, and by the seconds that a recorder loses midway."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mvtrack.calibrate.excerpt import Excerpt
from mvtrack.calibrate.fixed.link_decision import LATE, LATE_SHARE, LEAST_LAG
from mvtrack.calibrate.fixed.relative_pose import Matching, RelativePoses
from mvtrack.calibrate.fixed.traces import Traces
from mvtrack.calibrate.layout import Layout
from mvtrack.calibrate.single_view import Estimate
from mvtrack.geometry.planar import squared
from mvtrack.geometry.sightings import sight
from mvtrack.tables import Observation
from mvtrack.track.viterbi import best_columns
from mvtrack.track_index import TrackIndex

WINDOW = 5  # steps that share a lag, and in which a target counts once
ROWS = 20_000
JUMP = 25.0  # the log-likelihood that a change of lag must win
NEW_LAG = (0.5, 15.0)  # and a new lag: as a share of the evidence or of the rows, and in log-likelihood
SEARCH = 2.0  # seconds around a change of lag in which the break in the footage is sought


def follow_lag(first: Traces, second: Traces, reach: int, usual: float) -> tuple[np.ndarray, np.ndarray]:
    """The steps from which each lag holds, and those lags, for traces on one ground. See `RelativePoses`.

    The `usual` lag, that of the clocks as the user gave them, holds unless another is clearly better.
    There is none if the views have no moving target in common.
    """
    moves = squared(first.velocity) > first.velocity_variance
    rows = np.flatnonzero(moves & (first.steps[first.step] % WINDOW == 0))
    rows = rows[:: len(rows) // ROWS + 1]
    if not len(rows) or not reach:
        return np.zeros(0), np.zeros(0)
    windows, window = np.unique(first.steps[first.step[rows]], return_inverse=True)
    lags = np.arange(-reach, reach + 1)
    gains = np.column_stack([np.bincount(window, _gain(first, second, rows, lag)) for lag in lags.tolist()])
    columns = best_columns(gains, JUMP)
    if gains[np.arange(len(gains)), columns].sum() < LATE:
        return np.zeros(0), np.zeros(0)
    starts, found = np.flatnonzero(np.diff(columns, prepend=-1)), []
    for start, stop in zip(starts, [*starts[1:], len(windows)], strict=True):
        own = rows[(window >= start) & (window < stop)]
        tried = lags[columns[start]] + np.linspace(-0.75, 0.75, 7)
        # A lag that the search for the cameras found along with them needs less to be kept than a new one.
        share, least = (LATE_SHARE, LATE) if abs(lags[columns[start]]) < LEAST_LAG else NEW_LAG
        gain = np.array([_gain(first, second, own, lag) for lag in (usual, *tried)])
        (in_step, *total), count = gain.sum(axis=1), np.count_nonzero(gain[0])
        lag, better = (
            tried[np.argmax(total)],
            max(total) > max(in_step, 0) + share * max(in_step, count) + least,
        )
        found.append(lag if better and abs(lag - usual) >= LEAST_LAG else usual)
    changed = np.append(True, np.abs(np.diff(found)) > 1)
    return windows[starts][changed] - WINDOW / 2, np.array(found)[changed]


def find_break(view: Observation, time: float) -> int:
    """The index of the frame near `time` at which most tracklets begin: where the footage skips."""
    index, near = TrackIndex.of(view.boxes), np.abs(view.times - time)
    begins = np.bincount(view.boxes.frame[index.first] - view.first, minlength=len(view.times))
    return int(np.argmax(np.where(near < SEARCH, begins - near / SEARCH, -near - 1)))


def _gain(first: Traces, second: Traces, rows: np.ndarray, lag: float) -> np.ndarray:
    matching = Matching(first, second, RelativePoses.same(np.array([lag])), (rows, 0 * rows))
    gain = np.log(matching.found * np.exp(matching.log_ratio()) + 1 - matching.found)
    return np.where(matching.covered(), gain, gain.clip(0))[0]


def synchronise(
    views: Sequence[Observation],
    layout: Layout,
    group: Sequence[int],
    excerpts: Sequence[Excerpt],
    shared: Mapping[tuple[int, int], int],
    limit: float,
) -> list[Observation]:
    """The views with those of one group on one clock, pair by pair from those that have `shared` most."""
    views, seconds = list(views), excerpts[0].seconds
    if limit < seconds:
        return views
    start, end = min(views[v].times[0] for v in group), max(views[v].times[-1] for v in group)
    steps = np.arange(round(start / seconds), round(end / seconds) + 1)

    @cache
    def traces(view: int) -> Traces | None:
        own, camera = steps[views[view].runs_at(steps * seconds)], layout.cameras[view]
        seen = sight(views[view], own * seconds, excerpts[view].people).orient(camera, own * seconds)
        return Traces.of(Estimate(camera, []), seen, own) if len(seen) else None

    sides = DisjointSet(group)
    for i, j in sorted(combinations(group, 2), key=lambda pair: -shared[pair]):
        if sides.connected(i, j) or not (first := traces(i)) or not (second := traces(j)):
            continue
        ours, theirs = (views[view].times[0] - excerpts[view].view.times[0] for view in (i, j))
        begins, lags = follow_lag(first, second, int(limit / seconds), (theirs - ours) / seconds)
        if not len(lags):
            continue
        for view in sides.subset(j):
            views[view] = views[view].shifted(-lags[0] * seconds)
        for begin, change in zip(begins[1:] * seconds, -np.diff(lags) * seconds, strict=True):
            # Time is lost and never gained, so the side that falls behind is the one that skips.
            lost = j if change > 0 else i
            moment = views[lost].times[find_break(views[lost], begin)]
            for view in sides.subset(lost):
                times = views[view].times
                views[view] = replace(views[view], times=times + abs(change) * (times >= moment))
        if lags.any():
            traces.cache_clear()
        sides.merge(i, j)
    return views
