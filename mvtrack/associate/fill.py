"""Boxes for the frames between a track's detections."""

import numpy as np

from mvtrack.associate.runs import Runs, spread
from mvtrack.boxes import FILLED_SCORE, Boxes
from mvtrack.tables import Observation

MAX_GAP = 1.0  # seconds of misses that are bridged


def interpolate(view: Observation, fill: bool) -> Boxes:
    """The boxes carried between keyframes and, with `fill`, those that bridge short runs of misses."""
    boxes = view.boxes
    before, after = Runs.of(boxes).neighbours()
    start, end = boxes.frame[before], boxes.frame[after]
    looks = np.cumsum(view.examined)
    missed = looks[end - 1 - view.first] > looks[start - view.first]
    bridged = ~missed | (fill & (view.time_of(end) - view.time_of(start) <= MAX_GAP))
    gap, frame = spread(start + 1, np.where(bridged, end, 0))
    before, after = before[gap], after[gap]
    share = ((frame - start[gap]) / (end - start)[gap])[:, None]
    xyxy = (1 - share) * boxes.xyxy[before] + share * boxes.xyxy[after]
    score = np.where(missed[gap], FILLED_SCORE, boxes.score[before])
    return Boxes.of(frame, xyxy, boxes.id[before], score, boxes.label[before])
