"""Where each view and each map goes in the video."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

CANVAS = (1920, 1080)  # pixels, at most
MIN_HEIGHT = 540  # pixels to which small views are enlarged if they fit, so that labels do not hide them
NARROWEST = 0.8  # a map's width over its height


def layout(sizes: Sequence[tuple[int, int]], maps: Sequence[float] = ()) -> np.ndarray:
    """The left, top, width and height of each view and then of each map, given as the shape that suits it.

    All rows have one width, so nothing is left black. Views keep their shape, and maps stretch.
    """
    wanted = np.array([*(width / height for width, height in sizes), *maps])
    is_map = np.arange(len(wanted)) >= len(sizes)
    tallest = max(MIN_HEIGHT, *(height for _, height in sizes))

    def arrange(rows: list[np.ndarray]) -> tuple[float, np.ndarray]:
        aspects = np.where(is_map, NARROWEST, wanted)
        full = max(
            (wanted[row].sum() for row in rows if not is_map[row].any()), default=wanted[rows[0]].sum()
        )
        for row in rows:
            if len(own := row[is_map[row]]):
                aspects[own] += max(full - aspects[row].sum(), 0) / len(own)
        heights = np.array([1 / aspects[row].sum() for row in rows])  # for a width of 1
        width = min(CANVAS[0], CANVAS[1] / heights.sum(), tallest / heights.min())
        tops, places = _even(np.append(0, heights.cumsum()) * width), []
        for row, top, bottom in zip(rows, tops, tops[1:], strict=False):
            lefts = _even(np.append(0, aspects[row].cumsum()) / aspects[row].sum() * width)
            places += [(left, top, right - left, bottom - top) for left, right in pairwise(lefts)]
        shown = np.minimum(np.array(places)[:, 2] / wanted, np.array(places)[:, 3])  # each picture's height
        return float(np.sort(shown.clip(1))[: (len(shown) + 1) // 2].mean()), np.array(places)

    tiles = np.arange(len(wanted))
    options = [np.array_split(tiles, count) for count in range(1, len(tiles) + 1)]
    return max(map(arrange, options), key=lambda option: option[0])[1]


def _even(edges: np.ndarray) -> np.ndarray:
    """H.264 needs even sizes. No two edges meet."""
    steps = np.arange(len(edges))
    return 2 * (np.maximum.accumulate(np.round(edges / 2).astype(int) - steps) + steps)
