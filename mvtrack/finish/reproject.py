"""Restores a target that one view misses from a view that sees it, where that is more often right than wrong.

The rig places the target. The errors that it makes on similar, matched boxes then correct its box, and
the same correction, tried on matched boxes, tells how often it can be trusted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from mvtrack.boxes import RECOVERED_SCORE, SAME_BOX, Boxes, areas, iou, sizes
from mvtrack.calibrate.moving.samples import Trajectories
from mvtrack.classes import PERSON, UNKNOWN
from mvtrack.finish.overlap import worst_overlap
from mvtrack.geometry.camera import NEAR
from mvtrack.geometry.ground_plane import is_eye_level
from mvtrack.geometry.places import locate
from mvtrack.geometry.rig import Rig
from mvtrack.geometry.solids import HEIGHT, Solids, cut_edges
from mvtrack.joins import join, nearest, paired
from mvtrack.step_tree import workers
from mvtrack.tables import Observation, PairLink
from mvtrack.track.kalman import measure
from mvtrack.track_index import TrackIndex

MIN_SHARED = 4  # matched samples
STEADY = 0.5  # seconds for which the source must have been followed
EXAMPLES = 16  # of the matched boxes most like a missing one
EXAMPLE_EVERY = 0.2  # seconds
SECONDS, UNITS, SHAPE = 1.0, 3.0, 0.15  # the differences that make an example equally less alike
FARTHEST = 4.0  # in those differences, the nearest example
HELD_OUT = 1.0  # seconds of a target's own examples that are withheld when it is tried
RELIABLE = 0.6  # the share of tried boxes that must reach SAME_BOX
IN_FRAME = 0.3  # the share of a box that must lie within the frame
OFTEN_MISSED = 0.3  # misses for each target that both views show
NEAR_END = 0.15  # seconds
RIVAL = 0.4  # the IoU from which a box that the source lacks may be the missing one
TAKEN = 0.65  # the IoU with a track from which a place is taken


@dataclass(frozen=True)
class Placed:
    """A view's tracks on its ground."""

    view: Observation
    paths: Trajectories  # of unbroken stretches
    identity: np.ndarray  # of each stretch

    @classmethod
    def of(cls, view: Observation) -> Self:
        eye_level = is_eye_level(view)
        view = view if eye_level else _grow_cut_boxes(view)
        stretch = TrackIndex.of(view.boxes).number_stretches(view.boxes.frame)
        paths = Trajectories.of(view.with_boxes(view.boxes.with_ids(stretch)), eye_level)
        return cls(view, paths, view.boxes.id[paths.index.first])


def _grow_cut_boxes(view: Observation) -> Observation:
    """The view with boxes that the frame cuts grown to a typical size, which brings their centres nearer."""
    xyxy = view.boxes.xyxy
    lack = np.maximum(np.median(np.sqrt(areas(xyxy))) - sizes(xyxy), 0)
    return view.with_boxes(
        replace(view.boxes, xyxy=xyxy + np.hstack([-lack, lack]) * cut_edges(xyxy, view.size))
    )


def recover(
    views: Sequence[Observation], links: Sequence[PairLink], rig: Rig, spare: Sequence[Boxes]
) -> list[Observation]:
    """The views with what their linked views restore. A `spare` detection at the place lends its outline."""
    pairs = [{link.first, link.second} for link in links if link.linked]
    placed = {
        view.name: Placed.of(view) for view in views if len(view.boxes) and view.name in set().union(*pairs)
    }
    result = []
    for view, weak in zip(views, spare, strict=True):
        sources = [placed[name] for name in placed if {name, view.name} in pairs and view.name in placed]
        boxes = _fuse(
            Boxes.concatenate([_predict(source, placed[view.name], rig, weak) for source in sources])
        )
        both = Boxes.concatenate([replace(view.boxes, score=np.full(len(view.boxes), np.inf)), boxes])
        boxes = both[np.isfinite(both.score) & (worst_overlap(both, both.score, iou) < TAKEN)]
        lender = _best_spare(boxes.frame, boxes.xyxy, weak)
        boxes.xyxy[lender >= 0], boxes.score[:] = weak.xyxy[lender[lender >= 0]], RECOVERED_SCORE
        result.append(view.with_boxes(Boxes.concatenate([view.boxes, boxes])))
    return result


def _fuse(predicted: Boxes) -> Boxes:
    """Where one source is reliable, the mean of all sources' boxes for that identity and frame."""
    _, first, which = np.unique(paired(predicted.frame, predicted.id), return_index=True, return_inverse=True)
    weight, chance = (predicted.score / (1.05 - predicted.score)) ** 4, np.zeros(len(first))
    np.maximum.at(chance, which, predicted.score)
    total = np.column_stack([np.bincount(which, weight * edge) for edge in predicted.xyxy.T])
    fused = replace(predicted[first], xyxy=total / np.bincount(which, weight)[:, None], score=chance)
    return fused[chance > RELIABLE]


def _predict(source: Placed, target: Placed, rig: Rig, weak: Boxes) -> Boxes:
    """Boxes for the source's identities that the target lacks, scored by their chance to be right."""
    view, index = target.view, source.paths.index

    # Each of the target's frames, with each box that the source has at that time.
    shown = source.view.frame_at(view.times)
    shown[np.abs(source.view.time_of(shown) - view.times) > source.paths.period] = 0
    elapsed, place = join(shown, source.view.boxes.frame[index.rows])
    identity = source.identity[index.track[place]]
    found, rows = join(paired(identity, elapsed + view.first), paired(view.boxes.id, view.boxes.frame))
    steady = min(round(STEADY / source.paths.period), len(source.view.times))
    wanted = (index.stop - index.start)[index.track[place]] >= steady
    wanted[found] = False
    spaced = elapsed[found] % max(round(EXAMPLE_EVERY / target.paths.period), 1) == 0
    known, true = np.count_nonzero(spaced), view.boxes.xyxy[rows[spaced]]
    if known < MIN_SHARED or not wanted.any():
        return Boxes.of([], [])

    used = np.append(found[spaced], np.flatnonzero(wanted))
    elapsed, identity, places = elapsed[used], identity[used], source.paths.places[place[used]]
    boxes, time = source.view.boxes[index.rows[place[used]]], view.times[elapsed]
    if rig.shares_fixed_ground(source.view.name, view.name):
        anchor, size = _through_cameras(rig, source.view, view, boxes, source.paths.ground.eye_level)
    elif pair_map := rig.maps.get((source.view.name, view.name)):
        anchor, size = pair_map.carry(source.view.with_boxes(boxes), elapsed + view.first)
    else:
        return Boxes.of([], [])
    shape = measure(boxes.xyxy)[:, 2:]
    shape += places[:, 5:6] - shape.mean(axis=1, keepdims=True)
    traits = np.column_stack([time / SECONDS, places[:, :2] / UNITS, shape / SHAPE])
    xyxy, chance, distance = _correct(anchor, size, traits, identity, true)

    visible, frame = np.clip(xyxy, 0, np.tile(view.size, 2)), elapsed + view.first
    keep = (chance > 0) & (distance < FARTHEST) & (areas(visible) > IN_FRAME * areas(xyxy))
    keep[:known] = False
    # A target that only this view seems to have may be the very one, under another identity.
    keep &= _best_spare(frame, xyxy, view.boxes[np.delete(np.arange(len(view.boxes)), rows)], RIVAL) < 0
    if np.ptp(view.times) >= 2 * STEADY:  # a shorter clip cannot show where and how often the view misses
        keep &= target.paths.covers(target.paths.place(xyxy))
        # Some targets are hidden from a view for good. A miss means more where misses are common.
        if np.count_nonzero(keep & (chance > RELIABLE)) < OFTEN_MISSED * len(found):
            keep &= _within_track(view, frame, identity) | (_best_spare(frame, xyxy, weak) >= 0)
    return Boxes.of(frame[keep], visible[keep], identity[keep], chance[keep], boxes.label[keep])


def _through_cameras(
    rig: Rig, source: Observation, target: Observation, boxes: Boxes, people: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The pixels of the middles of the source's boxes in the target's view, and their sizes there."""
    person = np.where(boxes.label == UNKNOWN, people, boxes.label == PERSON)
    solids = Solids.of(boxes.frame, boxes.xyxy, person, source.size)
    mean, camera = (
        locate(rig.cameras[source.name], solids).typical(solids.person).mean,
        rig.cameras[target.name],
    )
    height = mean[:, 2].clip(0.2) * HEIGHT[solids.person]
    anchor, depth = camera.project(np.column_stack([mean[:, :2], height / 2]))
    return anchor.clip(-1e5, 1e5), height * camera.K[0, 0] / depth.clip(NEAR)


def _within_track(view: Observation, frame: np.ndarray, identity: np.ndarray) -> np.ndarray:
    """Whether each frame lies within its identity's track. One that nears an end of the clip reaches it."""
    index, time = TrackIndex.of(view.boxes), view.time_of(frame)
    begins, ends = (view.time_of(view.boxes.frame[rows]) for rows in (index.first, index.last))
    begins[begins < view.times[0] + NEAR_END], ends[ends > view.times[-1] - NEAR_END] = -np.inf, np.inf
    track = nearest(index.ids, identity)
    return (index.ids[track] == identity) & (begins[track] < time) & (time < ends[track])


def _best_spare(frame: np.ndarray, xyxy: np.ndarray, spare: Boxes, least: float = SAME_BOX) -> np.ndarray:
    """For each box, the row of the spare detection that shows the same thing, or -1."""
    i, j = join(frame, spare.frame)
    overlap, best = iou(xyxy[i], spare.xyxy[j]), np.full(len(frame), -1)
    best_last = np.argsort(overlap, kind="stable")[np.count_nonzero(overlap < least) :]
    best[i[best_last]] = j[best_last]
    return best


def _correct(
    anchor: np.ndarray, size: np.ndarray, traits: np.ndarray, identity: np.ndarray, true: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A box at each anchor, its chance to be right, and how far off its nearest example is.

    The first `len(true)` are the examples.
    """
    known, size, measured = len(true), size[:, None], measure(true)
    errors = np.hstack(
        [(measured[:, :2] - anchor[:known]) / size[:known], measured[:, 2:] - np.log(size[:known])]
    )
    ranks = range(1, min(EXAMPLES, known) + 1)
    distance, example = KDTree(traits[:known]).query(traits, ranks, workers=workers(traits))
    own = identity[example] == identity[:, None]
    weight = np.where(own, 4, 1) / (0.3 + distance**2) ** 2
    recent = np.abs(traits[example[:known], 0] - traits[:known, :1]) < HELD_OUT / SECONDS
    weight[:known][own[:known] & recent] = 1e-12
    weight /= weight.sum(axis=1, keepdims=True)
    error = np.column_stack([(weight * column[example]).sum(axis=1) for column in errors.T])
    centre, half = anchor + error[:, :2] * size, np.exp(error[:, 2:]) * size / 2
    xyxy = np.hstack([centre - half, centre + half])
    hits = iou(xyxy[:known], true) >= SAME_BOX
    return xyxy, ((weight * hits[example]).sum(axis=1) + hits.mean()) / 2, distance[:, 0]
