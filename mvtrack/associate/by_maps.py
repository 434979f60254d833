"""Candidates from the maps between moving cameras. A tracklet that they show to change its target is cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvtrack.associate.cluster import cluster
from mvtrack.calibrate.calibration import Calibration
from mvtrack.calibrate.moving.linking import keep_linked
from mvtrack.joins import nearest, paired, unpaired
from mvtrack.tables import Edges, Observation
from mvtrack.track.numbering import split_tracklets
from mvtrack.track.stitching import score_continuations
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
    identity = cluster(
        views, Edges.concatenate([known, _edges(views, votes), *map(score_continuations, views)])
    )
    # A tracklet that the ground tracker has placed stays whole, since `known` speaks of all of it.
    cuts = _cut_times(views, votes, identity)
    views = split_tracklets(
        views, {t: cuts[t] for t in np.setdiff1d(list(cuts), [known.a, known.b]).tolist()}, len(identity)
    )[0]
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


def _cut_times(
    views: Sequence[Observation], votes: Sequence[Votes], identity: np.ndarray
) -> dict[int, list[float]]:
    """For each tracklet that is better read as several identities, the times at which it changes."""
    sides = [
        (paired(a, identity[b]), each)
        for each in votes
        for a, b in (each.tracklets(views), each.tracklets(views)[::-1])
    ]
    claims = np.concatenate([claim for claim, _ in sides])
    time, log_odds = (
        np.concatenate([each.time for _, each in sides]),
        np.concatenate([each.log_odds for _, each in sides]),
    )
    backed, which = np.unique(claims[log_odds > 0], return_inverse=True)
    serious = backed[np.bincount(which, log_odds[log_odds > 0]) > GAIN]
    claimant = unpaired(serious)[0]
    rows = np.flatnonzero(np.isin(claims, serious[np.bincount(claimant)[claimant] > 1]))
    rows = rows[np.argsort(claims[rows], kind="stable")]
    tracklets, starts = np.unique(unpaired(claims[rows])[0], return_index=True)
    cuts = {}
    for number, own in zip(tracklets.tolist(), np.split(rows, starts[1:]), strict=False):
        times, step = np.unique(time[own], return_inverse=True)
        partners, column = np.unique(claims[own], return_inverse=True)
        table = np.zeros((len(times), len(partners)))
        np.add.at(table, (step, column), log_odds[own])
        cuts[number] = ((times[1:] + times[:-1]) / 2)[np.diff(best_columns(table, GAIN)) != 0].tolist()
    return cuts
