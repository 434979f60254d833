"""Boxes for the frames between a track's detections."""

from collections.abc import Sequence

import numpy as np

from mvtrack.associate.clutter import enclosure, seen_elsewhere
from mvtrack.associate.runs import Runs, paired, spread
from mvtrack.boxes import FILLED_SCORE, Boxes
from mvtrack.tables import Observation

MAX_GAP = 1.0  # seconds of misses that are bridged when another view sees the target meanwhile
MAX_LONE_GAP = 0.3  # the same without
MAX_HIDDEN_GAP = 0.3  # the same when it is behind another target
HIDDEN = 0.7


def carried(view: Observation) -> Observation:
    """The view with its tracks carried over the frames between keyframes, with their detections' scores."""
    before, after = Runs.of(view.boxes).neighbours()
    looks, index = np.cumsum(view.examined), view.boxes.frame - view.first
    unbroken = looks[index[after] - 1] == looks[index[before]]
    return view.with_boxes(
        Boxes.concatenate([view.boxes, _between(view.boxes, before[unbroken], after[unbroken])])
    )


def filled(views: Sequence[Observation]) -> list[Observation]:
    """The views with short runs of misses bridged."""
    result = []
    for view in views:
        tracks = view.boxes
        before, after = Runs.of(tracks).neighbours()
        short = (
            view.time_of(tracks.frame[after]) - view.time_of(tracks.frame[before])
            <= MAX_GAP + view.seconds_per_look
        )
        boxes = _between(tracks, before[short], after[short], FILLED_SCORE)
        both = Boxes.concatenate([tracks, boxes])
        added = both.score == FILLED_SCORE
        hidden = enclosure(both, ~added)[added]
        confirmed = seen_elsewhere(view, boxes, views) > 0
        gap = np.sort(paired(tracks.id, tracks.frame)).searchsorted(paired(boxes.id, boxes.frame))
        count = np.bincount(gap)[gap]
        limit = np.where(np.bincount(gap, confirmed)[gap] > count / 2, MAX_GAP, MAX_LONE_GAP)
        limit = np.where(
            np.bincount(gap, hidden)[gap] > HIDDEN * count, np.minimum(limit, MAX_HIDDEN_GAP), limit
        )
        missed = np.bincount(gap, view.examined[boxes.frame - view.first])[gap] * view.seconds_per_look
        result.append(view.with_boxes(Boxes.concatenate([tracks, boxes[missed <= limit]])))
    return result


def _between(boxes: Boxes, before: np.ndarray, after: np.ndarray, score: float | None = None) -> Boxes:
    start, end = boxes.frame[before], boxes.frame[after]
    gap, frame = spread(start + 1, end)
    before, after = before[gap], after[gap]
    share = ((frame - start[gap]) / (end - start)[gap])[:, None]
    xyxy = (1 - share) * boxes.xyxy[before] + share * boxes.xyxy[after]
    return Boxes.of(frame, xyxy, boxes.id[before], score or boxes.score[before], boxes.label[before])
