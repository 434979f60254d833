"""What `track` does to finished tracks, on the frames that the delay lets a step look ahead to."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.finish.hidden import drop_hidden
from mvtrack.finish.interpolate import JITTER, MAX_GAP, carry_between_keyframes, fill_gaps, smooth_jitter
from mvtrack.live.feed import Feed
from mvtrack.live.identity_table import Identity, IdentityTable
from mvtrack.track_index import keep_surest

REACH = 2 * JITTER  # seconds after a frame that are enough to finish it
PAUSE = 0.1  # seconds between updates, at least
BLOCK = 3.0  # seconds ahead that are finished at a time, at most

Shown = dict[Identity, tuple[np.ndarray, float]]
"""Boxes as left, top, right and bottom, with their scores."""


class Lookahead:
    def __init__(self, feeds: Sequence[Feed], identities: IdentityTable, fill: bool) -> None:
        self.feeds, self.identities, self.fill, self._seconds = feeds, identities, fill, -np.inf
        self._ends: dict[Feed, float] = {}  # the times of the last keyframes that it has used
        self._boxes: dict[tuple[str, int], Shown] = {}  # by view and frame

    def of(self, name: str, frame: int) -> Shown:
        return self._boxes.get((name, frame), {})

    def update(self, seconds: float, tempo: float) -> None:
        if seconds < self._seconds + 0.99 * PAUSE:
            return
        ends = {f: min(f.time_of(f.keyframes[-1]), seconds + BLOCK) for f in self.feeds if f.keyframes}
        used = {feed: self._ends.get(feed, -np.inf) for feed in ends}
        if not any(
            used[f] < seconds + REACH and end > max(used[f], seconds + f.period / 4)
            for f, end in ends.items()
        ):
            return
        numbers, views = dict[Identity, int](), {}
        for feed in ends:
            now = seconds - feed.offset
            if frames := feed.tracked_between(now - MAX_GAP - feed.period, now + BLOCK):
                view = self.identities.identify(feed, frames, numbers)
                views[feed] = carry_between_keyframes(view.with_boxes(keep_surest(view.boxes)))
        self._seconds, self._ends, self._boxes, identities = seconds, ends, {}, list(numbers)
        for feed, view in views.items():
            view = fill_gaps(view, list(views.values()), tempo) if self.fill else view
            view = drop_hidden(view, labelled=True) if feed.labelled else smooth_jitter(view, tempo)
            boxes = view.boxes[view.time_of(view.boxes.frame) > seconds - REACH - feed.period]
            self._boxes |= by_frame(view.name, boxes, identities)


def by_frame(name: str, boxes: Boxes, identities: Sequence[Identity]) -> dict[tuple[str, int], Shown]:
    """The boxes' ids are places in `identities`."""
    found: dict[tuple[str, int], Shown] = defaultdict(dict)
    for frame, own, *box in zip(
        boxes.frame.tolist(), boxes.id.tolist(), boxes.xyxy, boxes.score.tolist(), strict=True
    ):
        found[name, frame][identities[own]] = tuple(box)
    return found
