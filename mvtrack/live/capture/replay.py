"""Plays files to a session in order, dropping nothing, so that the same files give the same steps."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from threading import Event
from typing import TYPE_CHECKING

import numpy as np

from mvtrack.live.capture.step_clock import StepClock
from mvtrack.live.session import EPSILON, Session
from mvtrack.live.steps import Step
from mvtrack.sources import Frame
from mvtrack.tables import Observation

if TYPE_CHECKING:
    from mvtrack.live.live_observer import LiveObserver

BLOCK = 2.0  # seconds of boxes that are handed over at a time
CHUNK = 0.4  # seconds of frames that are examined together, if the delay allows


def replay_boxes(session: Session, views: Sequence[Observation], paced: bool, stop: Event) -> Iterator[Step]:
    """If `paced`, each step comes when the frames that it may use would have."""
    clock, start = StepClock(session), min(view.times[0] for view in views)
    origin, cursors = time.monotonic() - start, [0] * len(views)
    for until in np.arange(start, max(view.times[-1] for view in views) + BLOCK, BLOCK).tolist():
        for k, view in enumerate(views):
            frames = slice(cursors[k], int(view.times.searchsorted(until + session.delay + EPSILON)) + 1)
            if len(times := view.times[frames]):
                first, cursors[k] = view.first + frames.start, frames.stop
                for number, seconds in enumerate(times.tolist(), first):
                    session.feeds[view.name].announce(number, seconds)
                boxes = view.boxes[view.boxes.rows(first, first + len(times) - 1)]
                session.observe(
                    replace(view, first=first, times=times, examined=view.examined[frames], boxes=boxes)
                )
        for step in clock.advance(min(until, max(view.times[-1] for view in views) - session.delay)):
            yield step
            if stop.wait(paced * max(origin + step.seconds + session.delay - time.monotonic(), 0)):
                return
    yield from clock.finish()


def replay_frames(
    session: Session,
    observer: LiveObserver,
    sources: Mapping[str, tuple[Iterable[Frame], float]],
    stop: Event,
) -> Iterator[Step]:
    """`sources` has each view's frames, and their rate."""
    clock, reached = StepClock(session), dict.fromkeys(sources, -np.inf)
    frames = {name: iter(own) for name, (own, _) in sources.items()}
    counts = {
        name: max(int(min(session.delay, CHUNK) * fps + EPSILON), 1) for name, (_, fps) in sources.items()
    }
    while reached and not stop.is_set():
        behind = [name for name in reached if reached[name] <= min(reached.values()) + EPSILON]
        chunks = {name: own for name in behind if (own := list(islice(frames[name], counts[name])))}
        for name in behind:
            del reached[name]
        for name, own in chunks.items():
            reached[name] = own[-1].seconds
            for frame in own:
                session.feeds[name].announce(frame.number, frame.seconds)
        for piece in observer.examine(chunks) if chunks else ():
            session.observe(piece, together=True)
        yield from clock.advance(min(reached.values(), default=-np.inf) - session.delay)
    yield from clock.finish()
