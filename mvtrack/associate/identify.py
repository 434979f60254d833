"""From evidence to identities, with appearance where there is any."""

from collections.abc import Sequence

import numpy as np

from mvtrack.appearance.reid import Looks, resemblance
from mvtrack.associate.cluster import cluster
from mvtrack.tables import Edges, Observation, PairLink, linked_groups
from mvtrack.track.numbering import relabel, tracklet_count

FLOORS = (8.0, 4.0, 2.0, 1.0, 0.0, 0.0)  # log-odds


def identify(views: Sequence[Observation], edges: Edges, links: Sequence[PairLink]) -> np.ndarray:
    """Each tracklet's identity. The surest merges come first, so that later ones get better descriptions.

    Appearance is compared only within a view or between linked views, so it never joins unlinked ones.
    """
    channels = [Looks.of([view], "descriptor") for view in views]
    group = linked_groups(views, links)
    for number in sorted(set(group.values())):
        channels.append(Looks.of([view for view in views if group[view.name] == number], "embedding"))
    looks = [channel for channel in channels if channel]
    if not looks:
        return cluster(views, edges)
    identity = np.arange(tracklet_count(views))
    for floor in FLOORS:
        grouped, known = [relabel(view, identity) for view in views], edges.between(identity)
        evidence = Edges.concatenate([known, resemblance(grouped, identity, looks, known)])
        identity = cluster(grouped, evidence, floor)[identity]
    return identity
