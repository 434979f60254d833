"""Which of the boxes that a user supplies are strong."""

import numpy as np

from mvtrack.boxes import NO_ID, Boxes

SPREADS = 4.0
CUT_ALREADY = 0.8  # of the typical score: where none is lower, the weak boxes have been removed
FEW = 30  # confident boxes with which the margin doubles, since so few tell little of the spread
LEAST_MARGIN = 0.03  # of the typical score, for detectors whose scores saturate


def strong_score(boxes: Boxes) -> float:
    """The score below which a box is clearly less sure than the detector's confident ones.

    Scaling all scores scales the answer with them. Boxes that another tracker has kept are all strong.
    """
    if not len(boxes) or (boxes.id != NO_ID).all():
        return float(boxes.score.min(initial=0))
    confident = boxes.score[boxes.score >= min(boxes.score.mean(), boxes.score.max())]
    typical, high = np.quantile(confident, [0.5, 0.9])
    if boxes.score.min() >= CUT_ALREADY * typical:
        return float(boxes.score.min())
    margin = max(SPREADS * (high - typical), LEAST_MARGIN * abs(typical))
    return float(typical - margin * (1 + FEW / len(confident)))
