"""Plays sources to a session as their frames come. No step waits long for the detector, or for any view.

Each source is read on a thread, and the detector has one too. They tell the session what has come through a
queue, so that one thread alone tracks.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Condition, Event

import numpy as np

from mvtrack.live.background import in_background
from mvtrack.live.capture.step_clock import StepClock
from mvtrack.live.live_observer import LiveObserver
from mvtrack.live.session import Session
from mvtrack.live.steps import Step
from mvtrack.sources import Frame
from mvtrack.tables import Observation

logger = logging.getLogger(__name__)

GRACE = 0.35  # seconds past the delay for which a step waits for frames and boxes
BATCH = 0.2  # seconds of frames that are examined together, if the delay allows
BACKLOG = 30  # frames of each view that wait for the detector; older ones are dropped
POLL, CLOSING = 0.05, 4.0  # seconds; the second is for the threads to end
FIRST_REPORT, REPORT = 4.0, 600.0  # seconds before it says what it skips, and between doing so again

Arrivals = Iterable[tuple[int, float, np.ndarray | None]]
"""Each frame's number, time and image, as it comes. One that was skipped has no image."""


class Player:
    def __init__(self, session: Session, stop: Event) -> None:
        self.session, self.stop = session, stop
        self.origin = time.monotonic()  # when the session's clock was 0
        self._news = SimpleQueue[Callable[[], object]]()
        self._waiting: dict[str, deque[Frame]] = {}
        self._arrival, self._jobs = Condition(), list[Future[None]]()
        self._reading: set[str] = set()

    def read(self, name: str, arrivals: Arrivals) -> None:
        self._waiting[name] = deque(maxlen=BACKLOG)
        self._reading.add(name)
        self._start(partial(self._read, name, arrivals))

    def receive(self, name: str, frames: Iterable[tuple[float, np.ndarray]], late: float) -> None:
        """Reads a stream, whose frames have their `time.monotonic`."""
        numbered = enumerate(frames, 1)
        self.read(
            name, ((number, moment - self.origin + late, image) for number, (moment, image) in numbered)
        )

    def play(self, observer: LiveObserver) -> Iterator[Step]:
        """Until all sources have ended, or until `stop`."""
        session, clock = self.session, StepClock(self.session)
        detector = self._start(partial(self._examine, observer))
        while not (detector.done() or self.stop.is_set()):
            tick, now = clock.peek(), time.monotonic() - self.origin
            if tick is None or not (self._reading or session.is_waiting):
                self._listen(POLL)
                continue
            running = [
                f for f in session.feeds.values() if f.frames and not f.is_outage(now - f.frames[-1].seconds)
            ]
            ready = (
                tick.frame and running and all(f.is_observed(tick.seconds + session.delay) for f in running)
            )
            pause = 0 if ready else tick.certain + session.delay + GRACE - now
            self._listen(min(pause, POLL))
            if pause <= 0 and clock.peek() == tick:
                yield clock.step(tick)
        self._listen(0)
        if detector.done():
            detector.result()
        yield from clock.finish()

    def close(self) -> None:
        self.stop.set()
        wait(self._jobs, CLOSING)

    def _start(self, work: Callable[[], None]) -> Future[None]:
        self._jobs.append(job := in_background(work))
        job.add_done_callback(lambda done: self._news.put(done.result))  # which raises its error, if any
        return job

    def _listen(self, seconds: float) -> None:
        """Waits for news, and takes all that there is."""
        with suppress(Empty):
            self._news.get(timeout=max(seconds, 0))()
            while True:
                self._news.get_nowait()()

    def _read(self, name: str, arrivals: Arrivals) -> None:
        for number, seconds, image in arrivals:
            self._news.put(partial(self.session.feeds[name].announce, number, seconds))
            with self._arrival:
                if image is None:
                    self._waiting[name].clear()
                else:
                    self._waiting[name].append(Frame(number, seconds, image))
                    self._arrival.notify()
        self._reading.discard(name)

    def _examine(self, observer: LiveObserver) -> None:
        """Takes all the frames that have come, and examines as many of them as there is time for."""
        batch, cost, throughput = min(self.session.delay / 2, BATCH), np.inf, Throughput()
        while not self.stop.is_set() and (self._reading or any(self._waiting.values())):
            with self._arrival:
                self._arrival.wait_for(lambda: any(self._waiting.values()), POLL)
                frames = {name: list(own) for name, own in self._waiting.items() if own}
                for own in self._waiting.values():
                    own.clear()
            if frames:
                start = time.monotonic()
                pieces = observer.examine(frames, max(int(0.7 * batch / cost / len(frames)), 1))
                spent = time.monotonic() - start
                cost = spent / max(sum(piece.examined.sum() for piece in pieces), 1)
                for piece in pieces:
                    self._news.put(partial(self.session.observe, piece, True))
                throughput.add({piece.name: piece for piece in pieces}, hurried=spent > batch)
                self.stop.wait(max(batch - spent, 0))


class Throughput:
    """Says how many frames the detector skips for want of time."""

    def __init__(self) -> None:
        self.start, self.due = time.monotonic(), FIRST_REPORT
        self.last: dict[str, int] = {}
        self.frames = self.examined = self.batches = self.hurried = 0

    def add(self, pieces: Mapping[str, Observation], hurried: bool) -> None:
        for name, piece in pieces.items():
            end = piece.first + len(piece.times) - 1
            self.frames += end - self.last.get(name, piece.first - 1)
            self.examined, self.last[name] = self.examined + int(piece.examined.sum()), end
        self.batches, self.hurried = self.batches + 1, self.hurried + hurried
        if (seconds := time.monotonic() - self.start) < self.due:
            return
        self.due = FIRST_REPORT
        if self.hurried > self.batches / 2 and self.examined < 0.9 * self.frames:
            logger.warning(
                f"to keep up, the detector skips {1 - self.examined / self.frames:.0%} of the frames, and "
                f"examines {self.examined / seconds / len(self.last):.1f} a second in each view; "
                "boxes are carried between them"
            )
            self.due = REPORT
        self.start = time.monotonic()
        self.frames = self.examined = self.batches = self.hurried = 0
