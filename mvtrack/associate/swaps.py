"""Undoes swaps that motion and all views agreed on, as when two people pass each other in a tight crowd.

An identity is cut where its appearance changes for seconds, and its pieces may then take other partners.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mvtrack.appearance.reid import Looks, clear_runs, reliability
from mvtrack.associate.cluster import cluster
from mvtrack.associate.identify import identify
from mvtrack.joins import paired, unpaired
from mvtrack.tables import Edges, Observation, PairLink
from mvtrack.track.numbering import first_times, relabel, split_tracklets

WINDOW = 4.0  # seconds of clear sight that are compared on either side of a time
STEP = 0.1  # seconds between the times that are tried
ALIKE = 0.5  # the cosine under which the two sides may be different targets
AGAIN = 1.0  # log-odds that the pieces on either side of a cut are one target after all


def unswapped(
    views: Sequence[Observation], identity: np.ndarray, edges: Edges, links: Sequence[PairLink]
) -> tuple[Sequence[Observation], np.ndarray]:
    """The views, with some tracklets cut, and the identity of each tracklet."""
    if not (cuts := _changes(views, identity)):
        return views, identity
    by_tracklet = {tracklet: cuts[own] for tracklet, own in enumerate(identity.tolist()) if own in cuts}
    views, origin = split_tracklets(views, by_tracklet, len(identity))
    identity, starts = identity[origin], first_times(views)
    part = [np.searchsorted(cuts.get(own, []), start) for own, start in zip(identity, starts, strict=True)]
    keys, piece = np.unique(paired(identity, np.array(part)), return_inverse=True)

    before = np.flatnonzero(np.diff(unpaired(keys)[0]) == 0)
    seams = Edges(before, before + 1, np.full(len(before), AGAIN))
    whole = ~np.isin(identity, list(cuts))
    others = Edges(edges.a, edges.b, edges.log_odds * (whole[edges.a] & whole[edges.b])).between(piece)
    pieces = [relabel(view, piece) for view in views]
    joined = identify(pieces, Edges.concatenate([seams, others]), links)
    # Light and pose change a look too, so a cut closes unless a piece has found a partner that forbids it.
    closed = cluster([relabel(view, joined) for view in pieces], seams.between(joined))
    return views, closed[joined[piece]]


def _changes(views: Sequence[Observation], identity: np.ndarray) -> dict[int, list[float]]:
    """For each identity whose look changes, the times at which it changes most."""
    sightings = defaultdict(list)
    for view in views:
        if looks := Looks.of([view], "descriptor"):
            runs = clear_runs(relabel(view, identity), "descriptor")
            for own, rows in zip(runs.ids.tolist(), np.split(runs.rows, runs.start[1:]), strict=True):
                sightings[own].append((view, looks, rows, view.time_of(view.boxes.frame[rows])))
    cuts = {}
    for own, seen in sightings.items():
        times = np.unique(np.concatenate([time for *_, time in seen]) // STEP) * STEP
        doubt = np.zeros(len(times))
        for view, looks, rows, time in seen:
            doubt += _doubt(
                looks.whiten(view.boxes.descriptor[rows]), time.searchsorted(times), view.seconds_per_look
            )
        reach = round(WINDOW / 2 / max(STEP, *(view.seconds_per_look for view, *_ in seen)))
        peaks = (sliding_window_view(np.pad(doubt, reach), 2 * reach + 1).argmax(axis=1) == reach) & (
            doubt > 0
        )
        if peaks.any():
            cuts[own] = times[peaks].tolist()
    return cuts


def _doubt(looks: np.ndarray, at: np.ndarray, seconds_per_look: float) -> np.ndarray:
    """How much less than ALIKE the looks before and from each row are, as far as they are reliable."""
    sums, reach = np.pad(looks, ((1, 0), (0, 0))).cumsum(axis=0), round(WINDOW / seconds_per_look)
    first, stop = np.maximum(at - reach, 0), np.minimum(at + reach, len(looks))
    before, after = sums[at] - sums[first], sums[stop] - sums[at]
    lengths = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1) + 1e-9
    weight = reliability((at - first) * seconds_per_look) * reliability((stop - at) * seconds_per_look)
    return weight * (ALIKE - (before * after).sum(axis=1) / lengths)
