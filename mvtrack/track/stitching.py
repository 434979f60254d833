"""Evidence within one view: a tracklet that starts where another was heading continues it."""

import numpy as np
from scipy.spatial import KDTree

from mvtrack.boxes import NO_ID
from mvtrack.geometry.solids import cut_edges
from mvtrack.joins import spread
from mvtrack.tables import Edges, Observation
from mvtrack.track import kalman
from mvtrack.track.box_shape import outline_noise, outline_odds
from mvtrack.track.cluster import cluster
from mvtrack.track.numbering import relabel
from mvtrack.track_index import TrackIndex

REACH = 3.0  # seconds: the longest gap that motion speaks for
MANY, NEAREST = 300, 30  # starts for each end
JUMP = 0.5  # seconds within which a start far from an end is evidence against
FIT = 0.4  # seconds at each end from which a velocity is taken
POSITION_NOISE = 0.12  # sizes; boxes are at their worst where tracklets end
SHAPE_NOISE = 0.2
DRIFT = 0.4  # sizes a second
TURN = 1.0  # sizes a second by which a velocity changes in a second
LEFT = 6.0  # the cost of coming back, for a target that walked out of the frame
GROWTH = 0.1  # of the log of a size in a second
EVEN = 8.0  # the cost at which a continuation is as likely as a new target
WEIGHT = 0.5
STEADY = 0.3  # seconds from which a tracklet is more than a speck
SPECK = 3.0
AGAINST = -2.0  # log-odds of a jump
LIKELY = 1.0  # log-odds
GIVEN = 3.0  # log-odds that another tracker was right to keep its id


def score_continuations(view: Observation) -> Edges:
    index = TrackIndex.of(view.boxes)
    time, measured = view.time_of(view.boxes.frame), _measure_without_pan(view)
    begins, ends = time[index.first], time[index.last]
    a, b = _candidates(ends, begins, measured[index.last], measured[index.first])
    end, start, gap = measured[index.last[a]], measured[index.first[b]], begins[b] - ends[a]

    leaving, leaving_weight = _velocity(index, time, measured, index.last)
    arriving, arriving_weight = _velocity(index, time, measured, index.first)
    unknown = (kalman.POSITION_NOISE / kalman.START_SPEED) ** 2
    weight = leaving_weight[a] + arriving_weight[b] + unknown
    velocity = (leaving[a] + arriving[b]) / weight[:, None]
    squared_size = np.exp((end[:, 2:] + start[:, 2:]).sum(axis=1) / 2)
    wander = DRIFT**2 * (1 + (velocity**2).sum(axis=1) / squared_size) + kalman.POSITION_NOISE**2 / weight
    variance = POSITION_NOISE**2 + wander * gap**2
    miss = ((start[:, :2] - end[:, :2] - velocity * gap[:, None]) ** 2).sum(axis=1) / squared_size
    change = ((start[:, 2:] - end[:, 2:]) ** 2).sum(axis=1)
    distance = miss / variance + change / SHAPE_NOISE**2
    cost = (kalman.TAIL + 4) / 2 * np.log1p(distance / kalman.TAIL) + np.log(variance / POSITION_NOISE**2)
    cost -= outline_odds(change, np.hypot(outline_noise(view), GROWTH * gap))

    # Whoever turns back has slowed down first. One who enters where another left goes the other way at once.
    own = [
        sums[k] / (weights[k] + unknown)[:, None]
        for sums, weights, k in ((leaving, leaving_weight, a), (arriving, arriving_weight, b))
    ]
    unsure = kalman.POSITION_NOISE**2 * (
        1 / (leaving_weight[a] + unknown) + 1 / (arriving_weight[b] + unknown)
    )
    reversal = np.maximum(-4 * (own[0] * own[1]).sum(axis=1), 0)  # the squared change of a full turn
    turn = reversal / squared_size / (2 * unsure + TURN**2 * (FIT + gap))
    cost += (kalman.TAIL + 2) / 2 * np.log1p(turn / kalman.TAIL)
    cost += LEFT * np.minimum(gap / JUMP, 1) * _leaves(view, index.last, leaving)[a]

    log_odds = np.maximum(WEIGHT * (EVEN - cost), np.where(gap < JUMP, AGAINST, 0))
    # A speck fits anywhere, so it says little, and only about what is close in time.
    lasts = (index.stop - index.start) * view.seconds_per_look
    brief = np.minimum(np.minimum(lasts[a], lasts[b]) / STEADY, 1)
    log_odds = np.where(log_odds > 0, np.maximum(log_odds - SPECK * (1 - brief), 0), log_odds) * np.sqrt(
        brief
    )
    shot = _shots(view)[view.boxes.frame - view.first]
    keep = (log_odds != 0) & (shot[index.last[a]] == shot[index.first[b]])
    return Edges(index.ids[a[keep]], index.ids[b[keep]], log_odds[keep])


def stitch(view: Observation) -> Observation:
    """The view with its tracklets joined where motion alone makes that likely."""
    edges = score_continuations(view)
    likely = Edges(*(column[edges.log_odds > LIKELY] for column in (edges.a, edges.b, edges.log_odds)))
    return relabel(view, cluster([view], likely))


def score_within_view(view: Observation, given: np.ndarray) -> Edges:
    """All that a view says of its own tracklets. Motion alone joins none that another tracker kept apart."""
    edges, index = score_continuations(view), TrackIndex.of(view.boxes)
    ended, begun = (
        given[index.last[index.ids.searchsorted(edges.a)]],
        given[index.first[index.ids.searchsorted(edges.b)]],
    )
    apart = (ended != begun) & (ended != NO_ID) & (begun != NO_ID)
    by_motion = Edges(edges.a, edges.b, np.where(apart, edges.log_odds.clip(max=0), edges.log_odds))
    return Edges.concatenate([by_motion, score_given_ids(view, given)])


def score_given_ids(view: Observation, given: np.ndarray) -> Edges:
    """Evidence from the ids that another tracker gave to the view's boxes."""
    before, after = (view.boxes.id[rows] for rows in TrackIndex.of(view.boxes.with_ids(given)).neighbours())
    cut = (before != after) & (before != NO_ID) & (after != NO_ID)
    return Edges(before[cut], after[cut], np.full(np.count_nonzero(cut), GIVEN))


def _candidates(
    ends: np.ndarray, begins: np.ndarray, end: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each tracklet with those that start soon after it, or only the nearest of them if there are many."""
    by_start = np.argsort(begins, kind="stable")
    first, stop = np.searchsorted(begins[by_start], [ends, ends + REACH], side="right")
    if (stop - first).sum() <= MANY * len(ends):
        a, later = spread(first, stop)
        return a, by_start[later]
    speed = kalman.START_SPEED * np.exp(np.median(end[:, 2:]))
    tree = KDTree(np.column_stack([start[:, :2], speed * begins]))
    b = tree.query(np.column_stack([end[:, :2], speed * (ends + JUMP / 2)]), NEAREST)[1]
    a, column = np.nonzero((begins[b] > ends[:, None]) & (begins[b] <= ends[:, None] + REACH))
    return a, b[a, column]


def _leaves(view: Observation, rows: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """Whether each box lies on an edge of the frame, and is moving out."""
    outward = np.hstack([-velocity, velocity]) > np.abs(velocity[:, ::-1])[:, [0, 1, 0, 1]] / 3
    return (cut_edges(view.boxes.xyxy[rows], view.size) & outward).any(axis=1)


def _shots(view: Observation) -> np.ndarray:
    """For each frame, the number of cuts in the footage up to it."""
    return (
        np.zeros(len(view.times))
        if view.camera_motion is None
        else np.isnan(view.camera_motion[:, 0, 0]).cumsum()
    )


def _measure_without_pan(view: Observation) -> np.ndarray:
    """The boxes' centres and log sizes, less the distance that the camera has panned."""
    measured = kalman.measure(view.boxes.xyxy)
    if view.camera_motion is not None:
        middle = np.array(view.size) / 2
        pan = np.nan_to_num(view.camera_motion @ np.append(middle, 1) - middle).cumsum(axis=0)
        measured[:, :2] -= pan[view.boxes.frame - view.first]
    return measured


def _velocity(
    index: TrackIndex, time: np.ndarray, measured: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The two sums of a least-squares velocity near one end of each track, so that two ends can be pooled."""
    track = index.track
    since = time[index.rows] - time[ends][track]
    near = np.exp(-((since / FIT) ** 2))
    since -= (index.sum(near * since) / index.sum(near))[track]
    return index.sum((near * since)[:, None] * measured[index.rows, :2]), index.sum(near * since**2)
