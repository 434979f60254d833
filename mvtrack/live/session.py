"""The loop of a live run, without its sources: frames and boxes go in, and steps come out."""

import logging
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.classes import CLASS_NAMES, names_by_label
from mvtrack.errors import InputError, require_within
from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.rig import Rig
from mvtrack.io.survey import read_survey, warn_of_new_views
from mvtrack.io.zones import read_zones
from mvtrack.limits import MAX_DELAY
from mvtrack.live.feed import Feed, FrameState
from mvtrack.live.finishing.last_boxes import Carrier
from mvtrack.live.finishing.lookahead import Lookahead, Shown
from mvtrack.live.finishing.recovery import PAST, Recovery
from mvtrack.live.identity_table import Identity, IdentityTable
from mvtrack.live.linking.calibrator import WINDOW, Calibrator
from mvtrack.live.linking.gallery import Gallery
from mvtrack.live.linking.online_associator import RECENT, OnlineAssociator, link_all
from mvtrack.live.linking.pose_fit import FITTED
from mvtrack.live.linking.positions import Positions
from mvtrack.live.steps import Event, Link, Step, Target, to_paths
from mvtrack.settings import Linking
from mvtrack.sources import Size
from mvtrack.tables import Observation
from mvtrack.track.deepsort import DeepSort
from mvtrack.track.motion import MotionTracker
from mvtrack.track.online import OnlineTracker
from mvtrack.zones.counting import ZoneCounter
from mvtrack.zones.shapes import allowed

logger = logging.getLogger(__name__)

ONLINE_TRACKERS: dict[str, Callable[[], OnlineTracker]] = {"motion": MotionTracker, "crossmot": DeepSort}
TIDY = 5.0  # seconds between clearing out what is past
EPSILON = 1e-6  # seconds


def check_live(linking: Linking, delay: float) -> None:
    require_within("--delay", delay, 0, MAX_DELAY)
    if linking.tracker not in ONLINE_TRACKERS:
        raise InputError(f"--tracker {linking.tracker}: a live run takes {' or '.join(ONLINE_TRACKERS)}")
    if linking.associator != Linking.associator:
        raise InputError(f"--associator {linking.associator} needs a whole clip: use `mvtrack track`")


class Session:
    """Frames and their boxes go to its `feeds`."""

    def __init__(
        self,
        sizes: Mapping[str, Size | None],
        linking: Linking,
        delay: float,
        background: bool = False,
        last_id: int = 0,
    ) -> None:
        """See `BackgroundJob` for `background`. IDs start after `last_id`."""
        survey, self.zones = read_survey(linking, sizes), read_zones(linking.zones, list(sizes))
        warn_of_new_views(survey.rig, sizes)
        feeds = [Feed(name, index, ONLINE_TRACKERS[linking.tracker]()) for index, name in enumerate(sizes)]
        for feed in feeds:
            camera = survey.rig.cameras.get(feed.name)
            feed.stated_size = camera.size if camera else sizes[feed.name]
        self.feeds, self.delay, self.class_names = {f.name: f for f in feeds}, delay, dict(CLASS_NAMES)
        self.identities, self.counter = IdentityTable(last_id), ZoneCounter(self.zones)
        calibrator = Calibrator(feeds, survey, linking.max_offset, background)
        self.associator = OnlineAssociator(feeds, self.identities, calibrator)
        self.gallery = Gallery(feeds, self.identities)
        self.positions = Positions(self.associator, survey.points, background)
        self.carriers = {feed.name: Carrier(feed, self.identities) for feed in feeds}
        self.lookahead = Lookahead(feeds, self.identities, linking.fill)
        self.recovery, self._fill = Recovery(feeds, self.identities, background), linking.fill
        self.seconds, self.number = -np.inf, 0  # of the last step
        self._shown: dict[str, tuple[FrameState, Shown]] = {}  # each view's last frame
        self._running: list[str] = []  # the views that had a frame at the last step
        self._rig, self.groups, self._tidied = self.rig, self.associator.groups, -np.inf

    @property
    def rig(self) -> Rig:
        return self.associator.rig

    @property
    def is_waiting(self) -> bool:
        """Whether any frame has yet to be shown."""
        return any(self._unshown(feed, np.inf) for feed in self.feeds.values())

    def observe(self, piece: Observation, together: bool = False) -> None:
        """See `Feed.observe`."""
        self.feeds[piece.name].observe(piece, together)
        self.name_classes(piece.classes)

    def name_classes(self, names: Sequence[str]) -> None:
        self.class_names |= names_by_label(names)

    def step(self, number: int, seconds: float, ending: bool = False) -> Step:
        """From the boxes that it has by now, up to `delay` later. If `ending`, the last ends all visits."""
        self.number, self.seconds, head = number, seconds, seconds + self.delay + EPSILON
        for feed in self.feeds.values():
            feed.track(head, self._allowed)
        self.associator.advance(head)
        self.gallery.update(seconds, links := link_all(self.groups))
        self.lookahead.update(seconds, self.associator.tempo)
        self.recovery.update(seconds, links if self._fill else (), self.rig)

        reach = seconds + min(next(iter(self.feeds.values())).period / 2, self.delay) + EPSILON
        confirmed = {own for name in self._running for own in self.carriers[name].seen if self._fill}
        new = {
            name: [self._show(name, own, confirmed) for own in self._unshown(feed, reach)]
            for name, feed in self.feeds.items()
        }
        tracks = {name: self._as_boxes(name, own) for name, own in new.items()}
        self._shown |= {name: own[-1] for name, own in new.items() if own}
        self._running = [name for name, own in new.items() if own or self._still_stands(name)]
        nearest = {
            name: min(
                new[name] or [self._shown[name]], key=lambda own: abs(self._time(name, own[0]) - seconds)
            )
            for name in self._running
        }
        targets = self._targets({name: shown for name, (_, shown) in nearest.items()})
        numbers = {name: frame.number for name, (frame, _) in nearest.items()}
        events = self._events(targets, tracks)
        if ending and not self.is_waiting:
            events += self.counter.update(np.inf, GroundPaths.empty(), self.rig, {})
        if seconds >= self._tidied + TIDY:
            self._tidy()
        return Step(self.number, seconds, numbers, targets, events, tracks, self.class_names)

    def _unshown(self, feed: Feed, until: float) -> list[FrameState]:
        return feed.frames_after(self._shown[feed.name][0].number if feed.name in self._shown else 0, until)

    def _show(self, name: str, frame: FrameState, confirmed: set[Identity]) -> tuple[FrameState, Shown]:
        self.carriers[name].read_to(frame, self.associator.seconds)
        finished = self.recovery.of(name, frame.number) | self.lookahead.of(name, frame.number)
        return frame, self.carriers[name].show(frame, finished, confirmed)

    def _time(self, name: str, frame: FrameState) -> float:
        return self.feeds[name].time_of(frame)

    def _still_stands(self, name: str) -> bool:
        """Whether the last frame of a slower view serves for this step too."""
        age = self.seconds - self._time(name, self._shown[name][0]) if name in self._shown else np.inf
        return abs(age) < 0.99 * self.feeds[name].period

    def _allowed(self, feed: Feed, boxes: Boxes) -> Boxes:
        return boxes[allowed(self.zones, feed.name, feed.size, boxes, self.rig)] if self.zones else boxes

    def _as_boxes(self, name: str, frames: Sequence[tuple[FrameState, Shown]]) -> Boxes:
        rows = sorted(
            (frame.number, self.identities.show(own, self.seconds), own.label, score, xyxy.tolist())
            for frame, shown in frames
            for own, (xyxy, score) in shown.items()
        )
        number, ids, label, score, xyxy = zip(*rows, strict=True) if rows else [()] * 5
        blank = np.zeros((len(rows), 0), np.float16)
        columns = np.array(number, int), np.array(ids, int), np.array(xyxy).reshape(-1, 4), np.array(score)
        return Boxes(*columns, np.array(label, int), blank, blank)

    def _targets(self, shown: Mapping[str, Shown]) -> list[Target]:
        boxes: dict[Identity, dict[str, tuple[float, float, float, float]]] = {}
        for name, own in shown.items():
            xyxy = np.array([box for box, _ in own.values()]).reshape(-1, 4)
            xyxy[:, 2:] -= xyxy[:, :2]
            for identity, box in zip(own, xyxy.round(2).tolist(), strict=True):
                boxes.setdefault(identity.current, {})[name] = tuple(box)
        places = self.positions.update(self.seconds, self.groups)
        return sorted(Target(own.id, own.label, some, *places.get(own, ())) for own, some in boxes.items())

    def _events(self, targets: Sequence[Target], tracks: Mapping[str, Boxes]) -> list[Event]:
        events: list[Event] = []
        if self.rig is not self._rig:
            before, self._rig, self.groups = self.groups, self.rig, self.associator.groups
            if self.groups != before:
                events.append(Link(self.groups))
                linked = "; ".join(" + ".join(names) for names in self.groups if len(names) > 1)
                logger.info(
                    f"{self.seconds:.1f} s: " + (f"linked {linked}" if linked else "no views are linked")
                )
        for merge in self.identities.merges:
            self.counter.merge(merge.kept, merge.gone)
            events.append(merge)
        self.identities.merges.clear()
        if self.counter.watches:
            in_views = {name: (boxes, self.seconds) for name, boxes in tracks.items()}
            events += self.counter.update(
                self.seconds, to_paths(self.number, self.seconds, targets), self.positions.zoned, in_views
            )
        return events

    def _tidy(self) -> None:
        self._tidied, nodes = self.seconds, {node for link in self.associator.grounds for node in link.nodes}
        for feed in self.feeds.values():
            feed.forget(self.seconds - WINDOW)
            nodes.update(
                *(
                    frame.nodes.tolist()
                    for frame in feed.recent(max(RECENT, PAST, FITTED) + self.delay + feed.offset)
                )
            )
        self.identities.keep_only(nodes)
