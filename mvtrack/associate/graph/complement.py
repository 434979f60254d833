"""Complementing: a weak detection is promoted where a target of another view lands on it."""

from collections import defaultdict

import numpy as np

from mvtrack.associate.frame_pairs.explanation import best_matches
from mvtrack.associate.frame_pairs.frame_match import SUREST
from mvtrack.associate.frame_pairs.global_match import HOMOGRAPHY, MIN_MATCHES
from mvtrack.associate.frame_pairs.moments import frames_at, tracked_rows
from mvtrack.boxes import NO_ID, areas, centres, iou, sizes
from mvtrack.classes import kind
from mvtrack.geometry.homography import project
from mvtrack.tables import Edges, Observation

LANDS = 0.3  # IoU


def overlaps(homography: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The IoU (M, N) of mapped source boxes with target boxes.

    A mapped box takes its target's shape, because the bounds of a turned box say nothing of the target's.
    """
    points, growth = project(homography, centres(source))
    scale = growth[:, None] * np.sqrt(areas(source)[:, None] / np.maximum(areas(target), 1e-9))
    half = scale[..., None] * sizes(target) / 2
    return iou(np.concatenate([points[:, None] - half, points[:, None] + half], axis=2), target)


def promote(view: Observation, other: Observation, edges: Edges, unused: int) -> tuple[Observation, Edges]:
    """`view` with the weak boxes that `other` vouches for, and the edges of the tracklets that this starts.

    Linked tracklets give each frame's map, so this needs no pixels and covers every examined frame.
    New tracklets are numbered from `unused`.
    """
    boxes, ids = view.boxes, view.boxes.id.copy()
    partners = _partners(edges)
    started: dict[int, int] = {}
    frames = np.unique(boxes.frame[ids == NO_ID])
    for frame, other_frame in zip(frames, frames_at(other, view.time_of(frames)), strict=True):
        rows = np.r_[boxes.rows(frame)]
        row_of = dict(zip(ids[rows].tolist(), rows, strict=True))
        sources = other.boxes[tracked_rows(other, other_frame)]
        found = np.array(
            [next((row_of[t] for t in partners[s] if t in row_of), -1) for s in sources.id.tolist()], int
        )
        linked = found >= 0
        if linked.sum() <= MIN_MATCHES:
            continue
        homography = HOMOGRAPHY.fit_boxes(sources.xyxy[linked], boxes.xyxy[found[linked]])
        if homography is None:
            continue
        # Tracked boxes compete too: a weak double of one must not become a second target.
        alone, rows = sources[~linked], np.setdiff1d(rows, found)
        akin = np.outer(kind(alone.label), kind(boxes.label[rows])) >= 0
        overlap = akin * overlaps(homography, alone.xyxy, boxes.xyxy[rows])
        overlap[(overlap[:, ids[rows] != NO_ID] > LANDS).any(axis=1)] = 0
        i, j = best_matches(overlap - LANDS)
        for source, row in zip(alone.id[i].tolist(), rows[j], strict=True):
            free = [t for t in partners[source] if t not in row_of]
            ids[row] = free[0] if free else started.setdefault(source, unused + len(started))
            row_of[int(ids[row])] = row
    new = Edges(
        np.array(list(started), int), np.array(list(started.values()), int), np.full(len(started), SUREST)
    )
    return view.with_boxes(boxes.with_ids(ids)), new


def _partners(edges: Edges) -> dict[int, list[int]]:
    """The tracklets that each is linked to, the surest first."""
    partners = defaultdict(list)
    for row in np.argsort(-edges.log_odds)[: np.count_nonzero(edges.log_odds > 0)]:
        a, b = int(edges.a[row]), int(edges.b[row])
        partners[a].append(b)
        partners[b].append(a)
    return partners
