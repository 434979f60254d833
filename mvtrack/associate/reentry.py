"""Clustering with appearance, where there is any, so that a target that comes back keeps its identity."""

from collections.abc import Sequence

import numpy as np

from mvtrack.appearance.reid import Descriptors, score_resemblance
from mvtrack.tables import Edges, Observation, PairLink, linked_groups
from mvtrack.track.cluster import cluster
from mvtrack.track.numbering import relabel, tracklet_count

FLOORS = (8.0, 4.0, 2.0, 1.0, 0.0, 0.0, 0.0, 0.0)  # log-odds


def cluster_with_appearance(
    views: Sequence[Observation], edges: Edges, links: Sequence[PairLink]
) -> np.ndarray:
    """Each tracklet's identity. The surest merges come first, so that later ones get better descriptions.

    Appearance is compared only within a view or between linked views, so it never joins unlinked ones.
    """
    own = [Descriptors.of([view], "descriptor") for view in views]
    group = linked_groups(views, links)
    for number in sorted(set(group.values())):
        own.append(Descriptors.of([view for view in views if group[view.name] == number], "embedding"))
    channels = [channel for channel in own if channel]
    if not channels:
        return cluster(views, edges)
    identity = np.arange(tracklet_count(views))
    for floor in FLOORS:
        grouped, known = [relabel(view, identity) for view in views], edges.between(identity)
        evidence = Edges.concatenate([known, score_resemblance(grouped, identity, channels, known)])
        identity, before = cluster(grouped, evidence, floor)[identity], identity
        if not floor and np.array_equal(identity, before):
            break
    return identity
