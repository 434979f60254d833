"""What the video and the page show alike."""

import numpy as np

from mvtrack.boxes import FILLED_SCORE, RECOVERED_SCORE, Boxes
from mvtrack.settings import DEFAULT_FPS
from mvtrack.tables import Observation


def inferred(boxes: Boxes) -> np.ndarray:
    """Which boxes were filled in or recovered, not detected."""
    return (boxes.score == FILLED_SCORE) | (boxes.score == RECOVERED_SCORE)


def interval(view: Observation) -> float:
    """The mean seconds from one frame to the next."""
    count = len(view.times)
    return float(view.times[-1] - view.times[0]) / (count - 1) if count > 1 else 1 / DEFAULT_FPS
