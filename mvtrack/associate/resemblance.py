"""What appearance says about groups of tracklets, calibrated on the clip itself.

Two targets that one view shows at once are different, so such pairs tell how often strangers look alike here.
A target is taken to have come back only as far as the other pairs look alike more often than that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from mvtrack.associate.runs import Runs, join, paired, spread, tracklet_count
from mvtrack.boxes import NO_ID
from mvtrack.tables import Edges, Observation

STRANGERS = (-0.08, 0.25)  # the mean and deviation of the artanh of their cosine
SAME = 0.7  # its mean for one target seen twice
STEADY = 0.7  # seconds of clear sight that make a description half reliable
LIMIT = 6.0  # the most that a resemblance can say, in log-odds
BAND = 200  # each group is compared with this many of those that appear next
BEST = 12  # of which the most alike are kept
CHUNK = 20_000  # pairs compared at once


@dataclass(frozen=True)
class Looks:
    """Summed descriptions of tracklets, all from one view or all from one learned embedding."""

    tracklet: np.ndarray
    total: np.ndarray  # (T, D) centred, and whitened by how one target's description varies
    seconds: np.ndarray

    @classmethod
    def of(cls, views: Sequence[Observation], column: str) -> Self | None:
        tracklets, totals, counts, seconds, scatter = [], [], [], [], 0.0
        for view in views:
            vectors = getattr(view.boxes, column)
            clear = vectors.any(axis=1) & (view.boxes.score >= view.strong)
            runs = Runs.of(view.boxes.with_ids(np.where(clear, view.boxes.id, NO_ID)))
            if len(runs.ids):
                count, total = runs.stop - runs.start, runs.sum(vectors[runs.rows])
                some = slice(None, None, len(runs.rows) // CHUNK + 1)
                change = vectors[runs.rows[some]] - (total / count[:, None])[runs.run[some]]
                scatter = scatter + change.T @ change
                tracklets, totals, counts = [*tracklets, runs.ids], [*totals, total], [*counts, count]
                seconds.append(count * view.seconds_per_look)
        if sum(map(len, tracklets)) < 2:
            return None
        total, count = np.concatenate(totals), np.concatenate(counts)[:, None]
        variance, axes = np.linalg.eigh(scatter)
        total = (
            (total - count * total.sum(axis=0) / count.sum())
            @ axes
            / np.sqrt(variance + variance.mean() + 1e-9)
        )
        return cls(np.concatenate(tracklets), total.astype(np.float32), np.concatenate(seconds))

    def compare(self, group: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cosines of groups `a` and `b`, and how reliable each is, from 0 to 1."""
        known, which = np.unique(group[self.tracklet], return_inverse=True)
        mean, seconds = np.zeros((len(known) + 1, self.total.shape[1]), np.float32), np.zeros(len(known) + 1)
        np.add.at(mean, which, self.total)
        np.add.at(seconds, which, self.seconds)
        mean /= np.linalg.norm(mean, axis=1, keepdims=True) + 1e-9
        row = np.full(len(group), len(known))
        row[known] = np.arange(len(known))
        a, b, reliable = row[a], row[b], seconds / (seconds + STEADY)
        chunks = [slice(start, start + CHUNK) for start in range(0, len(a) + 1, CHUNK)]
        return np.concatenate([np.einsum("nd,nd->n", mean[a[c]], mean[b[c]]) for c in chunks]), reliable[
            a
        ] * reliable[b]


def resemblance(
    grouped: Sequence[Observation], group: np.ndarray, looks: Sequence[Looks], known: Edges
) -> Edges:
    """Evidence between groups, to be added to the `known` edges, which have one row a pair.

    `grouped` are the views with `group[tracklet]` for ids.
    """
    appears, together = np.full(tracklet_count(grouped), np.inf), []
    for view in grouped:
        boxes = view.boxes[view.boxes.id != NO_ID]
        np.minimum.at(appears, boxes.id, view.time_of(boxes.frame))
        boxes = boxes[
            np.isin(boxes.frame, np.unique(boxes.frame)[:: max(round(0.5 / view.seconds_per_look), 1)])
        ]
        i, j = join(boxes.frame, boxes.frame)
        together.append(np.unique(paired(boxes.id[i], boxes.id[j])))
    order = np.argsort(appears, kind="stable")[: np.isfinite(appears).sum()]
    i, j = spread(np.arange(len(order)) + 1, np.minimum(np.arange(len(order)) + 1 + BAND, len(order)))
    given = paired(known.a, known.b)
    keys = np.union1d(paired(np.minimum(order[i], order[j]), np.maximum(order[i], order[j])), given)
    a, b = keys >> 32, keys & 0xFFFFFFFF

    compared = [channel.compare(group, a, b) for channel in looks]
    weight = sum(reliable for _, reliable in compared) + 1e-9
    likeness = np.arctanh(0.999 * sum(cosine * reliable for cosine, reliable in compared) / weight)
    ratio = (SAME - STRANGERS[0]) * (likeness - (SAME + STRANGERS[0]) / 2) / STRANGERS[1] ** 2
    ratio = np.clip(ratio * np.minimum(weight, 1), -LIMIT, LIMIT)

    strangers = np.isin(keys, np.concatenate(together))
    twins, alike = (
        _share_alike(ratio[strangers], weight[strangers]),
        _share_alike(ratio[~strangers], weight[~strangers]),
    )
    # A look that no stranger shares stays telling in a clip in which others have twins.
    ends, is_twin = np.append(a[strangers], b[strangers]), np.tile(expit(ratio[strangers] + np.log(twins)), 2)
    met, matched = (
        np.bincount(ends, values, len(group))
        for values in (np.tile(np.minimum(weight[strangers], 1), 2), is_twin)
    )
    local = (5 * twins + matched[a] + matched[b]) / (5 + met[a] + met[b])
    ratio -= np.log1p(np.minimum(local, 1) * np.expm1(ratio))
    returning = np.log(max(alike - twins, 0.3 / max(len(order), 1)))

    motion = np.zeros(len(keys))
    motion[keys.searchsorted(given)] = known.log_odds
    log_odds = ratio + np.where(motion > 0, 0, returning)
    keep = ~strangers & ((motion != 0) | (log_odds > -3))
    return Edges(a[keep], b[keep], log_odds[keep])


def _share_alike(ratio: np.ndarray, weight: np.ndarray) -> float:
    """The share of pairs that look like one target, by expectation maximisation."""
    share, weight = 0.05, np.minimum(weight, 1)
    for _ in range(15):
        share = (expit(ratio + np.log(share / (1 - share))) @ weight + 0.05) / (weight.sum() + 5)
    return float(share)
