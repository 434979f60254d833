"""What appearance says about groups of tracklets, calibrated on the clip itself.

Two targets that one view shows at once are different, so such pairs tell how often strangers look alike here.
A target is taken to have come back only as far as the other pairs look alike more often than that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from mvtrack.appearance.neighbours import find_neighbours
from mvtrack.boxes import NO_ID
from mvtrack.classes import PERSON
from mvtrack.geometry.ground_plane import GroundPlane, is_eye_level
from mvtrack.joins import join, nearest, paired, spread, unpaired
from mvtrack.tables import Edges, Observation
from mvtrack.track.cluster import OVERLAP
from mvtrack.track.numbering import first_times
from mvtrack.track_index import TrackIndex

STRANGERS = (-0.08, 0.25)  # the mean and deviation of the artanh of their cosine
SAME = 0.7  # its mean for one target seen twice
STEADY = 0.7  # seconds of clear sight that make a description half reliable
SWOLLEN = 1.3  # times the size of people there, from which a box holds a shadow or a neighbour too
LIMIT = 6.0  # the most that a resemblance can say, in log-odds, among few targets
CONVINCING = 2.0  # among many, by how much it can outweigh the odds against any one of them
BLURRED = 2  # half seconds for which the pieces of one target may overlap at a cut
RETURNING = 0.5  # the least odds that a newcomer has been seen before
BRIEF = 2.0  # seconds under which a clip cannot tell a scrap from a target
BAND = 200  # each group is compared with so many that appear next, and with those most like it
CHUNK = 20_000  # pairs compared at once


@dataclass(frozen=True)
class Descriptors:
    """Summed descriptions of tracklets, all from one view or all from one learned embedding."""

    ids: np.ndarray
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

    def pool(self, group: np.ndarray) -> Self:
        """With a row for each group of tracklets, whose `total` has a length of 1."""
        known, which = np.unique(group[self.ids], return_inverse=True)
        total = np.zeros((len(known), self.total.shape[1]), np.float32)
        np.add.at(total, which, self.total)
        total /= np.linalg.norm(total, axis=1, keepdims=True) + 1e-9
        return replace(self, ids=known, total=total, seconds=np.bincount(which, self.seconds))

    def compare(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cosines of pooled groups, and how reliable each is: from 0, if one is not described, to 1."""
        i, j = nearest(self.ids, a), nearest(self.ids, b)
        reliable = reliability(self.seconds)
        chunks = [slice(start, start + CHUNK) for start in range(0, len(a) + 1, CHUNK)]
        cosines = [np.einsum("nd,nd->n", self.total[i[chunk]], self.total[j[chunk]]) for chunk in chunks]
        return np.concatenate(cosines), reliable[i] * reliable[j] * (self.ids[i] == a) * (self.ids[j] == b)

    def most_alike(self) -> np.ndarray:
        """The pairs of pooled groups that resemble each other most, the lower first."""
        return paired(*np.sort(self.ids[find_neighbours(self.total)], axis=0))


def index_clear_boxes(view: Observation, column: str) -> TrackIndex:
    """Each id's boxes that are strong, hold one target, and have that description."""
    clear = getattr(view.boxes, column).any(axis=1) & (view.boxes.score >= view.strong)
    if (people := clear & (view.boxes.label == PERSON) & (view.boxes.id != NO_ID)).any():
        size = GroundPlane.of(view, is_eye_level(view)).relative_size(view.boxes.xyxy)
        swollen, index = people & (size > SWOLLEN), TrackIndex.of(view.boxes)
        # Where most of a track's boxes are so, the few that are just small enough are no better.
        swollen[index.rows] |= (index.mean(swollen[index.rows]) > 0.5)[index.track]
        clear &= ~swollen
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
    given, pooled = paired(known.a, known.b), [channel.pool(group) for channel in channels]
    count = len(np.unique(np.concatenate([channel.ids for channel in pooled])))
    order = _order_by_first_time(grouped)
    keys = near = np.union1d(_pair_with_next(order), given)
    if len(order) > BAND:
        keys = np.union1d(near, np.concatenate([channel.most_alike() for channel in pooled]))
    a, b = unpaired(keys)

    total, weight = np.zeros(len(keys)), np.full(len(keys), 1e-9)
    for channel in pooled:
        cosine, reliable = channel.compare(a, b)
        total, weight = total + cosine * reliable, weight + reliable
    # Pairs that were chosen for their likeness do not tell how common that is.
    likeness, weight, sampled = np.arctanh(0.999 * total / weight), np.minimum(weight, 1), np.isin(keys, near)
    together = np.isin(keys, np.concatenate([_seen_together(view) for view in grouped]))
    strangers, others = together & sampled, ~together & sampled
    # Centring sets a few targets against each other, so their strangers are less alike than a crowd's.
    sure = weight * strangers
    usual = min((likeness @ sure + STRANGERS[0] / 2) / (sure.sum() + 1 / 2), STRANGERS[0])
    ratio = (SAME - usual) * (likeness - (SAME + usual) / 2) / STRANGERS[1] ** 2
    ratio = np.clip(ratio * weight, -LIMIT, max(LIMIT, np.log(count / RETURNING) + CONVINCING))

    twins, alike = (_share_alike(ratio[rows], weight[rows]) for rows in (strangers, others))
    is_twin = expit(ratio + np.log(twins)) * strangers

    def by_group(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = np.bincount(np.append(a, b), np.tile(values, 2), len(group))
        return sums[a], sums[b]

    # An appearance that no stranger shares stays telling in a clip in which others have twins.
    local = (5 * twins + sum(by_group(is_twin))) / (5 + sum(by_group(sure)))
    local *= _match_twins(likeness, is_twin, a, b)
    ratio -= np.log1p(np.minimum(local, 1) * np.expm1(ratio))
    # Even where nobody else has come back, a newcomer may be any one of those that it has not met.
    # A scrap is seldom a target, so it hardly counts among them. In a brief clip all tracks are as short.
    counted = weight if max(np.ptp(view.times) for view in grouped) < BRIEF else weight**3
    unmet = np.where(sampled, np.maximum(*by_group(counted * others)).clip(1), count)
    returning = np.log(np.maximum((alike - twins) * sampled, RETURNING / unmet))

    motion = np.zeros(len(keys))
    motion[keys.searchsorted(given)] = known.log_odds
    log_odds = ratio + np.where(motion > 0, 0, returning)
    keep = ~together & ((motion != 0) | (log_odds > -3))
    return Edges(a[keep], b[keep], log_odds[keep])


def _match_twins(likeness: np.ndarray, is_twin: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """From 1 down to 0: how near the strangers that look alike come to each pair's likeness.

    Two dark coats are twins, yet far less alike than one coat seen twice. Two uniforms are just as alike.
    """
    weight = is_twin.sum() + 1
    mean = (is_twin @ likeness + SAME) / weight
    variance = STRANGERS[1] ** 2 + (is_twin @ (likeness - mean) ** 2 + (SAME / 2) ** 2) / weight
    closest, twins = np.full(b.max(initial=0) + 1, mean), is_twin > 0.5
    np.maximum.at(closest, np.append(a[twins], b[twins]), np.tile(likeness[twins], 2))
    return np.exp(-((likeness - np.maximum(closest[a], closest[b])).clip(0) ** 2) / variance / 2)


def _order_by_first_time(views: Sequence[Observation]) -> np.ndarray:
    appears = first_times(views)
    return np.argsort(appears, kind="stable")[: np.isfinite(appears).sum()]


def _pair_with_next(order: np.ndarray) -> np.ndarray:
    """Each id with the BAND that follow it, the lower first."""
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
