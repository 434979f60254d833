"""When frames were taken, from timestamps that may restart, step back, or come in bursts."""

import numpy as np

MAX_REVERSALS = 0.1  # the share of timestamps that may step back, in a clock that is still believed
TICK = 0.002  # seconds: a time base this fine is no frame rate
CRAMMED = 0.05  # of the usual step: no camera takes two frames this close
LONG_RUN = 3  # crammed frames; fewer are a stumble, which loses no time
WRAP = 2**32 / 90_000  # seconds. FFmpeg takes a step back in MPEG's 33 bits for a wrap, and adds twice this


def mend_clock(stamps: np.ndarray, tick: float, rate: float) -> np.ndarray | None:
    """Increasing seconds from 0 for frames in the order shown, or None if the stamps tell nothing."""
    ticks = np.diff(stamps)
    steps = ticks * tick
    restarts = (steps < 0) | ((steps > WRAP) & (tick == 1 / 90_000))
    if restarts.sum() > max(MAX_REVERSALS * len(steps), 1) or not len(steps):
        return None
    # A muxer keeps stamps increasing by one tick each, until a clock that stepped back has caught up.
    crammed = ~restarts & ((ticks <= (tick <= TICK)) | (steps < min(CRAMMED * np.median(steps), TICK)))
    if (crammed | restarts).all():
        return None
    if not (crammed | restarts).any():
        return (stamps - stamps[0]) * tick
    clean = ~(np.convolve(crammed, np.ones(3))[1:-1].astype(bool) | restarts)
    usual = float(np.median(steps[clean])) if clean.any() else None
    steps[restarts] = usual or 1 / rate
    for start, stop in np.flatnonzero(np.diff(crammed, prepend=False, append=False)).reshape(-1, 2).tolist():
        _spread(steps, start, stop, usual)
    return np.append(0, steps.cumsum())


def _spread(steps: np.ndarray, start: int, stop: int, usual: float | None) -> None:
    """Frames that were held up fill the pause beside them. With no such pause, the clock lost their time."""
    before, after = steps[start - 1] if start else 0, steps[stop] if stop < len(steps) else 0
    window = steps[start - 1 : stop] if before >= after else steps[start : stop + 1]
    if usual and stop - start >= LONG_RUN and not 0.5 < window.mean() / usual < 2:
        steps[start:stop] = usual
    else:
        window[:] = window.mean()
