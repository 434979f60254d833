"""Live tracking for a program that has its own capture loop."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.errors import InputError
from mvtrack.geometry.rig import Rig
from mvtrack.inputs import check_choices, check_names
from mvtrack.io.mot.arrays import checked_boxes
from mvtrack.io.mot.checked_rows import in_canonical_order
from mvtrack.io.view_names import check_view_names
from mvtrack.live.feed import Feed
from mvtrack.live.session import EPSILON, Session, check_live
from mvtrack.live.steps import Step
from mvtrack.settings import Detecting, Linking
from mvtrack.sources import Frame
from mvtrack.tables import Observation

if TYPE_CHECKING:
    from mvtrack.live.live_observer import LiveObserver


class LiveTracker:
    """Takes each step's frames or boxes, and returns the targets.

    With a `delay`, each step is returned that many seconds later, and is the better for it. Calibration
    takes a few seconds now and again: in the `background` no step waits for it, but no run repeats.
    """

    def __init__(
        self,
        views: Sequence[str],
        detecting: Detecting = Detecting(),
        linking: Linking = Linking(),
        delay: float = 0.0,
        background: bool = True,
    ) -> None:
        check_view_names(views)
        check_names(views, linking)
        check_choices(linking)
        check_live(linking, delay)
        self._detecting, self._linking = detecting, linking
        self._session = Session({name: linking.size_of(name) for name in views}, linking, delay, background)
        for feed in self._session.feeds.values():
            feed.stated_strong = detecting.min_score
        self._times, self._latest = deque[float](), -np.inf  # of the steps that have yet to be returned
        self._filmed: dict[str, bool] = {}

    @property
    def rig(self) -> Rig:
        """The fixed cameras that are known by now."""
        return self._session.rig

    def update(self, seconds: float, views: Mapping[str, np.ndarray | Boxes]) -> Step | None:
        """The next step that is due, which is this one if there is no delay.

        Give each view that has a new frame: an RGB image, or its detections as `Boxes` or as rows of
        left, top, right, bottom, and optionally score and class.
        """
        if not (isfinite(seconds) and seconds > self._latest):
            raise InputError(f"a step at {seconds} s is not later than the one before")
        if unknown := views.keys() - self._session.feeds.keys():
            raise InputError(
                f"there is no view '{unknown.pop()}'; there are {', '.join(self._session.feeds)}"
            )
        checked = {name: self._check(self._session.feeds[name], own) for name, own in views.items()}
        frames = {}
        for name, own in checked.items():
            feed = self._session.feeds[name]
            number = feed.frames[-1].number + 1 if feed.frames else 1
            feed.announce(number, time := seconds + self._linking.offsets.get(name, 0.0))
            if isinstance(own, Boxes):
                boxes = replace(own, frame=np.full(len(own), number))[self._detecting.keeps(own.label)]
                frame = number, np.array([time]), np.ones(1, bool)
                self._session.observe(Observation(name, feed.size, *frame, in_canonical_order(boxes), 0.0))
            else:
                frames[name] = [Frame(number, time, own)]
        for piece in self._observer.examine(frames) if frames else ():
            self._session.observe(piece)
        self._times.append(seconds)
        self._latest = seconds
        return self._step() if self._times[0] + self._session.delay <= seconds + EPSILON else None

    def finish(self) -> list[Step]:
        """The steps that the delay still holds back."""
        return [self._step(ending=True) for _ in range(len(self._times))]

    def _step(self, ending: bool = False) -> Step:
        return self._session.step(self._session.number + 1, self._times.popleft(), ending)

    @cached_property
    def _observer(self) -> LiveObserver:
        from mvtrack.live.live_observer import LiveObserver  # loads the video libraries

        return LiveObserver(self._detecting, self._linking)

    def _check(self, feed: Feed, given: np.ndarray | Boxes) -> np.ndarray | Boxes:
        filmed, name = not isinstance(given, Boxes) and np.ndim(given) == 3, feed.name
        if self._filmed.get(name, filmed) != filmed:
            raise InputError(f"{name} has been given as both frames and boxes: keep to one")
        if isinstance(given, Boxes) or not filmed:
            given = checked_boxes({name: given if isinstance(given, Boxes) else _as_boxes(name, given)})[name]
        else:
            size = given.shape[1], given.shape[0]
            if size != (feed.stated_size or size) or given.shape[2] != 3 or given.dtype != np.uint8:
                shape = "{1}, {0}".format(*feed.stated_size or ("width", "height"))
                raise InputError(
                    f"the frame of {name} is {given.dtype} {given.shape}: give uint8 ({shape}, 3)"
                )
            if name not in self._filmed:
                self._observer.plan(feed, given)
            feed.stated_size, given = size, given.copy()  # a capture loop may fill its buffer again
        self._filmed[name] = filmed
        return given


def _as_boxes(name: str, rows: np.ndarray) -> Boxes:
    rows = np.asarray(rows, float) if np.size(rows) else np.zeros((0, 4))
    if rows.ndim != 2 or not 4 <= rows.shape[1] <= 6:
        raise InputError(f"the boxes of {name} have the shape {rows.shape}: give rows of 4 to 6 columns")
    return Boxes.of(1, rows[:, :4], **dict(zip(("score", "label"), rows.T[4:], strict=False)))
