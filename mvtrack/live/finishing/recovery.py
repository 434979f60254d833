"""Boxes that a view misses and a linked one sees, restored as `track` does, on frames within the delay."""

import time
from collections.abc import Sequence

import numpy as np

from mvtrack.boxes import NO_ID, RECOVERED_SCORE
from mvtrack.calibrate.moving.pair_maps import complete_maps
from mvtrack.finish.interpolate import carry_between_keyframes, fill_gaps
from mvtrack.finish.reproject import recover
from mvtrack.geometry.rig import Rig
from mvtrack.live.feed import Feed
from mvtrack.live.finishing.lookahead import Shown, by_frame
from mvtrack.live.identity_table import Identity, IdentityTable
from mvtrack.tables import PairLink
from mvtrack.track_index import keep_surest

PAST = 5.0  # seconds of shown frames, from which it learns how boxes correspond
LEAST = 0.3  # seconds of frames ahead that are worth the work
SHARE = 0.1  # of the time, that it takes at most when hurried


class Recovery:
    def __init__(self, feeds: Sequence[Feed], identities: IdentityTable, hurried: bool) -> None:
        """If `hurried`, it leaves frames out rather than hold up the steps."""
        self.feeds, self.identities, self.hurried, self.until = feeds, identities, hurried, -np.inf
        self._boxes: dict[tuple[str, int], Shown] = {}  # by view and frame

    def of(self, name: str, frame: int) -> Shown:
        return self._boxes.get((name, frame), {})

    def update(self, seconds: float, links: Sequence[PairLink], rig: Rig) -> None:
        if seconds <= self.until or not links:
            return
        ends = {feed: feed.time_of(feed.keyframes[-1]) for feed in self.feeds if feed.keyframes}
        feeds = [feed for feed, end in ends.items() if end >= seconds + LEAST]
        if len(feeds) < 2:
            return
        start, numbers = time.thread_time(), dict[Identity, int]()
        views = [
            self.identities.identify(feed, feed.recent(PAST + ends[feed] - seconds), numbers)
            for feed in feeds
        ]
        spare = [view.boxes[view.boxes.id == NO_ID] for view in views]
        views = [carry_between_keyframes(view.with_boxes(keep_surest(view.boxes))) for view in views]
        ids = {view.name: set(view.boxes.id.tolist()) for view in views}
        links = [link for link in links if ids.get(link.first, set()) & ids.get(link.second, set())]
        rig = complete_maps(views, links, rig)
        self._boxes, identities = {}, list(numbers)
        for view in recover([fill_gaps(view, views) for view in views], links, rig, spare):
            boxes = view.boxes[view.boxes.score == RECOVERED_SCORE]
            boxes = boxes[view.time_of(boxes.frame) > seconds - LEAST]
            self._boxes |= by_frame(view.name, boxes, identities)
        rest = self.hurried * (time.thread_time() - start) / SHARE
        self.until = max(min(ends[feed] for feed in feeds), seconds + rest)
