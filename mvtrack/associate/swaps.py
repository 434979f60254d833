"""Undoes swaps that motion and all views agreed on, as when two people pass each other in a tight crowd.

An identity is cut where its appearance changes for seconds, and its pieces may then take other partners.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mvtrack.appearance.change_points import compare_sides
from mvtrack.appearance.reid import Descriptors, index_clear_boxes, reliability
from mvtrack.associate.reentry import cluster_with_appearance
from mvtrack.boxes import NO_ID
from mvtrack.joins import join, paired, unpaired
from mvtrack.tables import Edges, Observation, PairLink, linked_groups
from mvtrack.track.cluster import cluster
from mvtrack.track.numbering import first_times, relabel, split_tracklets

WINDOW = 4.0  # seconds of clear sight that are compared on either side of a time
STEP = 0.1  # seconds between the times that are tried
ALIKE = 0.75  # the cosine under which the two sides may be different targets
MEANWHILE, APART = 2, -10.0  # the seconds that two pieces may share at a cut; else the log-odds of each
AGAIN = 1.0  # log-odds that the pieces on either side of a cut are one target after all


def undo_swaps(
    views: Sequence[Observation], identity: np.ndarray, edges: Edges, links: Sequence[PairLink]
) -> tuple[Sequence[Observation], np.ndarray]:
    """The views, with some tracklets cut, and the identity of each tracklet."""
    if not (cuts := _find_changes(views, identity)):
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
    apart = _keep_apart(pieces, np.unique(piece[~whole]), links)
    joined = cluster_with_appearance(pieces, Edges.concatenate([seams, others, apart]), links)
    # Light and pose change appearance too, so a cut closes unless a piece has a partner that forbids it.
    closed = cluster([relabel(view, joined) for view in pieces], seams.between(joined))
    return views, closed[joined[piece]]


def _keep_apart(views: Sequence[Observation], cut: np.ndarray, links: Sequence[PairLink]) -> Edges:
    """A piece that was `cut` off is none of those that linked views show meanwhile, however alike."""
    group, edges = linked_groups(views, links), []
    for number in set(group.values()):
        keys = [
            paired(view.boxes.id, (view.time_of(view.boxes.frame) - views[0].times[0]) // 1 + (1 << 30))
            for view in views
            if group[view.name] == number
        ]
        ids, second = unpaired(np.unique(np.concatenate(keys)))
        ours = np.flatnonzero(np.isin(ids, cut))
        a, b = join(second[ours], second)
        pairs, seconds = np.unique(paired(ids[ours[a]], ids[b])[ids[b] != NO_ID], return_counts=True)
        edges.append(Edges(*unpaired(pairs[seconds > MEANWHILE]), APART * seconds[seconds > MEANWHILE]))
    return Edges.concatenate(edges)


def _find_changes(views: Sequence[Observation], identity: np.ndarray) -> dict[int, list[float]]:
    """For each identity whose appearance changes, the times at which it changes most."""
    sightings = defaultdict(list)
    for view in views:
        if channel := Descriptors.of([view], "descriptor"):
            index = index_clear_boxes(relabel(view, identity), "descriptor")
            for own, rows in zip(index.ids.tolist(), np.split(index.rows, index.start[1:]), strict=True):
                sightings[own].append((view, channel, rows, view.time_of(view.boxes.frame[rows])))
    cuts = {}
    for own, seen in sightings.items():
        times = np.unique(np.concatenate([time for *_, time in seen]) // STEP) * STEP
        change = np.zeros(len(times))
        for view, channel, rows, time in seen:
            descriptors = channel.whiten(view.boxes.descriptor[rows])
            change += _weigh_change(descriptors, time.searchsorted(times), view.seconds_per_look)
        reach = round(WINDOW / 2 / max(STEP, *(view.seconds_per_look for view, *_ in seen)))
        highest = sliding_window_view(np.pad(change, reach), 2 * reach + 1).argmax(axis=1) == reach
        if (peaks := highest & (change > 0)).any():
            cuts[own] = times[peaks].tolist()
    return cuts


def _weigh_change(descriptors: np.ndarray, at: np.ndarray, spacing: float) -> np.ndarray:
    """How much less than ALIKE the descriptors before and from each row are, as far as they are reliable."""
    reach = round(WINDOW / spacing)
    first, stop = np.maximum(at - reach, 0), np.minimum(at + reach, len(descriptors))
    weight = reliability((at - first) * spacing) * reliability((stop - at) * spacing)
    return weight * (ALIKE - compare_sides(descriptors, first, at, stop))
