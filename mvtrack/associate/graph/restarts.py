"""Other starts for the global match, for when most of the local match is wrong."""

import numpy as np
from scipy.spatial import KDTree

from mvtrack.associate.graph.ground import SIZE_ERROR, FramePair, Matches

CANDIDATES = 60  # the most alike pairs of boxes, tried beside the local match
ROUGH = 0.35  # box sizes by which a similarity misses, since it knows no perspective
STARTS = 2


def restarts(pair: FramePair) -> list[Matches]:
    """The matches of the similarities, each fixed by two candidates, that land most boxes on their like."""
    likest = np.argsort(-pair.alike, axis=None, kind="stable")[:CANDIDATES]
    rows, columns = np.unique(np.hstack([np.unravel_index(likest, pair.alike.shape), pair.seeds]), axis=1)
    ours, theirs = pair.first.points @ (1, 1j), pair.second.points @ (1, 1j)
    source, target = ours[rows], theirs[columns]
    p, q = np.triu((source != source[:, None]) & (target != target[:, None])).nonzero()
    turn = (target[q] - target[p]) / (source[q] - source[p])
    growth = np.log(pair.second.sizes[columns] / pair.first.sizes[rows])
    fitting = np.abs(np.log(np.abs(turn)) - (growth[p] + growth[q]) / 2) < SIZE_ERROR
    landed = target[p[fitting], None] + turn[fitting, None] * (ours - source[p[fitting], None])

    distance, nearest = KDTree(pair.second.points).query(np.stack([landed.real, landed.imag], axis=-1))
    spread = ROUGH * pair.second.sizes[nearest]
    place = -np.log(2 * np.pi * spread**2 * pair.second.crowding[nearest]) - (distance / spread) ** 2 / 2
    gain = np.maximum(place + pair.alike[np.arange(len(ours)), nearest], 0)
    starts: list[Matches] = []
    while len(starts) < STARTS and gain.any():
        best = gain.sum(axis=1).argmax()
        starts.append((np.flatnonzero(gain[best]), nearest[best, gain[best] > 0]))
        # The next start must rest on other matches.
        gain[(nearest == nearest[best]) & (gain[best] > 0)] = 0
    return starts
