"""Restores a target that one view misses from a view that sees it, where that is more often right than wrong."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from mvtrack.associate.clutter import enclosure
from mvtrack.associate.evidence import rows_of
from mvtrack.associate.fit import fit
from mvtrack.associate.ground import looks_upright
from mvtrack.associate.maps import Projection
from mvtrack.associate.pairing import step_seconds
from mvtrack.associate.runs import Runs, join, paired
from mvtrack.associate.spots import Pair, Paths
from mvtrack.boxes import RECOVERED_SCORE, Boxes, iou
from mvtrack.tables import Observation
from mvtrack.track.kalman import measure

MIN_SHARED = 6  # matched spots
STEADY = 0.5  # seconds for which a source must have been followed
EXAMPLES = 8  # of the matched boxes most like a missing one, whose errors correct it
EXAMPLE_EVERY = 0.2  # seconds
SECONDS, UNITS, SHAPE = 1.0, 3.0, 0.15  # the differences that make an example equally less alike
RELIABLE = 0.6  # the share of held-out boxes that must be predicted at IoU 0.5
HIDDEN = 0.5  # the share within another box from which a target is left out
WEAK_IOU = 0.5
NEAR = 1.0


@dataclass(frozen=True)
class Placed:
    """A view's finished tracks on its ground."""

    view: Observation
    paths: Paths  # of unbroken stretches
    identity: np.ndarray  # of each stretch

    @classmethod
    def of(cls, view: Observation) -> Self:
        runs, stretch = Runs.of(view.boxes), np.zeros(len(view.boxes), int)
        starts = (np.diff(view.boxes.frame[runs.rows], prepend=0) != 1) | (np.diff(runs.run, prepend=-1) != 0)
        stretch[runs.rows] = starts.cumsum() - 1
        broken = view.with_boxes(view.boxes.with_ids(stretch))
        return cls(view, Paths.of(broken, looks_upright(view)), view.boxes.id[runs.rows[starts]])


def predict(source: Placed, target: Placed) -> Boxes:
    """Boxes in the target view for the source's identities that it lacks, scored by the chance to be right."""
    pair = Pair.of(source.paths, target.paths, 0.0, step_seconds(source.paths, target.paths))
    a, b = rows_of(pair, source.identity[pair.a.tracklet], target.identity[pair.b.tracklet])
    if len(a) < MIN_SHARED:
        return Boxes.of([], [])
    course, view, runs = fit(pair, a, b).maps, target.view, source.paths.runs

    # Each of the target's frames, with each box that the source has at that time.
    shown = source.view.frame_at(view.times)
    shown[np.abs(source.view.time_of(shown) - view.times) > source.paths.period] = 0
    index, place = join(shown, source.view.boxes.frame[runs.rows])
    boxes, time = source.view.boxes[runs.rows[place]], view.times[index]
    found, rows = join(paired(boxes.id, index + view.first), paired(view.boxes.id, view.boxes.frame))
    lasts = (runs.stop - runs.start)[runs.run[place]] >= min(
        STEADY / source.paths.period, len(source.view.times)
    )
    missing = np.setdiff1d(np.flatnonzero(lasts), found)
    spaced = index[found] % max(round(EXAMPLE_EVERY / target.paths.period), 1) == 0
    found, rows = found[spaced], rows[spaced]
    if len(found) < MIN_SHARED:
        return Boxes.of([], [])

    both = np.append(found, missing)
    boxes, time, ground = boxes[both], time[both], source.paths.places[place[both], :2]
    maps = np.column_stack([np.interp(time, pair.times, column) for column in course.T])
    landed = Projection.xy_of(maps, ground)
    anchor, size = target.paths.ground.pixel(landed + target.paths.origin)
    shape = measure(boxes.xyxy)[:, 2:]
    shape += source.paths.places[place[both], 5:6] - shape.mean(axis=1, keepdims=True)
    true, known = measure(view.boxes.xyxy[rows]), slice(len(found))
    errors = np.hstack(
        [(true[:, :2] - anchor[known]) / size[known, None], true[:, 2:] - np.log(size[known, None])]
    )

    features = np.column_stack([time / SECONDS, ground / UNITS, shape / SHAPE])
    distance, example = KDTree(features[known]).query(features, range(1, min(3 * EXAMPLES, len(found)) + 1))
    own = boxes.id[example] == boxes.id[:, None]
    # A matched box is predicted as if its target had been missing for a while, to see how well that goes.
    unfair = (
        own & (np.abs(time[example] - time[:, None]) < 1.0) & (np.arange(len(both)) < len(found))[:, None]
    )
    weight = ~unfair * np.where(own, 4, 1) / (0.3 + distance**2) ** 2 + 1e-12
    weight /= weight.sum(axis=1, keepdims=True)
    error = np.einsum("nk,nkc->nc", weight, errors[example])
    centre, half = anchor + error[:, :2] * size[:, None], np.exp(error[:, 2:]) * size[:, None] / 2
    xyxy = np.hstack([centre - half, centre + half])
    hits = iou(xyxy[known], view.boxes.xyxy[rows]) >= 0.5
    chance = ((weight * hits[example]).sum(axis=1) + hits.mean()) / 2

    inside = (centre > 0).all(axis=1) & (centre < view.size).all(axis=1) & target.paths.covers(landed)
    keep = np.flatnonzero(inside & (chance > RELIABLE) & (distance[:, 0] < NEAR * 4))
    keep = keep[keep >= len(found)]
    xyxy = np.clip(xyxy[keep], 0, np.tile(view.size, 2))
    DEBUG.append(
        (
            view.name,
            index[both[keep]] + view.first,
            boxes.id[keep],
            xyxy,
            chance[keep],
            distance[keep, 0],
            own[keep].any(1),
            boxes.score[keep],
        )
    )
    return Boxes.of(index[both[keep]] + view.first, xyxy, boxes.id[keep], chance[keep], boxes.label[keep])


DEBUG = []


def recover(target: Placed, sources: list[Placed], weak: Boxes) -> Boxes:
    """The boxes to add to the target view. Where it has a weak detection at the place, that is taken."""
    tracks, boxes = target.view.boxes, Boxes.concatenate([predict(source, target) for source in sources])
    order = np.argsort(-boxes.score, kind="stable")
    boxes = boxes[np.sort(order[np.unique(paired(boxes.id, boxes.frame)[order], return_index=True)[1]])]
    everything = Boxes.concatenate([replace(tracks, score=np.full(len(tracks), 2.0)), boxes])
    boxes = everything[(everything.score < 2) & (enclosure(everything, everything.score) < HIDDEN)]

    i, j = join(boxes.frame, weak.frame)
    overlap = iou(boxes.xyxy[i], weak.xyxy[j])
    order = np.argsort(overlap, kind="stable")[np.count_nonzero(overlap < WEAK_IOU) :]
    boxes.xyxy[i[order]] = weak.xyxy[j[order]]
    return replace(boxes, score=np.full(len(boxes), RECOVERED_SCORE))
