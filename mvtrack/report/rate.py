"""The rate that the summary, the page and the video give a view."""

from mvtrack.settings import DEFAULT_FPS
from mvtrack.tables import Observation


def interval(view: Observation) -> float:
    """The mean seconds from one frame to the next. The median would be off where timestamps are rounded."""
    count = len(view.times)
    return float(view.times[-1] - view.times[0]) / (count - 1) if count > 1 else 1 / DEFAULT_FPS
