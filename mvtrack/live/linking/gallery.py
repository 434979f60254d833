"""Someone who comes back gets their ID again, by the appearance that `track` uses."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvtrack.associate.reentry import cluster_with_appearance
from mvtrack.boxes import NO_ID, Boxes
from mvtrack.live.feed import Feed
from mvtrack.live.identity_table import Identity, IdentityTable
from mvtrack.tables import Edges, Observation, PairLink

SPACING = 0.5  # seconds between the frames that are kept
KEPT = 240  # frames with targets, of each view
EVERY = 1.5  # seconds between comparisons
NEW = 8.0  # seconds for which an identity may still prove to be an earlier one
HANDOVER = 0.5  # seconds for which the two may have been shown together


class Gallery:
    def __init__(self, feeds: Sequence[Feed], identities: IdentityTable) -> None:
        self.identities, self.sampled, self.compared = identities, -np.inf, -np.inf
        self.samples = {feed: deque[tuple[Boxes, list[Identity]]](maxlen=KEPT) for feed in feeds}
        self._taken = dict.fromkeys(feeds, 0)

    def update(self, seconds: float, links: Sequence[PairLink]) -> None:
        if seconds < self.sampled + SPACING:
            return
        self.sampled = seconds
        for feed in self.samples:
            self._sample(feed, seconds)
        if seconds >= self.compared + EVERY:
            self.compared = seconds
            self._compare(seconds, links)

    def _sample(self, feed: Feed, seconds: float) -> None:
        for frame in feed.keyframes[: feed.keyframe_after(seconds)][-1:]:
            if frame.number > self._taken[feed] and frame.boxes.descriptor.size + frame.boxes.embedding.size:
                own = [self.identities.by_node.get(node) for node in frame.nodes.tolist()]
                if len(boxes := frame.boxes[np.array([identity is not None for identity in own], bool)]):
                    self.samples[feed].append((boxes, [identity for identity in own if identity]))
                self._taken[feed] = frame.number

    def _compare(self, seconds: float, links: Sequence[PairLink]) -> None:
        held = (own.current for samples in self.samples.values() for _, some in samples for own in some)
        known = sorted(dict.fromkeys(held), key=lambda identity: identity.first)
        new = [own for own in known if own.id and seconds - own.first < NEW]
        if not (new and min(own.last for own in known) < new[-1].first + HANDOVER):
            return
        number = {identity: k for k, identity in enumerate(known)}
        views = [_as_view(feed, samples, number) for feed, samples in self.samples.items() if samples]
        links = [link for link in links if {link.first, link.second} <= {view.name for view in views}]
        same = cluster_with_appearance(views, Edges.concatenate([]), links)
        for identity in new:
            alike = (known[k].current for k in np.flatnonzero(same == same[number[identity]]))
            gone = [
                own
                for own in alike
                if own.id and own is not identity and own.last < identity.first + HANDOVER
            ]
            if gone and not identity.merged_into:
                self.identities.merge(max(gone, key=lambda own: own.last), identity)


def _as_view(
    feed: Feed, samples: Sequence[tuple[Boxes, list[Identity]]], number: dict[Identity, int]
) -> Observation:
    boxes = Boxes.concatenate([own for own, _ in samples])
    ids = [number.get(identity.current, NO_ID) for _, some in samples for identity in some]
    frames = 1 + np.repeat(np.arange(len(samples)), [len(some) for _, some in samples])
    boxes, times = replace(boxes.with_ids(ids), frame=frames), SPACING * np.arange(len(samples))
    return Observation(feed.name, feed.size, 1, times, np.ones(len(times), bool), boxes, feed.strong)
