"""Views whose cameras are fixed and known: the ground tracker makes each target one node in all of them."""

from collections.abc import Sequence

import numpy as np

from mvtrack.boxes import NO_ID, Boxes, sizes
from mvtrack.classes import PERSON, UNKNOWN, is_own
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.places import likeliest_heading, locate_across
from mvtrack.geometry.sightings import DRIVING, OBLONG
from mvtrack.geometry.solids import Solids, cut_edges
from mvtrack.live.feed import NO_BOXES, NODES, Feed, FrameState
from mvtrack.live.identity_table import IdentityTable
from mvtrack.live.linking.health import Health
from mvtrack.live.linking.snapshots import Snapshots
from mvtrack.track.ground_matches import Measurements
from mvtrack.track.ground_tracker import HIT, GroundTracker

AGREED = 2 * HIT  # the score from which a target is shown although it is not confirmed yet
CHECK_EVERY = 5  # updates


class GroundGroup:
    def __init__(
        self, feeds: Sequence[Feed], cameras: Sequence[Camera], group: int, serial: int, tempo: float
    ) -> None:
        """`serial` is a number that no view and no other link of the run has."""
        self.feeds, self.group, self.base = feeds, group, serial * NODES
        self.tracker = GroundTracker(cameras, tempo)
        self.health = [Health() for _ in feeds]
        self.snapshots, self.seconds = Snapshots[int](), -np.inf  # by node
        self._used, self._updates = [0] * len(feeds), 0  # the last frame of each view

    @property
    def nodes(self) -> list[int]:
        return (self.base + self.tracker.targets.id).tolist()

    @property
    def sure(self) -> list[int]:
        targets = self.tracker.targets
        return (self.base + targets.id[targets.confirmed | (targets.score >= AGREED)]).tolist()

    def update(self, time: float, identities: IdentityTable | None) -> None:
        """Without `identities`, it only catches up on frames that have their nodes already."""
        seen = [self._fresh(view, time) for view in range(len(self.feeds))]
        tables, running = [own[1] if own else NO_BOXES for own in seen], np.array([*map(bool, seen)])
        view = np.arange(len(tables)).repeat([len(boxes) for boxes in tables])
        boxes = self._measure(tables, view)
        found, targets = self.tracker.advance(time, boxes, view, running), self.tracker.targets
        motion = targets.mean[:, [0, 1, 3, 4]] * [1, 1, self.tracker.tempo, self.tracker.tempo]
        self.snapshots.add(time, self.nodes, motion)
        self._updates += 1
        if self._updates % CHECK_EVERY == 0:
            self._check(time, boxes, view, running, found)
        if identities:
            nodes = np.where(found == NO_ID, NO_ID, self.base + found)
            for k, (feed, own) in enumerate(zip(self.feeds, seen, strict=True)):
                if own:
                    self._place(feed, own[0], nodes[view == k], identities)
            for gone, kept in self.tracker.merged:
                identities.join(self.base + kept, self.base + gone)
        self.seconds = time

    def _fresh(self, view: int, time: float) -> tuple[FrameState, Boxes] | None:
        """No frame counts twice."""
        seen = self.feeds[view].boxes_at(time)
        if seen is None or seen[0].number <= self._used[view]:
            return None
        self._used[view] = seen[0].number
        return seen

    def _measure(self, tables: Sequence[Boxes], view: np.ndarray) -> Measurements:
        """All views' boxes at once."""
        frame, tracklet, xyxy, score, label = map(
            np.concatenate, zip(*((t.frame, t.id, t.xyxy, t.score, t.label) for t in tables), strict=True)
        )
        habits = np.array([(*feed.size, feed.people, feed.strong) for feed in self.feeds])[view]
        cut, (width, height) = cut_edges(xyxy, habits[:, :2]), sizes(xyxy).T
        tall = (habits[:, 2] > 0) & ((height > OBLONG * width) | cut[:, 1] | cut[:, 3])
        person = np.where((label == UNKNOWN) | is_own(label), tall, label == PERSON)
        heading, cameras, targets = np.full(len(view), np.nan), self.tracker.cameras, self.tracker.targets
        if not person.all():  # a tracklet stays what its target is, and faces the way that it drives
            rows, own = (
                (tracklet[:, None] == targets.tracklet.T[view]) & (tracklet[:, None] != NO_ID)
            ).nonzero()
            person[rows] |= targets.person[own] == 1
            course = targets.mean[own, 3:] @ [1, 1j] * self.tracker.tempo
            heading[rows] = np.where((abs(course) > DRIVING) & ~person[rows], np.angle(course), np.nan)
        solids, parked = Solids(frame, xyxy, cut, person.astype(int), heading), np.isnan(heading) & ~person
        for k in set(view[parked].tolist()):
            heading[parked & (view == k)] = likeliest_heading(
                cameras.members[k], solids[parked & (view == k)]
            )
        places = locate_across(cameras, view, solids)
        return Measurements.at(places, solids, label, tracklet, score >= habits[:, 3])

    def _place(self, feed: Feed, frame: FrameState, nodes: np.ndarray, identities: IdentityTable) -> None:
        """Gives the frame its nodes. Its tracklets keep them until the next update."""
        tracklets = frame.tracklets.tolist()
        before = dict(zip(tracklets, tracklets, strict=True)) if feed.nodes is None else feed.nodes
        now = {own: node for own, node in zip(tracklets, nodes.tolist(), strict=True) if own != NO_ID}
        for tracklet, node in now.items():
            if before.get(tracklet, node) != node:
                identities.predecessors[node].add(before[tracklet])
        feed.nodes, frame.nodes = before | now, nodes
        middle = (self.seconds + feed.time_of(frame)) / 2
        for other in feed.keyframes[feed.keyframe_after(self.seconds + feed.period / 2) :]:
            if other is not frame:
                stale = (other.nodes == NO_ID) | (feed.time_of(other) > middle)
                other.nodes = np.where(stale, feed.nodes_of(other.tracklets), other.nodes)

    def _check(
        self, time: float, boxes: Measurements, view: np.ndarray, running: np.ndarray, found: np.ndarray
    ) -> None:
        """Of each view's targets that another camera must see, how many it does."""
        middles = np.column_stack([boxes.mean[:, :2], np.full(len(boxes), 0.8)])
        others = running[:, None] & (np.arange(len(running))[:, None] != view)
        covered = boxes.strong & (self.tracker.cameras.shows(middles) & others).any(axis=0)
        shared = (found != NO_ID) & (np.bincount(found + 1)[found + 1] > 1)
        for k in running.nonzero()[0].tolist():
            self.health[k].add(time, shared[covered & (view == k)].tolist())
