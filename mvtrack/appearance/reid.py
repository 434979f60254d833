"""What appearance says about groups of tracklets, calibrated on the clip itself.

Two targets that one view shows at once are different, so such pairs tell how often strangers look alike here.
A target is taken to have come back only as far as the other pairs look alike more often than that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from mvtrack.associate.cluster import OVERLAP
from mvtrack.boxes import NO_ID
from mvtrack.joins import join, paired, spread, unpaired
from mvtrack.tables import Edges, Observation
from mvtrack.track.index import TrackIndex
from mvtrack.track.numbering import first_times

STRANGERS = (-0.08, 0.25)  # the mean and deviation of the artanh of their cosine
SAME = 0.7  # its mean for one target seen twice
STEADY = 0.7  # seconds of clear sight that make a description half reliable
LIMIT = 6.0  # the most that a resemblance can say, in log-odds
BLURRED = 2  # half seconds for which the pieces of one target may overlap at a cut
RETURNING = 0.5  # the least odds that a newcomer has been seen before
BAND = 200  # each group is compared with this many of those that appear next
CHUNK = 20_000  # pairs compared at once


@dataclass(frozen=True)
class Descriptors:
    """Summed descriptions of tracklets, all from one view or all from one learned embedding."""

    tracklet: np.ndarray
    total: np.ndarray  # (T, D) centred, and whitened by how one target's description varies
    seconds: np.ndarray
    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, views: Sequence[Observation], column: str) -> Self | None:
        parts, scatter = [], 0.0
        for view in views:
            vectors, index = getattr(view.boxes, column), index_clear_boxes(view, column)
            if len(index.ids):
                count, total = index.stop - index.start, index.sum(vectors[index.rows])
                some = slice(None, None, len(index.rows) // CHUNK + 1)
                change = vectors[index.rows[some]] - (total / count[:, None])[index.track[some]]
                scatter = scatter + change.T @ change
                parts.append((index.ids, total, count[:, None], count * view.seconds_per_look))
        if sum(len(part[0]) for part in parts) < 2:
            return None
        tracklet, total, count, seconds = map(np.concatenate, zip(*parts, strict=True))
        variance, axes = np.linalg.eigh(scatter)
        centre, axes = total.sum(axis=0) / count.sum(), axes / np.sqrt(variance + variance.mean() + 1e-9)
        total = ((total - count * centre) @ axes).astype(np.float32)
        return cls(tracklet, total, seconds, centre, axes)

    def whiten(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.centre) @ self.axes

    def compare(self, group: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cosines of groups `a` and `b`, and how reliable each is, from 0 to 1."""
        known, which = np.unique(group[self.tracklet], return_inverse=True)
        mean, seconds = np.zeros((len(known) + 1, self.total.shape[1]), np.float32), np.zeros(len(known) + 1)
        np.add.at(mean, which, self.total)
        np.add.at(seconds, which, self.seconds)
        mean /= np.linalg.norm(mean, axis=1, keepdims=True) + 1e-9
        row = np.full(len(group), len(known))
        row[known] = np.arange(len(known))
        a, b, reliable = row[a], row[b], reliability(seconds)
        chunks = [slice(start, start + CHUNK) for start in range(0, len(a) + 1, CHUNK)]
        cosines = [np.einsum("nd,nd->n", mean[a[chunk]], mean[b[chunk]]) for chunk in chunks]
        return np.concatenate(cosines), reliable[a] * reliable[b]


def index_clear_boxes(view: Observation, column: str) -> TrackIndex:
    """Each id's boxes that are strong and have that description."""
    clear = getattr(view.boxes, column).any(axis=1) & (view.boxes.score >= view.strong)
    return TrackIndex.of(view.boxes.with_ids(np.where(clear, view.boxes.id, NO_ID)))


def reliability(seconds: np.ndarray) -> np.ndarray:
    """From 0 to 1, of a description that rests on so much clear sight."""
    return seconds / (seconds + STEADY)


def score_resemblance(
    grouped: Sequence[Observation], group: np.ndarray, channels: Sequence[Descriptors], known: Edges
) -> Edges:
    """Evidence between groups, to be added to the `known` edges, which have one row a pair.

    `grouped` are the views with `group[tracklet]` for ids.
    """
    given = paired(known.a, known.b)
    keys = np.union1d(_near_in_time(grouped), given)
    a, b = unpaired(keys)

    total, weight = np.zeros(len(keys)), np.full(len(keys), 1e-9)
    for channel in channels:
        cosine, reliable = channel.compare(group, a, b)
        total, weight = total + cosine * reliable, weight + reliable
    likeness, weight = np.arctanh(0.999 * total / weight), np.minimum(weight, 1)
    # Centring sets a few targets against each other, so their strangers are less alike than a crowd's.
    strangers = np.isin(keys, np.concatenate([_seen_together(view) for view in grouped]))
    sure = weight * strangers
    usual = min((likeness @ sure + STRANGERS[0] / 2) / (sure.sum() + 1 / 2), STRANGERS[0])
    ratio = (SAME - usual) * (likeness - (SAME + usual) / 2) / STRANGERS[1] ** 2
    ratio = np.clip(ratio * weight, -LIMIT, LIMIT)

    twins, alike = (
        _share_alike(ratio[strangers], weight[strangers]),
        _share_alike(ratio[~strangers], weight[~strangers]),
    )
    # An appearance that no stranger shares stays telling in a clip in which others have twins.
    ends, is_twin = np.append(a[strangers], b[strangers]), np.tile(expit(ratio[strangers] + np.log(twins)), 2)
    met, matched = (
        np.bincount(ends, values, len(group)) for values in (np.tile(weight[strangers], 2), is_twin)
    )
    local = (5 * twins + matched[a] + matched[b]) / (5 + met[a] + met[b])
    ratio -= np.log1p(np.minimum(local, 1) * np.expm1(ratio))
    # Even where nobody else has come back, a newcomer may be any one of those that it has not met.
    unmet = np.bincount(np.append(a, b), np.tile(weight * ~strangers, 2), len(group))
    returning = np.log(np.maximum(alike - twins, RETURNING / np.maximum(np.maximum(unmet[a], unmet[b]), 1)))

    motion = np.zeros(len(keys))
    motion[keys.searchsorted(given)] = known.log_odds
    log_odds = ratio + np.where(motion > 0, 0, returning)
    keep = ~strangers & ((motion != 0) | (log_odds > -3))
    return Edges(a[keep], b[keep], log_odds[keep])


def _near_in_time(views: Sequence[Observation]) -> np.ndarray:
    """The pairs of ids that are worth comparing, the lower first."""
    appears = first_times(views)
    order = np.argsort(appears, kind="stable")[: np.isfinite(appears).sum()]
    following = np.arange(len(order)) + 1
    i, j = spread(following, np.minimum(following + BAND, len(order)))
    return paired(np.minimum(order[i], order[j]), np.maximum(order[i], order[j]))


def _seen_together(view: Observation) -> np.ndarray:
    """The pairs of ids that the view shows at once, judged twice a second."""
    frames = np.unique(view.boxes.frame)[:: max(round(0.5 / view.seconds_per_look), 1)]
    rows = (view.boxes.id != NO_ID) & np.isin(view.boxes.frame, frames)
    ids, (i, j) = view.boxes.id[rows], join(view.boxes.frame[rows], view.boxes.frame[rows])
    pairs, shared = np.unique(paired(ids[i], ids[j]), return_counts=True)
    shorter = np.bincount(ids)[np.array(unpaired(pairs))].min(axis=0)
    return pairs[shared > np.minimum(OVERLAP * shorter, BLURRED)]


def _share_alike(ratio: np.ndarray, weight: np.ndarray) -> float:
    """The share of pairs that look like one target, by expectation maximisation."""
    share = 0.05
    for _ in range(15):
        share = (expit(ratio + np.log(share / (1 - share))) @ weight + 0.05) / (weight.sum() + 5)
    return float(share)
