"""Links views whose cameras move, each pair by a map between their grounds that drifts through time."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.linalg import matrix_power

from mvtrack.calibrate.moving.map_model import FIXED
from mvtrack.calibrate.moving.pairing import Pairing, Pairings, sample_spacing
from mvtrack.calibrate.moving.samples import Pair, Trajectories
from mvtrack.calibrate.moving.time_offset import at_any_offset, exact_offset
from mvtrack.geometry.ground_plane import is_eye_level
from mvtrack.progress import Progress
from mvtrack.tables import Edges, Observation
from mvtrack.track.numbering import tracklet_count

AT_ONCE, MOST = 1.6, 0.6  # targets that must be matched at a time, and their share of all
HOPS = 3  # links through which a match is passed on
Pairs = Sequence[tuple[int, int]]


def link_moving(
    views: Sequence[Observation],
    pairs: Pairs,
    moving: set[int],
    group: np.ndarray,
    limit: float,
    progress: Progress,
) -> tuple[Pairings, np.ndarray]:
    """The maps of `pairs`, and each view's delay. Views of one `group` are linked already, and in step.

    A pair without a view that is known to be `moving` must prove that one is.
    """
    paths = {
        i: Trajectories.of(views[i], is_eye_level(views[i]))
        for i in sorted({i for pair in pairs for i in pair})
    }
    pairings = _search(paths, list(pairs), moving, _join_groups(group), limit, progress)
    groups = _join_groups(group)
    delays = _synchronise(pairings, groups, limit)
    if not keep_linked(pairings):
        return pairings, delays
    views = [view.shifted(delay) for view, delay in zip(views, delays, strict=True)]
    paths = {
        i: Trajectories.of(views[i], old.ground.eye_level) if delays[i] else old for i, old in paths.items()
    }
    # All views together know more than any pair, so each is fitted again on its neighbours' matches too.
    same = _chain_matches(pairings, tracklet_count(views))
    for i, j in pairs:
        if groups.connected(i, j):
            pair = Pair.of(paths[i], paths[j], 0.0, sample_spacing(paths[i], paths[j]) / 2)
            pairings[i, j] = Pairing.from_tracklets(pair, same, pairings.get((i, j)))
    return pairings, delays


def keep_linked(pairings: Pairings) -> dict[tuple[int, int], Pairing]:
    return {key: pairing for key, pairing in pairings.items() if pairing and pairing.score.linked}


def _chain_matches(pairings: Pairings, count: int) -> sparse.csr_array:
    """Which tracklets the linked pairs match, directly or through other views."""
    linked = keep_linked(pairings)
    edges = Edges.concatenate([pairing.candidates.edges for pairing in linked.values()])
    agreed = edges.log_odds > 0
    direct = sparse.csr_array((agreed[agreed], (edges.a[agreed], edges.b[agreed])), (count, count))
    direct += direct.T + sparse.eye_array(count, dtype=bool)
    return matrix_power(direct, min(len(linked), HOPS))


def _join_groups(group: np.ndarray) -> DisjointSet:
    joined = DisjointSet(range(len(group)))
    for i, j in combinations(range(len(group)), 2):
        if group[i] == group[j]:
            joined.merge(i, j)
    return joined


def _search(
    paths: dict[int, Trajectories],
    pairs: list[tuple[int, int]],
    moving: set[int],
    joined: DisjointSet,
    limit: float,
    progress: Progress,
) -> Pairings:
    """Tries pairs until sure links join all views: first as they are, then at other offsets."""
    pairings: Pairings = {}
    for done, (i, j) in enumerate(pairs):
        progress("linking", done, 2 * len(pairs))
        if not joined.connected(i, j):
            pairings[i, j] = pairing = Pairing.search(paths[i], paths[j], 0.0)
            if not moving & {i, j} and not (pairing and _proves_drift(pairing)):
                pairings[i, j] = None
            elif pairing and pairing.score.sure:
                joined.merge(i, j)
    # A search for an offset is slow, so the likeliest go first: doubtful links, then the fullest views.
    doubtful = keep_linked(pairings)
    pairs.sort(key=lambda pair: (pair not in doubtful, -len(paths[pair[0]].time) * len(paths[pair[1]].time)))
    for done, (i, j) in enumerate(pairs, len(pairs)):
        progress("linking", done, 2 * len(pairs))
        if moving & {i, j} and not joined.connected(i, j):
            pairings[i, j] = pairing = at_any_offset(pairings[i, j], paths[i], paths[j], limit)
            # A link that no offset betters is in step.
            if pairing and (pairing.score.sure or (pairing.score.linked and not pairing.pair.offset)):
                joined.merge(i, j)
    return pairings


def _proves_drift(pairing: Pairing) -> bool:
    """A map that may drift can follow any one stranger, but not two targets at once."""
    found, score = pairing.candidates, pairing.score
    steps = found.pair.a.step[found.a[found.matched]]
    several = len(steps) > AT_ONCE * len(np.unique(steps))
    return score.strong and score.share > MOST and found.fit.rate > FIXED and several


def _synchronise(pairings: Pairings, groups: DisjointSet, limit: float) -> np.ndarray:
    """Each view's delay, along the strongest links, which are added to `groups`."""
    delays = np.zeros(len(groups))
    for (i, j), pairing in sorted(
        keep_linked(pairings).items(), key=lambda item: -item[1].score.log_likelihood_ratio
    ):
        pair = pairing.pair
        offset = delays[j] - delays[i] if groups.connected(i, j) else exact_offset(pairing, limit)
        if abs(offset - pair.offset) > sample_spacing(pair.first, pair.second):
            pairings[i, j] = Pairing.search(pair.first, pair.second, offset)
        delays[list(groups.subset(j))] += offset - (delays[j] - delays[i])
        groups.merge(i, j)
    return delays
