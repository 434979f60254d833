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
from mvtrack.associate.pairing import Pairing, step_seconds
from mvtrack.associate.split import cut_times, split
from mvtrack.associate.spots import Pair, Paths
from mvtrack.associate.stills import SHORT, with_graph
from mvtrack.associate.sync import at_any_offset, exact_offset
from mvtrack.boxes import NO_ID
from mvtrack.progress import Progress
from mvtrack.settings import Linking
from mvtrack.tables import Association, Edges, Observation, PairLink

Pairings = dict[tuple[int, int], Pairing | None]
PASSES = 2


def associate(views: Sequence[Observation], settings: Linking, progress: Progress) -> Association:
    paths = {
        i: Paths.of(view, looks_upright(view))
        for i, view in enumerate(views)
        if (view.boxes.id != NO_ID).any()
    }
    limit = settings.max_offset
    pairings = _search(paths, limit, progress)
    delays, groups = _synchronise(pairings, len(views), limit)
    views = [view.shifted(delay) for view, delay in zip(views, delays, strict=True)]
    for done in range(PASSES):
        identity = cluster(views, Edges.concatenate([*map(continuity, views), _edges(pairings)]))
        if done:
            cuts = cut_times([pairing.evidence for pairing in _linked(pairings).values()], identity)
            views, origin = split(views, cuts, len(identity))
            identity = identity[origin]
        paths = {i: Paths.of(views[i], old.ground.upright) for i, old in paths.items()}
        for i, j in combinations(paths, 2):
            if groups.connected(i, j):
                pair = Pair.of(paths[i], paths[j], 0.0, step_seconds(paths[i], paths[j]) / 2)
                pairings[i, j] = Pairing.known(pair, identity, pairings.get((i, j)))
    progress("linking", 1, 1)
    late = delays + [settings.offsets.get(view.name, 0.0) for view in views]
    chains = DisjointSet(range(len(views)))
    for i, j in _linked(pairings):
        chains.merge(i, j)
    links = [
        _link(views[i], views[j], pairings.get((i, j)), late[j] - late[i], chains.connected(i, j), limit)
        for i, j in combinations(range(len(views)), 2)
    ]
    return with_graph(Association(views, _edges(pairings), links), paths, settings, progress)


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
            pairing = at_any_offset(pairings[i, j], paths[i], paths[j], limit)
        pairings[i, j] = pairing
        if pairing and pairing.verdict.sure:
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


def _link(
    first: Observation,
    second: Observation,
    pairing: Pairing | None,
    offset: float,
    chained: bool,
    limit: float,
) -> PairLink:
    names = first.name, second.name
    confidence, model = (pairing.verdict.confidence, pairing.pair.model) if pairing else (0.0, "none")
    if pairing and pairing.verdict.linked:
        return PairLink(*names, True, confidence, model, offset)
    if empty := [view.name for view in (first, second) if (view.boxes.id == NO_ID).all()]:
        reason = f"no target was found in {empty[0]}; check --classes and --min-score"
    elif max(first.times[0], second.times[0]) > min(first.times[-1], second.times[-1]) + limit:
        reason = "they do not overlap in time; check --offset"
    elif chained:
        reason = "they share too few targets to link directly, and are joined through other views"
    elif min(np.ptp(first.times), np.ptp(second.times)) < SHORT:
        reason = "the clip is too short for the targets' places to tell; try --associator graph"
    else:
        reason = (
            "no map explains their targets' places better than chance; check that they show the same ground "
            f"at the same frame rate, and give --offset if they started over {limit:g} s apart"
        )
    return PairLink(*names, False, confidence, model, offset, reason)
