"""Boxes for the frames between a track's detections, and less jitter in the detections themselves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvtrack.boxes import FILLED_SCORE, Boxes, areas, centres
from mvtrack.finish.clutter import seen_elsewhere
from mvtrack.joins import spread
from mvtrack.tables import Observation
from mvtrack.track.box_shape import outline_noise
from mvtrack.track_index import TrackIndex, interpolate

MAX_GAP = 1.5  # seconds of misses that are bridged when another view sees the target meanwhile
MAX_LONE_GAP = 0.3  # the same when none does
JITTER = 0.2  # seconds over which a detector's boxes are averaged
SHAKY = 0.025  # the outline noise from which boxes are a detector's, whatever their scores
JITTER_BOXES = 10  # on either side, at most


def may_be_labels(view: Observation) -> bool:
    """Whether the boxes have one score and a steady outline, which a detector's have not."""
    return not len(view.boxes) or not (np.ptp(view.boxes.score) or outline_noise(view) > SHAKY)


def smooth_jitter(view: Observation, tempo: float = 1.0) -> Observation:
    """The view with each box averaged with its neighbours in time. For `tempo`, see `pace.tempo`."""
    boxes, index = view.boxes, TrackIndex.of(view.boxes)
    xyxy, time, track = boxes.xyxy[index.rows], view.time_of(boxes.frame[index.rows]), index.track
    total, weight = np.zeros_like(xyxy), np.ones(len(xyxy))
    for k in range(1, JITTER_BOXES + 1):
        # Neighbours count in even pairs, so that a target at a steady speed does not move.
        i = np.arange(k, len(xyxy) - k)
        back, ahead = time[i] - time[i - k], time[i + k] - time[i]
        share = (
            (track[i - k] == track[i + k])
            * np.isclose(back, ahead, rtol=0.1)
            * np.exp(-((ahead * tempo / JITTER) ** 2) / 2)
        )
        total[i] += share[:, None] * (xyxy[i - k] + xyxy[i + k] - 2 * xyxy[i])
        weight[i] += 2 * share
    change = np.zeros_like(boxes.xyxy)
    change[index.rows] = total / weight[:, None]
    # What all of a frame's boxes share is the camera's shake, which is real.
    shift, elapsed = (change[:, :2] + change[:, 2:]) / 2, boxes.frame - view.first
    shake = np.column_stack([np.bincount(elapsed, axis)[elapsed] for axis in shift.T]) - shift
    change -= np.tile(shake / np.maximum(np.bincount(elapsed)[elapsed, None] - 1, 3), 2)
    return view.with_boxes(replace(boxes, xyxy=boxes.xyxy + change))


def carry_between_keyframes(view: Observation) -> Observation:
    """The view with its tracks carried over the frames between keyframes, with their detections' scores."""
    before, after = TrackIndex.of(view.boxes).neighbours()
    unbroken = _count_misses(view, before, after) == 0
    between = interpolate(view.boxes, before[unbroken], after[unbroken])[0]
    return view.with_boxes(Boxes.concatenate([view.boxes, between]))


def extend_ends(view: Observation) -> Observation:
    """The view with each track carried on at its speed, halfway to the keyframes that do not show it."""
    boxes, index, parts = view.boxes, TrackIndex.of(view.boxes), [view.boxes]
    keyframes, long = view.first + np.flatnonzero(view.examined), index.stop - index.start > 1
    for end, way in ((index.start[long], -1), (index.stop[long] - 1, 1)):
        last, inner = boxes[index.rows[end]], boxes[index.rows[end - way]]
        beyond = keyframes[np.clip(keyframes.searchsorted(last.frame) + way, 0, len(keyframes) - 1)]
        reach = np.isin(last.frame, keyframes) * ((np.abs(beyond - last.frame) - 1) // 2)
        track, frames = spread(np.ones_like(reach), reach + 1)
        velocity = (centres(last.xyxy) - centres(inner.xyxy)) / np.abs(last.frame - inner.frame)[:, None]
        xyxy = last.xyxy[track] + np.tile(velocity[track], 2) * frames[:, None]
        xyxy = xyxy.clip(0, np.tile(view.size, 2))
        more = replace(last[track], frame=last.frame[track] + way * frames, xyxy=xyxy)
        parts.append(more[areas(xyxy) > areas(last.xyxy[track]) / 2])
    return view.with_boxes(Boxes.concatenate(parts))


def fill_gaps(view: Observation, views: Sequence[Observation], tempo: float = 1.0) -> Observation:
    """The view with short runs of misses bridged."""
    before, after = TrackIndex.of(view.boxes).neighbours()
    missed = _count_misses(view, before, after) * view.seconds_per_look
    short = (missed > 0) & (missed <= max(MAX_GAP / tempo, view.seconds_per_look))
    boxes, gap = interpolate(view.boxes, before[short], after[short])
    confirmed = np.bincount(gap, seen_elsewhere(view, boxes, views)) > np.bincount(gap) / 2
    boxes = boxes[confirmed[gap] | (missed[short][gap] <= max(MAX_LONE_GAP, view.seconds_per_look))]
    return view.with_boxes(
        Boxes.concatenate([view.boxes, replace(boxes, score=np.full(len(boxes), FILLED_SCORE))])
    )


def _count_misses(view: Observation, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The number of examined frames between two rows."""
    examined, elapsed = np.cumsum(view.examined), view.boxes.frame - view.first
    return examined[elapsed[after] - 1] - examined[elapsed[before]]
