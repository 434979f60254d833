"""Candidates from the maps between moving cameras. A tracklet that they show to change its target is cut."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvtrack.calibrate.calibration import Calibration
from mvtrack.calibrate.moving.grouping import keep_linked
from mvtrack.joins import nearest, paired, unpaired
from mvtrack.tables import Edges, Observation
from mvtrack.track.numbering import split_tracklets, tracklet_count
from mvtrack.track.viterbi import best_columns
from mvtrack.track_index import TrackIndex

GAIN = 2.5  # the log-odds that a cut must win


@dataclass(frozen=True)
class Votes:
    """What one moment says of two boxes, given as rows of their views."""

    views: tuple[int, int]
    rows: tuple[np.ndarray, np.ndarray]
    time: np.ndarray
    log_odds: np.ndarray

    def tracklets(self, views: Sequence[Observation]) -> tuple[np.ndarray, np.ndarray]:
        return views[self.views[0]].boxes.id[self.rows[0]], views[self.views[1]].boxes.id[self.rows[1]]


def map_evidence(
    calibration: Calibration, views: Sequence[Observation], known: Edges
) -> tuple[Sequence[Observation], Edges]:
    """The views, with some tracklets cut, and the edges between them. `known` are from other evidence."""
    votes = []
    for (i, j), pairing in keep_linked(calibration.maps).items():
        found, pair = pairing.candidates, pairing.pair
        rows = (
            _rows(calibration.views[i], pair.a.tracklet, pair.times[pair.a.step]),
            _rows(calibration.views[j], pair.b.tracklet, pair.times[pair.b.step]),
        )
        votes.append(
            Votes((i, j), (rows[0][found.a], rows[1][found.b]), pair.times[pair.a.step[found.a]], found.votes)
        )
    if not votes:
        return views, Edges.concatenate([])
    # A tracklet that the ground tracker has placed stays whole, since `known` speaks of all of it.
    cuts = _cut_times(views, votes)
    cuts = {t: cuts[t] for t in np.setdiff1d(list(cuts), [known.a, known.b]).tolist()}
    views = split_tracklets(views, cuts, tracklet_count(views))[0]
    return views, _edges(views, votes)


def _rows(view: Observation, tracklet: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Of each tracklet's box that is nearest to each time."""
    rows, span = TrackIndex.of(view.boxes).rows, 10 * (np.ptp(view.times) + 1)
    return rows[
        nearest(view.boxes.id[rows] * span + view.time_of(view.boxes.frame[rows]), tracklet * span + time)
    ]


def _edges(views: Sequence[Observation], votes: Sequence[Votes]) -> Edges:
    edges = Edges.concatenate([Edges(*each.tracklets(views), each.log_odds) for each in votes])
    return edges.between(np.arange(max(edges.a.max(initial=0), edges.b.max(initial=0)) + 1))


def _cut_times(views: Sequence[Observation], votes: Sequence[Votes]) -> dict[int, list[float]]:
    """Where two tracklets begin or cease to match, one has changed its target, and so both are cut."""
    cuts = defaultdict[int, list[float]](list)
    for each in votes:
        keys, which = np.unique(paired(*each.tracklets(views)), return_inverse=True)
        backed, denied = (np.bincount(which, (side * each.log_odds).clip(0)) > GAIN for side in (1, -1))
        for k in np.flatnonzero(backed & denied):
            time, log_odds = each.time[which == k], each.log_odds[which == k]
            changes = np.diff(best_columns(np.column_stack([log_odds, 0 * log_odds]), GAIN)) != 0
            for tracklet in unpaired(keys[k]):
                cuts[int(tracklet)] += ((time[1:] + time[:-1]) / 2)[changes].tolist()
    return cuts
