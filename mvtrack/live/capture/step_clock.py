"""When the steps are: at the first view's frames, and at their rate while that view is away."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mvtrack.live.session import EPSILON, Session
from mvtrack.live.steps import Step

STALL = 0.5  # seconds past its next frame for which the first view is waited for


class Tick(NamedTuple):
    seconds: float
    frame: int | None  # the first view's
    certain: float  # the time up to which frames must have come, for it to be the next


class StepClock:
    def __init__(self, session: Session) -> None:
        self.session, self.lead = session, next(iter(session.feeds.values()))
        self.counted, self.stalled = 0, True  # the steps that have been counted on without a frame

    def peek(self) -> Tick | None:
        """The next step, as far as the frames so far tell."""
        lead, last = self.lead, self.session.seconds
        if not (feeds := [feed for feed in self.session.feeds.values() if feed.frames]):
            return None
        period = (lead if len(lead.frames) > 1 else feeds[-1]).period
        index = bisect_right(lead.frames, last + period / 4 * self.stalled + EPSILON, key=lead.time_of)
        regular = last + period if last > -np.inf else min(feed.time_of(feed.frames[0]) for feed in feeds)
        patience = period / 2 if self.stalled else STALL + period
        if index == len(lead.frames):
            return Tick(regular, None, regular + patience * (not self.stalled))
        seconds = lead.time_of(frame := lead.frames[index])
        return (
            Tick(seconds, frame.number, seconds)
            if seconds <= regular + patience
            else Tick(regular, None, regular)
        )

    def step(self, tick: Tick, ending: bool = False) -> Step:
        number, self.stalled = self.session.number, tick.frame is None
        if tick.frame is not None:
            number = max(tick.frame + self.counted, number + 1)
        elif self.lead.frames and self.lead.time_of(self.lead.frames[-1]) < tick.seconds:
            number, self.counted = number + 1, self.counted + 1
        return self.session.step(number, tick.seconds, ending)

    def advance(self, until: float) -> Iterator[Step]:
        while (tick := self.peek()) and tick.certain <= until + EPSILON:
            yield self.step(tick)

    def finish(self) -> Iterator[Step]:
        """The steps of all the frames that are left."""
        while self.session.is_waiting and (tick := self.peek()):
            yield self.step(tick, ending=True)
