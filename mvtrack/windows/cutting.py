"""Where a long clip is cut, and what a window holds of each view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from mvtrack import spool
from mvtrack.tables import Observation

BOXES = 1_000_000  # of all views in a window, margins apart; linking takes about 500 bytes for each
APPEARANCE = 170  # bytes of descriptors that take as much memory, in linking, as a box
MARGIN, MARGIN_FRAMES = 15.0, 30  # seconds, and examined frames, that a window sees past its seams at least
SHORTEST = 6  # margins between two seams, so that most of the work is done only once


@dataclass(frozen=True)
class Window:
    """In seconds. What is linked reaches past the seams, between which it counts."""

    seen: tuple[float, float]
    seams: tuple[float, float]  # infinite at the clip's ends


def choose_windows(views: Sequence[Observation], max_offset: float) -> list[Window]:
    """With descriptors, each also sees all of the one before, so that whoever comes back is recognised."""
    margin = max(MARGIN, MARGIN_FRAMES * min(view.seconds_per_look for view in views)) + max_offset
    back = int(any(map(_descriptor_bytes, views)))
    seams = [-np.inf, *_choose_seams(views, margin, 1 + back), np.inf]
    return [
        Window((seams[max(k - back, 0)] - margin, stop + margin), (start, stop))
        for k, (start, stop) in enumerate(pairwise(seams))
    ]


def _choose_seams(views: Sequence[Observation], margin: float, parts: int) -> list[float]:
    """At equal shares of the work, of which so many `parts` fill a window. A clip that fits one has none."""
    start, end = min(view.times[0] for view in views), max(view.times[-1] for view in views)
    times = np.linspace(start, end, int((end - start) / margin) + 2)
    load = np.sum([np.interp(times, view.times, _load(view).cumsum()) for view in views], axis=0)
    count = int(np.ceil(load[-1] / BOXES * parts))
    seams = [start]
    for time in np.interp(np.arange(parts, count) / count * load[-1], load, times):
        if seams[-1] + SHORTEST * margin <= time <= end - SHORTEST * margin / 2:
            seams.append(time)
    return seams[1:]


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
    weight = 1 / max(view.examined.mean(), 1e-3) + _descriptor_bytes(view) / APPEARANCE
    return weight * view.count_boxes() + 0.5


def _descriptor_bytes(view: Observation) -> int:
    return view.boxes.descriptor[:1].nbytes + view.boxes.embedding[:1].nbytes
