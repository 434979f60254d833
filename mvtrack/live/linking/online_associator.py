"""Several times a second: updates the views' links, clusters the recent nodes, and gives them identities."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, count

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mvtrack.boxes import NO_ID
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.rig import Rig
from mvtrack.live.feed import NODES, Feed
from mvtrack.live.identity_table import IdentityTable
from mvtrack.live.linking.calibrator import Calibrated, Calibrator
from mvtrack.live.linking.ground_group import GroundGroup
from mvtrack.live.linking.map_follower import MapFollower
from mvtrack.tables import Edges, PairLink
from mvtrack.track.cluster import cluster
from mvtrack.track.pace import STEP
from mvtrack.track.stitching import FIT, REACH, score_within_view

logger = logging.getLogger(__name__)

RECENT = REACH + FIT  # seconds of nodes that are clustered
REPLAY = 2.0  # seconds on which a new link catches up
PROVEN = 0.2  # seconds that a tracklet lasts before it is a target of its own
HOLD = 1.5  # log-odds that two nodes which have one identity keep it
FLOOR = 0.5  # log-odds from which nodes are joined, since an ID cannot be taken back


class OnlineAssociator:
    def __init__(self, feeds: Sequence[Feed], identities: IdentityTable, calibrator: Calibrator) -> None:
        self.feeds, self.identities, self.calibrator = (
            {feed.name: feed for feed in feeds},
            identities,
            calibrator,
        )
        self.rig, self.tempo, self.seconds = Rig(), 1.0, -np.inf
        self.grounds: list[GroundGroup] = []
        self.maps: dict[tuple[str, str], MapFollower] = {}
        self.moving: Collection[str] = ()  # see `Calibrated`
        self._serials = count(len(feeds))
        self._lay(calibrator.rig, retimed=False)

    @property
    def groups(self) -> list[list[str]]:
        """The views that share IDs."""
        joined = DisjointSet(self.feeds)
        for feeds in [link.feeds for link in self.grounds] + [link.feeds for link in self.maps.values()]:
            for feed in feeds:
                joined.merge(feeds[0].name, feed.name)
        return [[name for name in self.feeds if name in names] for names in joined.subsets()]

    def advance(self, head: float) -> None:
        """`head` is the time up to which frames may have been tracked."""
        while (time := self._next_time(head)) is not None:
            seconds, self.seconds = min(time - self.seconds, 1.0) if self.seconds > -np.inf else 0.0, time
            for ground in self.grounds:
                ground.update(time, self.identities)
            for link in self.maps.values():
                link.update(time)
            health = [own for ground in self.grounds for own in ground.health]
            failing = any(own.is_failing for own in health + [link.health for link in self.maps.values()])
            busy = any((f.keyframes[-1].tracklets != NO_ID).any() for f in self.feeds.values() if f.keyframes)
            if found := self.calibrator.update(seconds * busy, failing):
                self._adopt(found)
            self._identify()

    def _next_time(self, head: float) -> float | None:
        """That of the next examined frame, once each running view has one or has been waited for."""
        pause, due = STEP / self.tempo, []
        for feed in self.feeds.values():
            index = feed.keyframe_after(self.seconds + pause - min(feed.period, pause) / 2)
            if index < len(feed.keyframes):
                due.append(feed.time_of(feed.keyframes[index]))
            elif feed.keyframes and not feed.is_outage(head - feed.time_of(feed.keyframes[-1])):
                due.append(np.inf)
        time = min(due, default=np.inf)
        return time if time <= head and (max(due) < np.inf or head - time > pause) else None

    def _adopt(self, found: Calibrated) -> None:
        for name, note in found.rig.notes.items():
            if note != self.rig.notes.get(name):
                logger.warning(f"{name}: {note}")
        kept = {
            pair: link
            for pair, link in self.maps.items()
            if not link.health.is_failing and found.groups.get(pair[0]) != found.groups.get(pair[1])
        }
        retimed = self._retime(found, {name for pair in kept for name in pair})
        self.tempo, self.moving = found.tempo, found.moving
        self._lay(found.rig, retimed)
        self.maps = kept
        for (first, second), pairing in found.maps.items():
            feeds, times = (self.feeds[first], self.feeds[second]), pairing.pair.times
            step = int(times.searchsorted(times[-1] - REPLAY))
            link = MapFollower(feeds, pairing, step, times[step] - found.delays[first] + feeds[0].offset)
            for time in np.arange(self.seconds, link.seconds, -STEP / self.tempo)[::-1].tolist():
                link.update(time)
            self.maps[first, second] = link

    def _retime(self, found: Calibrated, held: set[str]) -> bool:
        """A view that is ahead waits for the others, so that no step depends on a later frame."""
        changed = False
        for name, delay in found.delays.items():
            group, feed = [n for n in found.delays if found.groups[n] == found.groups[name]], self.feeds[name]
            delay -= min(found.delays[other] for other in group)
            if not held & set(group) and abs(delay - feed.offset) > feed.period / 2:
                feed.offset, changed = delay, True
        return changed

    def _lay(self, rig: Rig, retimed: bool) -> None:
        """A ground tracker for each group of fixed cameras. One whose cameras are as they were goes on."""
        before, self.grounds, self.rig = self.grounds, [], rig
        for group in sorted(set(rig.groups.values())):
            names = [name for name in self.feeds if name in rig.views_of(group)]
            feeds, cameras = [self.feeds[name] for name in names], [rig.cameras[name] for name in names]
            same = (link for link in before if link.feeds == feeds and not retimed)
            if link := next(
                (own for own in same if all(map(_are_alike, own.tracker.cameras.members, cameras))), None
            ):
                link.group, link.tracker.tempo = group, self.tempo
            elif names:
                link = GroundGroup(feeds, cameras, group, next(self._serials), self.tempo)
                if self.seconds > -np.inf:
                    for time in (self.seconds - np.arange(0, REPLAY, STEP / self.tempo))[::-1].tolist():
                        link.update(time, self.identities if time == self.seconds else None)
            self.grounds += [link] if link else []
        for feed in set(self.feeds.values()) - {feed for link in self.grounds for feed in link.feeds}:
            for tracklet, node in (feed.nodes or {}).items():
                self.identities.by_node.pop(tracklet, None)
                self.identities.predecessors[tracklet].add(node)
            feed.nodes = None

    def _identify(self) -> None:
        weights = dict.fromkeys((node for link in self.grounds for node in link.sure), 1.0)
        placed = {feed for link in self.grounds for feed in link.feeds}
        loose = [feed for feed in self.feeds.values() if feed not in placed and feed.keyframes]
        if not loose and not self.maps:
            if weights.keys() - self.identities.by_node.keys():
                weights |= {
                    n: 1.0 for link in self.grounds for n in link.nodes if n in self.identities.by_node
                }
                self.identities.assign([[node] for node in weights], weights, weights)
            return
        sure = set(weights)
        for feed in loose:
            frames = [frame for frame in feed.recent(RECENT) if frame.examined]
            first = {node: r.seconds for r in reversed(frames) for node in r.nodes.tolist()}
            last = {node: r.seconds for r in frames for node in r.nodes.tolist()}
            for node in last.keys() - {NO_ID}:
                if self.seconds - last[node] - feed.offset < STEP or last[node] == frames[-1].seconds:
                    weights[node] = 1 + last[node] - first[node]
                    opening = first[node] == feed.frames[0].seconds
                    sure |= {node} if opening or last[node] - first[node] >= PROVEN else set()
        self.identities.assign(self._cluster(weights), weights, sure)

    def _cluster(self, weights: Mapping[int, float]) -> list[list[int]]:
        """The recent nodes, in groups that are one target each."""
        recent = {feed: frames for feed in self.feeds.values() if (frames := feed.recent(RECENT))}
        columns = [np.concatenate([frame.nodes for frame in frames]) for frames in recent.values()]
        nodes = np.setdiff1d(np.concatenate(columns), [NO_ID])
        views, edges = [], []
        for (feed, frames), column in zip(recent.items(), columns, strict=True):
            view = feed.window(frames)
            ids = np.where(column == NO_ID, NO_ID, nodes.searchsorted(column))
            views.append(view.with_boxes(view.boxes.with_ids(ids)))
            if feed.nodes is None and (ids != NO_ID).any():
                edges.append(score_within_view(views[-1], view.boxes.id))
        place = {node: k for k, node in enumerate(nodes.tolist())}
        rows = [
            (place[a], place[b], odds) for a, b, odds in self._evidence(place) if a in place and b in place
        ]
        edges += [Edges(*map(np.array, zip(*rows, strict=True)))] if rows else []
        groups = defaultdict(list)
        for node, group in zip(place, cluster(views, Edges.concatenate(edges), FLOOR).tolist(), strict=True):
            groups[group].append(node)
        return [*groups.values(), *([node] for node in weights if node not in place)]

    def _evidence(self, nodes: Mapping[int, int]) -> list[tuple[int, int, float]]:
        """What the maps say of pairs of nodes, and what has been told already."""
        found: list[tuple[int, int, float]] = []
        for link in self.maps.values():
            pairs = np.array(list(link.votes), int).reshape(-1, 2)
            a, b = (feed.nodes_of(own).tolist() for feed, own in zip(link.feeds, pairs.T, strict=True))
            found += zip(a, b, link.votes.values(), strict=True)
        groups, kin = self.groups, defaultdict(list)
        group = {self.feeds[name].index: k for k, names in enumerate(groups) for name in names}
        group |= {link.base // NODES: group[link.feeds[0].index] for link in self.grounds}
        for node in nodes:
            if node in self.identities.by_node and node // NODES in group:
                kin[self.identities.by_node[node], group[node // NODES]].append(node)
        return found + [(a, b, HOLD) for own in kin.values() for a, b in combinations(own, 2)]


def link_all(groups: Sequence[Sequence[str]]) -> list[PairLink]:
    """Groups of views, as the steps of `track` take them."""
    return [PairLink(*pair, True, 1.0, "") for names in groups for pair in combinations(names, 2)]


def _are_alike(a: Camera, b: Camera) -> bool:
    return np.allclose(a.centre, b.centre) and np.allclose(a.rotation, b.rotation) and np.allclose(a.K, b.K)
