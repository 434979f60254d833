"""Where a long clip is cut, and what a window holds of each view."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvtrack import spool
from mvtrack.tables import Observation

BOXES = 1_000_000  # of all views between two seams; linking takes about 400 bytes for each
APPEARANCE = 100  # bytes of descriptors that take as much memory, in linking, as a box
MARGIN, MARGIN_FRAMES = 15.0, 30  # seconds, and examined frames, that a window sees past its seams at least
SHORTEST = 6  # margins between two seams, so that most of the work is done only once


def choose_margin(views: Sequence[Observation], max_offset: float) -> float:
    """In seconds."""
    return max(MARGIN, MARGIN_FRAMES * min(view.seconds_per_look for view in views)) + max_offset


def choose_seams(views: Sequence[Observation], margin: float) -> np.ndarray:
    """The times at which one window hands over to the next. A clip that fits one window has none."""
    start, end = min(view.times[0] for view in views), max(view.times[-1] for view in views)
    times = np.linspace(start, end, int((end - start) / margin) + 2)
    load = sum(np.interp(times, view.times, _load(view).cumsum()) for view in views)
    count = int(np.ceil(np.max(load) / BOXES))
    seams = [start]
    for time in np.interp(np.arange(1, count) / count * np.max(load), load, times):
        if seams[-1] + SHORTEST * margin <= time <= end - SHORTEST * margin / 2:
            seams.append(time)
    return np.array(seams[1:])


def cut_window(view: Observation, start: float, stop: float) -> Observation:
    """What a view has between two times, in the memory."""
    first, after = view.times.searchsorted([start, stop]).tolist()
    if first == after:
        # It is not recording. Two frames without boxes carry on its clock, by which steps may be counted.
        step = int(view.step_at(np.array(start if np.isfinite(start) else stop)))
        times, boxes = view.time_at(step + np.arange(2)), view.boxes[:0]
        return replace(
            view, first=step, times=times, examined=np.ones(2, bool), boxes=boxes, camera_motion=None
        )
    first, after = max(first - 1, 0), after + 1  # one frame alone would not tell the rate
    return replace(
        view,
        first=view.first + first,
        times=view.times[first:after],
        examined=view.examined[first:after],
        boxes=spool.load(view.boxes[view.boxes.rows(view.first + first, view.first + after - 1)]),
        camera_motion=None if view.camera_motion is None else spool.load(view.camera_motion[first:after]),
    )


def _load(view: Observation) -> np.ndarray:
    """What each frame costs, in boxes: its own, those carried from it to skipped frames, and itself."""
    appearance = view.boxes.descriptor[:1].nbytes + view.boxes.embedding[:1].nbytes
    return view.count_boxes() * (1 / max(view.examined.mean(), 1e-3) + appearance / APPEARANCE) + 0.5
