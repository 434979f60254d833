"""Boxes for the frames between a track's detections, and less jitter in the detections themselves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvtrack.boxes import FILLED_SCORE, Boxes
from mvtrack.finish.clutter import seen_elsewhere
from mvtrack.tables import Observation
from mvtrack.track.box_shape import outline_noise
from mvtrack.track.index import TrackIndex, interpolate

MAX_GAP = 1.0  # seconds of misses that are bridged when another view sees the target meanwhile
MAX_LONE_GAP = 0.3  # the same when none does
JITTER = 0.08  # seconds over which a detector's boxes are averaged
SHAKY = 0.03  # the outline noise from which boxes are a detector's, whatever their scores
JITTER_BOXES = 5  # on either side, at most


def smooth_jitter(view: Observation) -> Observation:
    """The view with each box averaged with its neighbours in time, if its boxes are a detector's.

    Boxes of one constant score and a steady outline may be labels, and stay as they are.
    """
    boxes, index = view.boxes, TrackIndex.of(view.boxes)
    if not len(boxes) or not (np.ptp(boxes.score) or outline_noise(view) > SHAKY):
        return view
    xyxy, time, track = boxes.xyxy[index.rows], view.time_of(boxes.frame[index.rows]), index.track
    total, weight = np.zeros_like(xyxy), np.ones(len(xyxy))
    for k in range(1, JITTER_BOXES + 1):
        # Neighbours count in even pairs, so that a target at a steady speed does not move.
        i = np.arange(k, len(xyxy) - k)
        back, ahead = time[i] - time[i - k], time[i + k] - time[i]
        share = (
            (track[i - k] == track[i + k])
            * np.isclose(back, ahead, rtol=0.1)
            * np.exp(-((ahead / JITTER) ** 2) / 2)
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
    return view.with_boxes(
        Boxes.concatenate([view.boxes, interpolate(view.boxes, before[unbroken], after[unbroken])[0]])
    )


def fill_gaps(view: Observation, views: Sequence[Observation]) -> Observation:
    """The view with short index of misses bridged."""
    before, after = TrackIndex.of(view.boxes).neighbours()
    missed = _count_misses(view, before, after) * view.seconds_per_look
    short = (missed > 0) & (missed <= MAX_GAP)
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
