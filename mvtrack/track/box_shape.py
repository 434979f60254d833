"""Where a view's boxes are precise, a box's width and height tell its target from the neighbours."""

import numpy as np

from mvtrack.boxes import sizes
from mvtrack.step_tree import StepTree
from mvtrack.tables import Observation
from mvtrack.track.kalman import SHAPE, SHAPE_NOISE, measure

SAMPLES = 2000
SPREAD = 3.0  # deviations for each median change
FINEST = 0.015  # of the logarithm of width and height
ALTERED = 0.4  # the share of boxes whose outline changes at once, as when something hides a part


def outline_noise(view: Observation) -> float:
    """How much the log of a box's width and height changes from one examined frame to the next."""
    boxes = view.boxes[view.boxes.score >= view.strong]
    if not len(boxes):
        return SHAPE_NOISE
    measured, examined = measure(boxes.xyxy), view.examined.cumsum()[boxes.frame - view.first]
    some, tree = slice(None, None, len(boxes) // SAMPLES + 1), StepTree(measured[:, :2], examined)
    distance, nearest = (found[:, 0] for found in tree.query(measured[some, :2], examined[some] + 1))
    same = distance < sizes(boxes.xyxy[some]).min(axis=1) / 2
    change = np.abs(measured[some][same, SHAPE] - measured[nearest[same], SHAPE]).mean(axis=1)
    return float(np.clip(SPREAD * np.median(change), FINEST, SHAPE_NOISE)) if same.any() else SHAPE_NOISE


def outline_odds(squared_change: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """The log-odds that such precision adds to a match. They fall to 0 as the noise nears a detector's."""
    gain = SHAPE_NOISE**2 / np.minimum(noise, SHAPE_NOISE) ** 2
    return np.log(ALTERED + (1 - ALTERED) * gain * np.exp(squared_change * (1 - gain) / (2 * SHAPE_NOISE**2)))
