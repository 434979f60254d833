"""The frame rate of boxes that state none, where their movement rules out the assumed one."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvtrack.boxes import TALL, centres, sizes
from mvtrack.step_tree import StepTree
from mvtrack.tables import Observation

FRAMES = 300  # of each view, in which boxes are followed
# Sizes a second, of vehicles and of people: what the brisker ones do, and what no crowd of them can.
USUAL, IMPOSSIBLE = np.array([3.0, 0.8]), np.array([18.0, 2.6])
RATES = np.array([1, 2, 3, 4, 5, 6, 7.5, 10, 12.5, 15])


def settle_rates(views: Sequence[Observation]) -> list[Observation]:
    """Views that state no rate share one, so that those in step stay in step."""
    assumed = [view for view in views if not view.rate_stated]
    if not assumed:
        return list(views)
    speed, person = (np.concatenate(column) for column in zip(*map(_speeds, assumed), strict=True))
    kind = int(person.mean() > 0.8) if len(speed) >= 20 else 0
    if len(speed) < 20 or (brisk := np.quantile(speed, 0.75)) < IMPOSSIBLE[kind]:
        return list(views)
    before = 1 / assumed[0].seconds_per_frame
    rate = RATES[np.abs(np.log(RATES / before * brisk / USUAL[kind])).argmin()]
    logging.getLogger(__name__).warning(
        f"the targets move too far between frames for {before:.0f} fps, so {rate:g} fps is assumed; "
        "give --fps for true times and speeds"
    )
    return [view if view.rate_stated else _slow(view, before / rate) for view in views]


def _slow(view: Observation, factor: float) -> Observation:
    """An offset that the user gave is in true seconds, and stays."""
    return replace(
        view,
        times=view.times
        + (factor - 1) * view.seconds_per_frame * (view.first - 1 + np.arange(len(view.times))),
    )


def _speeds(view: Observation) -> tuple[np.ndarray, np.ndarray]:
    """Of boxes that go steadily through three examined frames, and whether each is tall."""
    boxes = view.boxes[view.boxes.score >= view.strong]
    count = view.examined.cumsum()[boxes.frame - view.first]
    kept = count % max(count.max(initial=0) // (FRAMES // 10), 10) < 10
    boxes, count = boxes[kept], count[kept]
    if not len(boxes):
        return np.zeros(0), np.zeros(0, bool)
    size, middle = sizes(boxes.xyxy), centres(boxes.xyxy)
    places, rows = np.hstack([middle, size]), np.arange(len(boxes))
    tree = StepTree(places, count)
    before, after = (tree.query(places, count + step)[1][:, 0] for step in (-1, 1))
    first, second = middle - middle[before], middle[after] - middle
    steady = (np.minimum(before, after) >= 0) & (after[before] == rows) & (before[after] == rows)
    steady &= (
        np.linalg.norm(first - second, axis=1)
        < 0.15 * size.max(axis=1) + np.linalg.norm(first + second, axis=1) / 4
    )
    seconds = view.time_of(boxes.frame[after]) - view.time_of(boxes.frame[before])
    speed = np.linalg.norm(first + second, axis=1)[steady] / size.max(axis=1)[steady] / seconds[steady]
    return speed, (size[:, 1] > TALL * size[:, 0])[steady]
