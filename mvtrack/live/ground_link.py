"""Views whose cameras are fixed and known: the ground tracker makes each target one node in all of them."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mvtrack.boxes import NO_ID, Boxes, sizes
from mvtrack.classes import PERSON, UNKNOWN, is_own
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.places import likeliest_heading
from mvtrack.geometry.sightings import DRIVING, TALL
from mvtrack.geometry.solids import Solids, cut_edges
from mvtrack.live.feed import NODES, Feed, Record
from mvtrack.live.health import Health
from mvtrack.live.ledger import Ledger
from mvtrack.track.ground_tracker import HIT, GroundTracker, Measurements

AGREED = 2 * HIT  # the score from which a target is shown although it is not confirmed yet
CHECK_EVERY = 5  # updates


class State(NamedTuple):
    seconds: float
    nodes: list[int]
    motion: np.ndarray  # (T, 4) x, y and the velocity


class GroundLink:
    def __init__(
        self, feeds: Sequence[Feed], cameras: Sequence[Camera], group: int, serial: int, tempo: float
    ) -> None:
        """`serial` is a number that no view and no other link of the run has."""
        self.feeds, self.group, self.base = feeds, group, serial * NODES
        self.tracker = GroundTracker(cameras, tempo)
        self.health = [Health() for _ in feeds]
        self.states: deque[State] = deque()
        self._used, self._updates = [0] * len(feeds), 0  # the last frame of each view

    @property
    def nodes(self) -> list[int]:
        return (self.base + self.tracker.targets.id).tolist()

    @property
    def sure(self) -> list[int]:
        targets = self.tracker.targets
        return (self.base + targets.id[targets.confirmed | (targets.score >= AGREED)]).tolist()

    def update(self, time: float, ledger: Ledger | None) -> None:
        """Without a ledger, it only catches up on frames that have their nodes already."""
        seen = [self._fresh(view, time) for view in range(len(self.feeds))]
        measured = [own and self._measure(view, own[1]) for view, own in enumerate(seen)]
        found, targets = self.tracker.update(time, measured), self.tracker.targets
        motion = targets.mean[:, [0, 1, 3, 4]] * [1, 1, self.tracker.tempo, self.tracker.tempo]
        self.states.append(State(time, self.nodes, motion))
        self._updates += 1
        if self._updates % CHECK_EVERY == 0:
            self._check(time, measured, found)
        if ledger:
            for feed, own, ids in zip(self.feeds, seen, found, strict=True):
                if own:
                    self._place(feed, own[0], np.where(ids == NO_ID, NO_ID, self.base + ids), ledger)
            for gone, kept in self.tracker.merged:
                ledger.join(self.base + kept, self.base + gone)

    def locate(self, time: float) -> dict[int, list[float]]:
        """By node: x, y and the velocity, from the states on either side of a time that never goes back."""
        after = bisect_left(self.states, time, key=lambda state: state.seconds)
        for _ in range(after - 1):
            self.states.popleft()
        found: dict[int, list[float]] = {}
        weights: dict[int, float] = {}
        for state in [self.states[k] for k in range(min(2, len(self.states)))]:
            ahead, moved = time - state.seconds, state.motion.copy()
            moved[:, :2] += ahead * moved[:, 2:]
            for node, own in zip(state.nodes, moved.tolist(), strict=True):
                weight = 1 / (abs(ahead) + 1e-6)
                share = weight / (weight + weights.setdefault(node, weight) * (node in found))
                found[node] = [
                    old + share * (new - old) for old, new in zip(found.get(node, own), own, strict=True)
                ]
        return found

    def _fresh(self, view: int, time: float) -> tuple[Record, Boxes] | None:
        """No frame counts twice."""
        seen = self.feeds[view].boxes_at(time)
        if seen is None or seen[0].number <= self._used[view]:
            return None
        self._used[view] = seen[0].number
        return seen

    def _measure(self, view: int, boxes: Boxes) -> Measurements:
        feed, camera = self.feeds[view], self.tracker.cameras[view]
        cut, (width, height) = cut_edges(boxes.xyxy, feed.size), sizes(boxes.xyxy).T
        tall = feed.people & ((height > TALL * width) | cut[:, 1] | cut[:, 3])
        person = np.where((boxes.label == UNKNOWN) | is_own(boxes.label), tall, boxes.label == PERSON)
        # A tracklet stays what its target is.
        targets = self.tracker.targets
        rows, own = np.nonzero(
            (boxes.id[:, None] == targets.tracklet[:, view]) & (boxes.id[:, None] != NO_ID)
        )
        person[rows] |= targets.person[own] == 1
        solids = Solids(boxes.frame, boxes.xyxy, cut, person.astype(int), np.full(len(boxes), np.nan))
        if not person.all():
            course = targets.mean[own, 3:] @ [1, 1j] * self.tracker.tempo
            solids.heading[rows] = np.where((abs(course) > DRIVING) & ~person[rows], np.angle(course), np.nan)
            parked = np.flatnonzero(np.isnan(solids.heading) & ~person)
            solids.heading[parked] = likeliest_heading(camera, solids[parked])
        return Measurements.of(camera, solids, boxes, feed.strong)

    def _place(self, feed: Feed, record: Record, nodes: np.ndarray, ledger: Ledger) -> None:
        """Gives the frame its nodes. Its tracklets keep them until the next update."""
        before = (
            {tracklet: tracklet for tracklet in record.tracklets.tolist()}
            if feed.nodes is None
            else feed.nodes
        )
        now = {
            t: node for t, node in zip(record.tracklets.tolist(), nodes.tolist(), strict=True) if t != NO_ID
        }
        for tracklet, node in now.items():
            if before.get(tracklet, node) != node:
                ledger.forebears[node].add(before[tracklet])
        feed.nodes, record.nodes = before | now, nodes
        since = self.states[-2].seconds if len(self.states) > 1 else -np.inf
        middle = (since + feed.time_of(record)) / 2
        for other in feed.keyframes[feed.keyframe_after(since + feed.period / 2) :]:
            if other is not record:
                later = feed.nodes_of(other.tracklets)
                other.nodes = (
                    later
                    if feed.time_of(other) > middle
                    else np.where(other.nodes == NO_ID, later, other.nodes)
                )

    def _check(
        self, time: float, measured: Sequence[Measurements | None], found: Sequence[np.ndarray]
    ) -> None:
        """Of each view's targets that another camera must see, how many it does."""
        running = [(view, boxes) for view, boxes in enumerate(measured) if boxes is not None]
        for view, boxes in running:
            middles = np.column_stack([boxes.mean[:, :2], np.full(len(boxes), 0.8)])
            others = [other for other, _ in running if other != view]
            covered = boxes.strong & np.any([self.tracker.cameras[k].shows(middles) for k in others], axis=0)
            shared = {target for other in others for target in found[other].tolist()}
            self.health[view].add(time, [target in shared for target in found[view][covered].tolist()])
