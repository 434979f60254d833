"""Whether a camera moves: from its pixels, or else from what all of its boxes do at once."""

import numpy as np

from mvtrack.boxes import centres, sizes
from mvtrack.calibrate.excerpt import Excerpt
from mvtrack.joins import paired

MOVING, SUSPECT = 3.5, 1.5  # deviations from chance
FAINT = 0.03  # the agreement that a fixed camera's targets can have, as when they walk together
TRAVEL = 0.015  # of the frame: how far the pixels must have moved
QUORUM = 6  # targets, that can outvote their own movement
FEW, STAYING = (1.3, 3.0), 0.3  # targets at once, and the share of the clip for which each stays
DRIFT = 0.05  # sizes


def shake(excerpt: Excerpt, surveyed: bool) -> float:
    """How sure it is that the camera moves: see MOVING and SUSPECT. Only pixels outweigh a survey."""
    view = excerpt.view
    if view.camera_motion is not None:
        corners = np.array([[0, 0, 1], [*view.size, 1]]).T
        travel = np.nan_to_num(view.camera_motion @ corners - corners[:2]).cumsum(axis=0)
        return np.inf if np.ptp(travel, axis=0).max() > TRAVEL * max(view.size) else 0.0
    seen = excerpt.sightings[~excerpt.sightings.solids.cut.any(axis=1)]
    if surveyed or not len(seen):
        return 0.0
    keys, middle, size = (
        paired(seen.id, excerpt.steps[seen.step]),
        centres(seen.solids.xyxy),
        sizes(seen.solids.xyxy),
    )
    row = np.flatnonzero(keys[4:] - keys[:-4] == 4)
    if not excerpt.eye_level and _drifts(
        middle[row], middle[row + 4] - middle[row], size[row].max(axis=1), seen.step[row]
    ):
        return np.inf
    # Under a fixed camera, a target's row in the image follows from its height there, wherever it goes.
    track = np.unique(seen.id, return_inverse=True)[1]
    columns = np.column_stack([size[:, 1], middle])
    change = np.column_stack([c - (np.bincount(track, c) / np.bincount(track))[track] for c in columns.T])
    level = change[:, 2] - change[:, :2] @ np.linalg.lstsq(change[:, :2], change[:, 2])[0]
    jolt = middle[row, 1] - 2 * middle[row + 2, 1] + middle[row + 4, 1]
    agreement = max(_agreement(level[row + 4] - level[row], seen.step[row]), _agreement(jolt, seen.step[row]))
    # Traffic turns, starts and stops together, so among vehicles this is only ever a suspicion.
    return agreement if excerpt.people else min(agreement, MOVING)


def cannot_tell(excerpt: Excerpt) -> bool:
    """Whether a view without pixels has too few targets to show its shake, and enough to hold a drifting map.

    That takes two who stay and wander. A map that drifts would follow any passer-by on a straight path.
    """
    seen = excerpt.sightings
    if excerpt.view.camera_motion is not None or not FEW[0] < len(seen) / len(excerpt.steps) < FEW[1]:
        return False
    lengths = np.unique(seen.id, return_counts=True)[1]
    return bool(
        lengths @ lengths / len(seen) > STAYING * len(excerpt.steps) and excerpt.traces.novelty.sum() > 1
    )


def _agreement(values: np.ndarray, step: np.ndarray) -> float:
    """How much more often than at any two times the values of one step have the same sign, in deviations."""
    signs = np.sign(values.round(2))
    total, count = np.bincount(step, signs), np.bincount(step, np.abs(signs))
    if not (pairs := (count * (count - 1)).sum() / 2):
        return 0.0
    return float((((total**2 - count).sum() / 2) / pairs - signs.mean() ** 2 - FAINT) * np.sqrt(pairs / 1.5))


def _drifts(place: np.ndarray, move: np.ndarray, size: np.ndarray, step: np.ndarray) -> bool:
    """From above: whether, at many steps, nothing stands still and one flow carries much of what is there."""
    steps, count = np.unique(step, return_counts=True)
    crowded, carried = steps[count >= QUORUM], []
    for own in (step == some for some in crowded[:: len(crowded) // 20 + 1]):
        terms = np.column_stack([place[own] - place[own].mean(axis=0), np.ones(own.sum())])
        rest = np.linalg.norm(move[own] - np.median(move[own], axis=0), axis=1)
        for _ in range(4):
            weight = 1 / (1 + (rest[:, None] / (np.median(rest) + 1e-3)) ** 2)
            rest = np.linalg.norm(
                move[own] - terms @ np.linalg.lstsq(terms * weight, move[own] * weight)[0], axis=1
            )
        least = np.quantile(np.linalg.norm(move[own], axis=1) / size[own], 0.3)
        carried.append(least > max(3 * np.quantile(rest / size[own], 0.4), DRIFT))
    return bool(carried) and bool(np.mean(carried) * len(crowded) > 0.2 * len(steps))
