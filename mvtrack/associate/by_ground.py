"""Evidence from the ground tracker: a segment of a path is one tracklet in each view, and those are one."""

import numpy as np

from mvtrack.boxes import NO_ID, SAME_BOX, iou
from mvtrack.calibrate.calibration import Calibration
from mvtrack.joins import join, nearest, paired, unpaired
from mvtrack.tables import Edges, Observation
from mvtrack.track.ground_clip import GroundTracks, track_ground
from mvtrack.track.ground_segments import Segments
from mvtrack.track.numbering import number_tracklets
from mvtrack.track_index import TrackIndex, interpolate

TOGETHER = 50.0  # log-odds that two views' tracklets of one segment are one target


def ground_evidence(calibration: Calibration) -> tuple[list[Observation], Edges]:
    """The views, with tracklets that follow the targets on the ground, and the edges between those."""
    views, layout, seconds = list(calibration.views), calibration.layout, calibration.seconds
    keys, groups = [view.boxes.id for view in views], []
    for group in (group for group in layout.groups() if len(group) > 1):
        own = [views[k] for k in group]
        times = np.arange(min(v.times[0] for v in own), max(v.times[-1] for v in own) + seconds / 2, seconds)
        cameras, people = [layout.cameras[k] for k in group], [calibration.people[k] for k in group]
        tracks = track_ground(own, cameras, people, times, calibration.tempo)
        segments = Segments.of(
            tracks, any(view.boxes.descriptor.size or view.boxes.embedding.size for view in own)
        )
        for k, found in zip(group, tracks, strict=True):
            keys[k] = _follow(views[k], found, segments.find(found), times)
        groups.append((group, segments))
    views = number_tracklets(views, keys)
    edges = [
        _edges([views[k] for k in group], [keys[k] for k in group], segments) for group, segments in groups
    ]
    return views, Edges.concatenate(edges)


def _edges(views: list[Observation], keys: list[np.ndarray], segments: Segments) -> Edges:
    """Each segment's tracklets are tied to one of them, which stands for the segment towards the others."""
    tracklet = np.full((len(views), len(segments)), NO_ID)
    for own, view, (followed, segment) in zip(tracklet, views, map(unpaired, keys), strict=True):
        own[segment[followed > 0]] = view.boxes.id[followed > 0]
    lead, between = tracklet.max(axis=0), segments.edges()
    which, segment = np.nonzero((tracklet != NO_ID) & (tracklet != lead))
    kept = (lead[between.a] != NO_ID) & (lead[between.b] != NO_ID)
    together = Edges(tracklet[which, segment], lead[segment], np.full(len(segment), TOGETHER))
    return Edges.concatenate(
        [together, Edges(lead[between.a[kept]], lead[between.b[kept]], between.log_odds[kept])]
    )


def _follow(view: Observation, found: GroundTracks, segment: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A key for each box: 1 paired with its segment, its old tracklet if that was never seen, or NO_ID."""
    seen, boxes = found.sightings, view.boxes
    # A weak box that joined no tracklet is kept only where a sure target lands on it.
    segment = np.where((boxes.id[seen.row] != NO_ID) | found.confirmed, segment, NO_ID)
    if not len(seen):
        return boxes.id
    span, time = 2 * (np.ptp(times) + np.ptp(view.times) + 1), view.time_of(boxes.frame)
    near = nearest(seen.id * span + times[seen.step], boxes.id * span + time)
    sighted, off = seen.id[near] == boxes.id, np.abs(times[seen.step[near]] - time)
    own = np.where(sighted, segment[near], NO_ID)
    stray = boxes.id[seen.row] == NO_ID
    own[seen.row[stray]], off[seen.row[stray]] = segment[stray], 0
    # Of a segment's boxes in one frame, the one that the tracker was given stays.
    order = np.argsort(off, kind="stable")
    first = order[np.unique(paired(own, boxes.frame)[order], return_index=True)[1]]
    own[np.setdiff1d(order, first, assume_unique=True)] = NO_ID

    # What lies between its steps is taken up by the segment that passes there.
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
