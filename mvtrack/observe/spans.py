"""Which of each view's frames a run covers."""

from collections.abc import Mapping

import numpy as np

from mvtrack.errors import InputError
from mvtrack.limits import MAX_FRAME_NUMBER
from mvtrack.sources import Span


def spans_of(
    clocks: Mapping[str, np.ndarray], frames: Span | None, fps: float, filmed: bool
) -> dict[str, Span]:
    """All of each view's frames, or those taken while the first view, which runs at `fps`, took `frames`.

    `clocks` has the seconds of each view's frames. Unless they are `filmed`, a view's clock ends at its
    last box, which need not be the end of its recording.
    """
    if frames is None:
        return {name: (1, len(times)) for name, times in clocks.items()}
    option, lead = "--frames {}:{}".format(*frames), next(iter(clocks))
    end = len(clocks[lead]) if filmed else max(map(len, clocks.values()))
    if frames[0] > end:
        raise InputError(f"{option}: {lead if filmed else 'the clip'} ends at frame {end}")
    period, spans = _period(clocks[lead], frames, fps), {}
    for name, times in clocks.items():
        start, stop = np.searchsorted(times, period).tolist()
        if start == stop and filmed:
            raise InputError(f"{option}: {name} has no frame at that time")
        spans[name] = (start + 1, stop) if start < stop else (len(times) + 1,) * 2  # a frame without boxes
    return spans


def _period(times: np.ndarray, frames: Span, fps: float) -> np.ndarray:
    """The seconds between which a view took these frames. Past its end, its clock runs on."""
    ends = np.array([frames[0], min(frames[1], MAX_FRAME_NUMBER)])
    known = np.minimum(ends, len(times))
    slack = 0.49 * np.diff(times).min(initial=1 / fps)
    return times[known - 1] + (ends - known) / fps + [-slack, slack]
