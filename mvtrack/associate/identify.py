"""From an associator's answer to identities. This is the same for every associator."""

from collections.abc import Sequence

import numpy as np

from mvtrack.associate.reentry import cluster_with_appearance
from mvtrack.associate.swaps import undo_swaps
from mvtrack.tables import Association, Edges, Observation
from mvtrack.track.stitching import score_within_view


def identify_all(
    found: Association, supplied: Sequence[Observation]
) -> tuple[Sequence[Observation], np.ndarray]:
    """The views, with some tracklets cut, and each tracklet's identity. `supplied` has the user's own ids."""
    given = {view.name: view.boxes.id for view in supplied}
    edges = Edges.concatenate(
        [found.edges, *(score_within_view(view, given[view.name]) for view in found.views)]
    )
    return undo_swaps(
        found.views, cluster_with_appearance(found.views, edges, found.links), edges, found.links
    )
