"""Evidence from the ground tracker: each of its targets is one tracklet in each view, and they are one."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.spatial import KDTree

from mvtrack.boxes import NO_ID, iou
from mvtrack.calibrate.calibration import Calibration
from mvtrack.joins import join, nearest, paired, unpaired
from mvtrack.tables import Edges, Observation
from mvtrack.track.index import TrackIndex, interpolate
from mvtrack.track.numbering import number_tracklets
from mvtrack.track.on_ground import GroundTracks, track_ground

TOGETHER = 50.0  # log-odds that two views' tracklets of one target are one
LOST = 0.7  # seconds unseen by all views, after which the tracker may have resumed on another target
ONWARD = 3.0  # log-odds that it has not
CLOSE, PASSING = (
    0.8,
    9,
)  # metres within which it may have swapped two that pass, and the steps that passing takes
APART = -2.0  # for each second in which two views show different targets
RIVALS = 8  # the nearest other targets, of which that is noted
SAME_BOX = 0.5  # IoU


def ground_evidence(calibration: Calibration) -> tuple[list[Observation], Edges]:
    """The views, with tracklets that follow the targets on the ground, and the edges between those."""
    views, layout, seconds = list(calibration.views), calibration.layout, calibration.seconds
    keys, groups = [view.boxes.id for view in views], []
    for group in (group for group in layout.groups() if len(group) > 1):
        own = [views[k] for k in group]
        times = np.arange(min(v.times[0] for v in own), max(v.times[-1] for v in own) + seconds / 2, seconds)
        cameras, people = [layout.cameras[k] for k in group], [calibration.people[k] for k in group]
        tracks = track_ground(own, cameras, people, times, calibration.tempo)
        described = any(view.boxes.descriptor.size or view.boxes.embedding.size for view in own)
        legs, resumed = _legs(tracks, LOST / (seconds * calibration.tempo), CLOSE * described)
        for k, found, leg in zip(group, tracks, legs, strict=True):
            keys[k] = _follow(views[k], found, leg, times)
        groups.append((group, tracks, legs, resumed))
    views, edges = number_tracklets(views, keys), []
    for group, tracks, legs, resumed in groups:
        # (views, legs): the tracklet of each.
        tracklet = np.full((len(group), len(resumed) + 1), NO_ID)
        for own, k in zip(tracklet, group, strict=True):
            rows = unpaired(keys[k])[0] > 0
            own[unpaired(keys[k][rows])[1]] = views[k].boxes.id[rows]
        lead = tracklet.max(axis=0)
        view, leg = np.nonzero((tracklet != NO_ID) & (tracklet != lead))
        after, (a, b) = (
            np.flatnonzero(resumed),
            _rivals(tracks, legs, max(round(1 / seconds / calibration.tempo), 1)),
        )
        for one, other, log_odds in (
            (tracklet[view, leg], lead[leg], TOGETHER),
            (lead[after - 1], lead[after], ONWARD),
            (lead[a], lead[b], APART),
        ):
            both = (one != NO_ID) & (other != NO_ID)
            edges.append(Edges(one[both], other[both], np.full(both.sum(), log_odds)))
    return views, Edges.concatenate(edges)


def _legs(
    tracks: Sequence[GroundTracks], longest: float, close: float
) -> tuple[list[np.ndarray], np.ndarray]:
    """The unbroken stretch of its target that each sighting lies on, and whether each stretch resumes the last."""
    keys = [paired(found.target, found.sightings.step) for found in tracks]
    moments = np.unique(
        np.concatenate([own[found.target != NO_ID] for own, found in zip(keys, tracks, strict=True)])
    )
    begins = np.diff(moments, prepend=-(1 << 32)) > longest + 1
    if close and len(moments):
        xy, which = np.concatenate([found.xy for found in tracks]), np.concatenate(keys)
        xy, which = xy[which >= 0], moments.searchsorted(which[which >= 0])
        xy = np.column_stack([np.bincount(which, axis) / np.bincount(which) for axis in xy.T])
        places = np.column_stack([xy, unpaired(moments)[1] * 1e6])
        gap = KDTree(places).query(places, [2])[0][:, 0]
        begins |= (gap < close) & (gap == minimum_filter1d(gap, PASSING))
    leg = np.append(NO_ID, begins.cumsum() - 1)
    return [leg[moments.searchsorted(own, "right")] for own in keys], np.diff(
        unpaired(moments[begins])[0], prepend=-1
    ) == 0


def _follow(view: Observation, found: GroundTracks, leg: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A key for each box: 1 paired with its leg, its old tracklet if the tracker never saw that, or NO_ID."""
    seen, boxes = found.sightings, view.boxes
    # A weak box that joined no tracklet is kept only where a sure target lands on it.
    leg = np.where((boxes.id[seen.row] != NO_ID) | found.confirmed, leg, NO_ID)
    if not len(seen):
        return boxes.id
    span, time = 2 * (np.ptp(times) + np.ptp(view.times) + 1), view.time_of(boxes.frame)
    near = nearest(seen.id * span + times[seen.step], boxes.id * span + time)
    sighted, off = seen.id[near] == boxes.id, np.abs(times[seen.step[near]] - time)
    own = np.where(sighted, leg[near], NO_ID)
    stray = boxes.id[seen.row] == NO_ID
    own[seen.row[stray]], off[seen.row[stray]] = leg[stray], 0
    # Of a leg's boxes in one frame, the one that the tracker was given stays.
    order = np.argsort(off, kind="stable")
    first = order[np.unique(paired(own, boxes.frame)[order], return_index=True)[1]]
    own[np.setdiff1d(order, first, assume_unique=True)] = NO_ID

    # What lies between its steps is taken up by the leg that passes there.
    tracks = boxes.without_appearance().with_ids(own)
    before, after = TrackIndex.of(tracks).neighbours()
    short = time[after] - time[before] < 3 * np.diff(times).min(initial=0)
    between, free = interpolate(tracks, before[short], after[short])[0], np.flatnonzero(own == NO_ID)
    gap, row = join(between.frame, boxes.frame[free])
    overlap = iou(between.xyxy[gap], boxes.xyxy[free[row]])
    best = np.argsort(-overlap, kind="stable")[: np.count_nonzero(overlap > SAME_BOX)]
    for side in (gap, row):
        best = best[np.sort(np.unique(side[best], return_index=True)[1])]
    own[free[row[best]]] = between.id[gap[best]]
    return np.where(own != NO_ID, paired(np.ones_like(own), own), np.where(sighted, NO_ID, boxes.id))


def _rivals(
    tracks: Sequence[GroundTracks], legs: Sequence[np.ndarray], every: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of legs that run near each other, once for every so many steps."""
    step, leg = np.concatenate([found.sightings.step for found in tracks]), np.concatenate(legs)
    some = np.flatnonzero((step % every == 0) & (leg != NO_ID))
    some = some[np.unique(paired(step, leg)[some], return_index=True)[1]]
    places = np.column_stack([np.concatenate([found.xy for found in tracks])[some], step[some] * 1e6])
    distance, near = KDTree(places).query(places, range(2, RIVALS + 2), distance_upper_bound=1e5)
    a, column = np.nonzero(np.isfinite(distance))
    return leg[some[a]], leg[some[near[a, column]]]
