"""The default associator: the targets calibrate the cameras.

Targets stand on one ground, so one map between two views explains where all of them are.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mvtrack.associate.cluster import cluster
from mvtrack.associate.split import cut_times, split
from mvtrack.associate.stills import with_graph
from mvtrack.boxes import NO_ID
from mvtrack.calibrate.links import described
from mvtrack.calibrate.pairing import Pairing, Pairings, step_seconds
from mvtrack.calibrate.samples import Pair, Paths
from mvtrack.calibrate.time_offset import at_any_offset, exact_offset
from mvtrack.geometry.ground_plane import looks_upright
from mvtrack.progress import Progress
from mvtrack.settings import Linking
from mvtrack.tables import Association, Edges, Observation
from mvtrack.track.stitching import continuity


def associate(views: Sequence[Observation], settings: Linking, progress: Progress) -> Association:
    paths = {
        i: Paths.of(view, looks_upright(view))
        for i, view in enumerate(views)
        if (view.boxes.id != NO_ID).any()
    }
    pairings = _search(paths, settings.max_offset, progress)
    delays, groups = _synchronise(pairings, len(views), settings.max_offset)
    views = [view.shifted(delay) for view, delay in zip(views, delays, strict=True)]
    continued = [continuity(view) for view in views]  # nothing is cut before the last clustering
    # All views together know more than any pair, so their identities give each pair its matches again.
    for cutting in (False, True):
        identity = cluster(views, Edges.concatenate([*continued, _edges(pairings)]))
        if cutting:
            cuts = cut_times([pairing.evidence for pairing in _linked(pairings).values()], identity)
            views, origin = split(views, cuts, len(identity))
            identity = identity[origin]
        paths = {i: Paths.of(views[i], old.ground.upright) for i, old in paths.items()}
        for i, j in combinations(paths, 2):
            if groups.connected(i, j):
                pair = Pair.of(paths[i], paths[j], 0.0, step_seconds(paths[i], paths[j]) / 2)
                pairings[i, j] = Pairing.known(pair, identity, pairings.get((i, j)))
    progress("linking", 1, 1)
    found = Association(views, _edges(pairings), described(views, pairings, delays, settings))
    return with_graph(found, paths, settings, progress)


def _search(paths: dict[int, Paths], limit: float, progress: Progress) -> Pairings:
    """Tries pairs until sure links join all views: first as they are, then at other offsets."""
    pairings: Pairings = {}
    joined, pairs = DisjointSet(paths), list(combinations(paths, 2))
    for done, (i, j) in enumerate(pairs):
        progress("linking", done, 2 * len(pairs))
        if not joined.connected(i, j):
            pairings[i, j] = pairing = Pairing.searched(paths[i], paths[j], 0.0)
            if pairing and pairing.verdict.sure:
                joined.merge(i, j)
    # A search for an offset is slow, so the likeliest go first: doubtful links, then the fullest views.
    linked = _linked(pairings)
    pairs.sort(key=lambda pair: (pair not in linked, -len(paths[pair[0]].time) * len(paths[pair[1]].time)))
    for done, (i, j) in enumerate(pairs, len(pairs)):
        progress("linking", done, 2 * len(pairs))
        if not joined.connected(i, j):
            pairings[i, j] = pairing = at_any_offset(pairings[i, j], paths[i], paths[j], limit)
            # A link that no offset betters is in step.
            if pairing and (pairing.verdict.sure or (pairing.verdict.linked and not pairing.pair.offset)):
                joined.merge(i, j)
    return pairings


def _synchronise(pairings: Pairings, count: int, limit: float) -> tuple[np.ndarray, DisjointSet]:
    """Each view's delay, along the strongest links, and the groups of views that links join."""
    delays, groups = np.zeros(count), DisjointSet(range(count))
    for (i, j), pairing in sorted(_linked(pairings).items(), key=lambda item: -item[1].verdict.surprise):
        pair = pairing.pair
        offset = delays[j] - delays[i] if groups.connected(i, j) else exact_offset(pairing, limit)
        if abs(offset - pair.offset) > step_seconds(pair.first, pair.second):
            pairings[i, j] = Pairing.searched(pair.first, pair.second, offset)
        delays[list(groups.subset(j))] += offset - (delays[j] - delays[i])
        groups.merge(i, j)
    for group in groups.subsets():
        delays[list(group)] -= delays[min(group)]
    return delays, groups


def _linked(pairings: Pairings) -> dict[tuple[int, int], Pairing]:
    return {key: pairing for key, pairing in pairings.items() if pairing and pairing.verdict.linked}


def _edges(pairings: Pairings) -> Edges:
    return Edges.concatenate([pairing.evidence.edges for pairing in _linked(pairings).values()])
