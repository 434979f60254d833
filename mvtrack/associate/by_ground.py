"""Evidence from the ground tracker: each leg of a target is one tracklet in each view, and they are one."""

import numpy as np

from mvtrack.boxes import NO_ID, SAME_BOX, iou
from mvtrack.calibrate.calibration import Calibration
from mvtrack.joins import join, nearest, paired, unpaired
from mvtrack.tables import Edges, Observation
from mvtrack.track.legs import Legs
from mvtrack.track.numbering import number_tracklets
from mvtrack.track.on_ground import GroundTracks, track_ground
from mvtrack.track_index import TrackIndex, interpolate

TOGETHER = 50.0  # log-odds that two views' tracklets of one leg are one target


def ground_evidence(calibration: Calibration) -> tuple[list[Observation], Edges]:
    """The views, with tracklets that follow the targets on the ground, and the edges between those."""
    views, layout, seconds = list(calibration.views), calibration.layout, calibration.seconds
    keys, groups = [view.boxes.id for view in views], []
    for group in (group for group in layout.groups() if len(group) > 1):
        own = [views[k] for k in group]
        times = np.arange(min(v.times[0] for v in own), max(v.times[-1] for v in own) + seconds / 2, seconds)
        cameras, people = [layout.cameras[k] for k in group], [calibration.people[k] for k in group]
        tracks = track_ground(own, cameras, people, times, calibration.tempo)
        legs = Legs.of(tracks, any(view.boxes.descriptor.size or view.boxes.embedding.size for view in own))
        for k, found in zip(group, tracks, strict=True):
            keys[k] = _follow(views[k], found, legs.find(found), times)
        groups.append((group, legs))
    views = number_tracklets(views, keys)
    edges = [_edges([views[k] for k in group], [keys[k] for k in group], legs) for group, legs in groups]
    return views, Edges.concatenate(edges)


def _edges(views: list[Observation], keys: list[np.ndarray], legs: Legs) -> Edges:
    """Each leg's tracklets are tied to one of them, which stands for the leg towards the others."""
    tracklet = np.full((len(views), len(legs)), NO_ID)
    for own, view, (followed, leg) in zip(tracklet, views, map(unpaired, keys), strict=True):
        own[leg[followed > 0]] = view.boxes.id[followed > 0]
    lead, between = tracklet.max(axis=0), legs.edges()
    which, leg = np.nonzero((tracklet != NO_ID) & (tracklet != lead))
    kept = (lead[between.a] != NO_ID) & (lead[between.b] != NO_ID)
    together = Edges(tracklet[which, leg], lead[leg], np.full(len(leg), TOGETHER))
    return Edges.concatenate(
        [together, Edges(lead[between.a[kept]], lead[between.b[kept]], between.log_odds[kept])]
    )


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
