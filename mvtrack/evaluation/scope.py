"""What truth leaves unscored: the frames that were not labelled, its regions, and its distractors."""

from dataclasses import replace

import numpy as np

from mvtrack.boxes import Boxes, areas, intersections
from mvtrack.io.mot.truth import Truth
from mvtrack.metrics.overlaps import Overlaps

FEWEST_STEPS = 4  # between labelled frames, to show a pattern
REGULAR = 0.75  # the share of them that are the usual one, give or take a frame
COVERED = 0.5  # the share of a box that regions must cover, as in VisDrone's kit
GRID = (np.arange(16) + 0.5) / 16  # across a box, to measure what several regions cover together


def usual_step(labelled: np.ndarray) -> int:
    """N for truth that is labelled on every Nth of its frames, and otherwise 1."""
    steps = np.diff(np.unique(labelled))
    if len(steps) < FEWEST_STEPS or np.mean(steps > 1) < REGULAR:
        return 1
    usual = int(np.median(steps))
    return usual if np.gcd.reduce(steps) == usual or np.mean(abs(steps - usual) <= 1) >= REGULAR else 1


def is_labelled(frames: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Which `frames` were looked at. On an exact pattern, so were those in which nobody was seen."""
    if (step := usual_step(labelled)) == 1:
        return np.ones(len(frames), bool)
    exact = not ((labelled - labelled[0]) % step).any()
    return (frames - labelled[0]) % step == 0 if exact else np.isin(frames, labelled)


def outside_regions(boxes: Boxes, regions: Boxes) -> Boxes:
    if not len(regions):
        return boxes
    pairs = Overlaps.of(boxes, regions)
    row, box, region = pairs.true_row, boxes.xyxy[pairs.true_row], regions.xyxy[pairs.result_row]
    cover = np.bincount(row, intersections(box, region) / areas(box), len(boxes))
    # Regions may overlap each other, and what two cover counts once.
    for doubtful in np.flatnonzero((np.bincount(row, minlength=len(boxes)) > 1) & (cover >= COVERED)):
        own = slice(*row.searchsorted([doubtful, doubtful + 1]))
        near, far = boxes.xyxy[doubtful].reshape(2, 2)
        points = near + GRID[:, None] * (far - near)
        inside = (points >= region[own, None, :2]) & (points < region[own, None, 2:])
        cover[doubtful] = (inside[:, :, None, 0] & inside[:, None, :, 1]).any(axis=0).mean()
    return boxes[cover < COVERED]


def off_distractors(result: Boxes, truth: Truth) -> Boxes:
    """TrackEval counts a reported box that matches a distractor neither as right nor as wrong."""
    if not truth.others.score.any():
        return result
    counted = truth.counted.without_appearance()
    rows = Boxes.concatenate([replace(counted, score=np.zeros(len(counted))), truth.others])
    close = Overlaps.of(rows, result).close()
    return result[~np.isin(np.arange(len(result)), close.match(close.iou)[rows.score > 0])]


def close_gaps(truth: dict[str, Boxes], result: dict[str, Boxes]) -> list[dict[str, Boxes]]:
    """Numbers every Nth frame 1, 2, 3, since CVMA sees a switch only between consecutive frames."""
    frames = np.unique(np.concatenate([boxes.frame for side in (truth, result) for boxes in side.values()]))
    if usual_step(frames) == 1:
        return [truth, result]
    return [
        {view: replace(boxes, frame=frames.searchsorted(boxes.frame) + 1) for view, boxes in side.items()}
        for side in (truth, result)
    ]
