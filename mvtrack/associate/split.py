"""Cuts tracklets that other views show to change their target."""

from collections.abc import Callable, Sequence

import numpy as np

from mvtrack.calibrate.matches import Evidence
from mvtrack.joins import paired, unpaired
from mvtrack.tables import Observation
from mvtrack.track.index import TrackIndex

GAIN = 2.5  # the log-odds that a cut must win


def cut_times(evidences: Sequence[Evidence], identity: np.ndarray) -> dict[int, list[float]]:
    """For each tracklet that is better read as several identities, the times at which it changes."""
    if not evidences:
        return {}
    claims, _, looks = _claims(evidences, identity, lambda _, looks: looks > 0)
    claims, which = np.unique(claims, return_inverse=True)
    serious = claims[np.bincount(which, looks) > GAIN]
    claimant, _ = unpaired(serious)
    torn = serious[np.bincount(claimant)[claimant] > 1]
    claims, time, looks = _claims(evidences, identity, lambda claims, _: np.isin(claims, torn))
    order = np.argsort(claims, kind="stable")
    tracklets, starts = np.unique(unpaired(claims[order])[0], return_index=True)
    cuts = {}
    for number, own in zip(tracklets.tolist(), np.split(order, starts[1:]), strict=False):
        times, step = np.unique(time[own], return_inverse=True)
        partners, column = np.unique(claims[own], return_inverse=True)
        table = np.zeros((len(times), len(partners)))
        np.add.at(table, (step, column), looks[own])
        cuts[number] = [(times[k - 1] + times[k]) / 2 for k in _changes(table)]
    return cuts


def _claims(
    evidences: Sequence[Evidence],
    identity: np.ndarray,
    wanted: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> list[np.ndarray]:
    """The wanted candidate matches as a tracklet paired with an identity, with their times and evidence."""
    parts = []
    for evidence in evidences:
        pair = evidence.pair
        a, b = pair.a.tracklet[evidence.a], pair.b.tracklet[evidence.b]
        for claims in (paired(a, identity[b]), paired(b, identity[a])):
            rows = wanted(claims, evidence.looks)
            parts.append((claims[rows], pair.times[pair.a.step[evidence.a[rows]]], evidence.looks[rows]))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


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
        runs, ids = TrackIndex.of(view.boxes), view.boxes.id.copy()
        for k in np.flatnonzero(np.isin(runs.ids, list(cuts))):
            rows = runs.rows[runs.start[k] : runs.stop[k]]
            for row in np.unique(view.time_of(view.boxes.frame[rows]).searchsorted(cuts[runs.ids[k]])):
                if 0 < row < len(rows):
                    ids[rows[row:]] = len(origin)
                    origin.append(runs.ids[k])
        result.append(view.with_boxes(view.boxes.with_ids(ids)))
    return result, np.array(origin, int)
