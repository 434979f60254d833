"""The size of frames that only their boxes tell. Calibration needs the picture's middle and its edges."""

import numpy as np

COMMON = np.array(
    [
        *[
            (320, 240),
            (352, 288),
            (360, 288),
            (480, 360),
            (640, 360),
            (640, 480),
            (720, 480),
            (720, 576),
            (768, 576),
        ],
        *[
            (960, 540),
            (1024, 768),
            (1280, 720),
            (1280, 960),
            (1920, 1080),
            (2048, 1536),
            (2560, 1440),
            (2704, 1520),
        ],
        *[(3840, 2160), (4096, 2160), (720, 1280), (1080, 1920), (2160, 3840)],
    ]
)
SPILL = 0.015  # of a side: by how much most boxes' noise takes them past it
CLIPPED = 0.005  # the share of boxes that end on one line, from which that is the frame's edge
EMPTIEST = 0.6  # the share of its longer side that the boxes must reach, for a size to be believed


def guess_size(corners: np.ndarray) -> tuple[int, int]:
    """The smallest common size that holds the boxes' bottom right corners (N, 2), or else their extent."""
    extent = np.ceil(corners.max(axis=0, initial=1))
    if len(corners):
        most, clipped = (
            np.quantile(corners, 0.98, axis=0),
            (corners > extent - 1.01).sum(axis=0) > 2 + CLIPPED * len(corners),
        )
        holds = np.where(
            clipped, np.abs(COMMON - extent) <= 1, (most <= (1 + SPILL) * COMMON) & (extent < 1.15 * COMMON)
        )
        likely = COMMON[holds.all(axis=1) & ((extent / COMMON).max(axis=1) > EMPTIEST)]
        extent = likely[likely.prod(axis=1).argmin()] if len(likely) else extent
    return int(extent[0]), int(extent[1])
