"""Cuts tracklets that other views show to change their target."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from mvtrack.associate.evidence import Evidence
from mvtrack.associate.runs import Runs, paired
from mvtrack.tables import Observation

GAIN = 2.5  # the log-odds that a cut must win


def cut_times(evidences: Iterable[Evidence], identity: np.ndarray) -> dict[int, list[float]]:
    """For each tracklet that is better read as several identities, the times at which it changes."""
    columns: list[list[np.ndarray]] = []
    for evidence in evidences:
        pair = evidence.pair
        a, b = pair.a.tracklet[evidence.a], pair.b.tracklet[evidence.b]
        time = pair.times[pair.a.step[evidence.a]]
        columns += [[a, identity[b], time, evidence.looks], [b, identity[a], time, evidence.looks]]
    if not columns:
        return {}
    tracklet, partner, time, looks = map(np.concatenate, zip(*columns, strict=True))
    keys, which = np.unique(paired(tracklet, partner), return_inverse=True)
    serious = np.bincount(which, np.maximum(looks, 0)) > GAIN
    torn = np.bincount(keys[serious] >> 32, minlength=len(identity)) > 1
    rows = np.flatnonzero(serious[which] & torn[tracklet])
    rows = rows[np.argsort(tracklet[rows], kind="stable")]
    tracklets, starts = np.unique(tracklet[rows], return_index=True)
    cuts = {}
    for number, (start, stop) in zip(tracklets.tolist(), pairwise([*starts, len(rows)]), strict=False):
        own = rows[start:stop]
        times, step = np.unique(time[own], return_inverse=True)
        partners, column = np.unique(partner[own], return_inverse=True)
        table = np.zeros((len(times), len(partners)))
        np.add.at(table, (step, column), looks[own])
        cuts[number] = [(times[k - 1] + times[k]) / 2 for k in _changes(table)]
    return cuts


def _changes(table: np.ndarray) -> list[int]:
    """The rows at which the best column changes, when each change costs GAIN (Viterbi)."""
    total, sources = np.zeros(table.shape[1]), []
    for row in table:
        leader = total.argmax()
        sources.append(np.where(total < total[leader] - GAIN, leader, np.arange(len(row))))
        total = np.maximum(total, total[leader] - GAIN) + row
    column, changes = total.argmax(), []
    for k in range(len(table) - 1, 0, -1):
        if sources[k][column] != column:
            column = sources[k][column]
            changes.append(k)
    return changes


def split(
    views: Sequence[Observation], cuts: dict[int, list[float]], count: int
) -> tuple[list[Observation], np.ndarray]:
    """The views with a new tracklet after each cut, and each tracklet's origin among the `count` old ones."""
    origin, result = list(range(count)), []
    for view in views:
        runs, ids = Runs.of(view.boxes), view.boxes.id.copy()
        for k in np.flatnonzero(np.isin(runs.ids, list(cuts))):
            rows = runs.rows[runs.start[k] : runs.stop[k]]
            for row in np.unique(view.time_of(view.boxes.frame[rows]).searchsorted(cuts[runs.ids[k]])):
                if 0 < row < len(rows):
                    ids[rows[row:]] = len(origin)
                    origin.append(runs.ids[k])
        result.append(view.with_boxes(view.boxes.with_ids(ids)))
    return result, np.array(origin, int)
