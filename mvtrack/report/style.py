"""What the video and the page show alike."""

import colorsys

import numpy as np

from mvtrack.boxes import FILLED_SCORE, RECOVERED_SCORE, Boxes
from mvtrack.settings import DEFAULT_FPS
from mvtrack.tables import Observation

Colour = tuple[int, int, int]  # RGB

HUE_STEP = 0.381966  # the golden angle, which keeps the hues of near numbers far apart
LIGHTNESS = (0.76, 0.55, 0.65)  # taken in turn
MIN_LUMA = 0.5  # darker colours, the blues, are whitened until black text can be read on them


def colour(identity: int) -> Colour:
    rgb = colorsys.hls_to_rgb(identity * HUE_STEP % 1, LIGHTNESS[identity % 3], 0.95)
    ink = min((1 - MIN_LUMA) / (1 - colorsys.rgb_to_yiq(*rgb)[0]), 1)
    red, green, blue = (round(255 * (1 - ink * (1 - part))) for part in rgb)
    return red, green, blue


def inferred(boxes: Boxes) -> np.ndarray:
    """Which boxes were filled in or recovered, not detected."""
    return np.isin(boxes.score, [FILLED_SCORE, RECOVERED_SCORE])


def interval(view: Observation) -> float:
    """The mean seconds from one frame to the next."""
    return float(np.ptp(view.times) / (len(view.times) - 1)) if len(view.times) > 1 else 1 / DEFAULT_FPS


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def clock(seconds: float) -> str:
    """Such as 0:07.5 or 1:02:03.0."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"
