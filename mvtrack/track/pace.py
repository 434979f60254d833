"""How quickly a scene's targets move. Time constants follow it, since a stated frame rate may be wrong."""

from collections.abc import Sequence

import numpy as np

from mvtrack.boxes import centres, sizes
from mvtrack.tables import Observation
from mvtrack.track_index import TrackIndex

WALKING = 0.85  # sizes a second
BRISK = 0.7  # the quantile of the speeds of targets that move
STILL = 0.15  # sizes a second
STEP = 0.22  # seconds, among walkers


def tempo(views: Sequence[Observation]) -> float:
    """How many times quicker than walkers the brisker targets cover their own size; at least 1."""
    return max(float(np.median([_pace(view) for view in views])) / WALKING, 1.0)


def step_seconds(views: Sequence[Observation], tempo: float) -> float:
    """A whole number of frames."""
    frame = min(view.seconds_per_frame for view in views)
    return frame * max(round(STEP / tempo / frame), 1)


def _pace(view: Observation) -> float:
    index, lag = TrackIndex.of(view.boxes), max(round(0.4 / view.seconds_per_look), 1)
    frame = view.boxes.frame[index.rows]
    some = np.flatnonzero((index.track[lag:] == index.track[:-lag]) & (frame[lag:] > frame[:-lag]))
    some = some[:: len(some) // 5000 + 1]
    before, after = view.boxes[index.rows[some]], view.boxes[index.rows[some + lag]]
    moved = np.linalg.norm(centres(after.xyxy) - centres(before.xyxy), axis=1) / sizes(before.xyxy).max(
        axis=1
    )
    speed = moved / (view.time_of(after.frame) - view.time_of(before.frame))
    return float(np.quantile(speed[speed > STILL], BRISK)) if (speed > STILL).any() else STILL
