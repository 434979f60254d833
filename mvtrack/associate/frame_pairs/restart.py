"""Another start for the global match, for when most of the local match is wrong."""

import numpy as np
from scipy.spatial import KDTree

from mvtrack.associate.frame_pairs.explanation import SIZE_ERROR, FramePair, Matches
from mvtrack.geometry.homography import fit_similarity, project

CANDIDATES = 60  # the most alike pairs of boxes, tried beside the local match
ROUGH = 0.35  # box sizes by which a similarity misses, since it knows no perspective


def propose_start(pair: FramePair) -> Matches:
    """The matches of the similarity, fixed by two candidates, that lands most boxes on their like."""
    likest = np.argsort(-pair.alike, axis=None, kind="stable")[:CANDIDATES]
    rows, columns = np.unique(np.hstack([np.unravel_index(likest, pair.alike.shape), pair.seeds]), axis=1)
    ends = np.array(np.triu((rows != rows[:, None]) & (columns != columns[:, None])).nonzero()).T
    maps = fit_similarity(pair.first.points[rows[ends]], pair.second.points[columns[ends]])
    wanted = np.sqrt((pair.second.sizes[columns] / pair.first.sizes[rows])[ends].prod(axis=1))
    growth = np.hypot(maps[:, 0, 0], maps[:, 1, 0])
    landed, _ = project(maps[np.abs(np.log(growth / wanted + 1e-9)) < SIZE_ERROR], pair.first.points)

    distance, nearest = KDTree(pair.second.points).query(landed)
    spread = ROUGH * pair.second.sizes[nearest]
    place = -np.log(2 * np.pi * spread**2 * pair.second.clutter[nearest]) - (distance / spread) ** 2 / 2
    gain = np.maximum(place + pair.alike[np.arange(len(pair.alike)), nearest], 0)
    if not len(gain):
        return pair.seeds
    best = gain.sum(axis=1).argmax()
    return np.flatnonzero(gain[best]), nearest[best, gain[best] > 0]
