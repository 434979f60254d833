"""The default associator: the targets calibrate the cameras.

Targets stand on one ground, so one map between two views explains where all of them are.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mvtrack.associate.cluster import cluster
from mvtrack.associate.continuity import continuity
from mvtrack.associate.ground import looks_upright
from mvtrack.associate.pairing import Pairing, best, step_seconds
from mvtrack.associate.split import cut_times, split
from mvtrack.associate.spots import Pair, Paths
from mvtrack.associate.sync import search_offsets, tune_offset
from mvtrack.boxes import NO_ID
from mvtrack.progress import Progress
from mvtrack.settings import Linking
from mvtrack.tables import Association, Edges, Observation, PairLink

Pairings = dict[tuple[int, int], Pairing | None]
PASSES = 3


def associate(views: Sequence[Observation], settings: Linking, progress: Progress) -> Association:
    paths = {
        i: Paths.of(view, looks_upright(view))
        for i, view in enumerate(views)
        if (view.boxes.id != NO_ID).any()
    }
    pairings = _search(paths, settings.max_offset, progress)
    delays, groups = _synchronise(pairings, len(views), settings.max_offset)
    views = [view.shifted(delay) for view, delay in zip(views, delays, strict=True)]
    for done in range(PASSES):
        identity = cluster(views, Edges.concatenate([*map(continuity, views), _edges(pairings)]))
        if done:
            cuts = cut_times((p.evidence for p in pairings.values() if p and p.verdict.linked), identity)
            views, origin = split(views, cuts, len(identity))
            identity = identity[origin]
        paths = {i: Paths.of(views[i], old.ground.upright) for i, old in paths.items()}
        for i, j in combinations(paths, 2):
            if groups.connected(i, j):
                pair = Pair.of(paths[i], paths[j], 0.0, step_seconds(paths[i], paths[j]) / 2)
                pairings[i, j] = Pairing.known(pair, identity)
    links = [_link(views[i], views[j], pairings.get((i, j))) for i, j in combinations(range(len(views)), 2)]
    return Association(views, _edges(pairings), links)


def _search(paths: dict[int, Paths], limit: float, progress: Progress) -> Pairings:
    """Tries pairs until sure links join all views: first as they are, then at other offsets."""
    pairings: Pairings = {}
    joined, pairs = DisjointSet(paths), list(combinations(paths, 2))
    for done, (i, j) in enumerate(pairs + pairs):
        progress("linking", done, 2 * len(pairs))
        if joined.connected(i, j):
            continue
        if done < len(pairs):
            pairing = Pairing.searched(paths[i], paths[j], 0.0)
        else:
            pairing = best(pairings[i, j], search_offsets(paths[i], paths[j], limit))
        pairings[i, j] = pairing
        if pairing and pairing.verdict.sure:
            joined.merge(i, j)
    return pairings


def _synchronise(pairings: Pairings, count: int, limit: float) -> tuple[np.ndarray, DisjointSet]:
    """Each view's delay, along the strongest links, and the groups of views that links join."""
    delays, groups = np.zeros(count), DisjointSet(range(count))
    linked = [(pairing, i, j) for (i, j), pairing in pairings.items() if pairing and pairing.verdict.linked]
    for pairing, i, j in sorted(linked, key=lambda link: -link[0].verdict.surprise):
        pair = pairing.pair
        offset = delays[j] - delays[i] if groups.connected(i, j) else tune_offset(pairing, limit)
        if abs(offset - pair.offset) > step_seconds(pair.first, pair.second):
            pairings[i, j] = Pairing.searched(pair.first, pair.second, offset)
        delays[list(groups.subset(j))] += offset - (delays[j] - delays[i])
        groups.merge(i, j)
    for group in groups.subsets():
        delays[list(group)] -= delays[min(group)]
    return delays, groups


def _edges(pairings: Pairings) -> Edges:
    return Edges.concatenate([p.evidence.edges for p in pairings.values() if p and p.verdict.linked])


def _link(first: Observation, second: Observation, pairing: Pairing | None) -> PairLink:
    if pairing is None:
        return PairLink(first.name, second.name, False, 0.0, "none")
    return PairLink(
        first.name,
        second.name,
        pairing.verdict.linked,
        pairing.verdict.confidence,
        pairing.pair.model,
        pairing.pair.offset,
        f"{pairing.verdict.surprise:.0f}/{pairing.verdict.share:.2f}",
    )
