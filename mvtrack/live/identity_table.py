"""Which identity each node has. An identity gets its ID when it is first shown, and keeps it.

A node is a tracklet or, in the views that have a fixed camera, a target of their ground tracker.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.classes import UNKNOWN
from mvtrack.live.feed import Feed, FrameState
from mvtrack.live.steps import Merge
from mvtrack.tables import Observation

INHERITED = 0.1  # the weight of a new node's claim to the identity that its tracklet had before


@dataclass(eq=False, slots=True)
class Identity:
    id: int = 0  # none yet
    merged_into: "Identity | None" = None  # into which it was merged
    label: int = UNKNOWN  # the class that most of its boxes have
    labels: Counter[int] = field(default_factory=Counter)
    first: float = np.inf  # the seconds at which it was first and last shown
    last: float = -np.inf

    @property
    def current(self) -> "Identity":
        return self.merged_into.current if self.merged_into else self

    def vote(self, label: int) -> None:
        if label != UNKNOWN:
            self.labels[label] += 1
            self.label = max(self.label, label, key=self.labels.__getitem__)


class IdentityTable:
    def __init__(self, last_id: int = 0) -> None:
        self.last_id = last_id
        self.by_node: dict[int, Identity] = {}  # by node
        self.predecessors: dict[int, set[int]] = defaultdict(
            set
        )  # by node: the earlier nodes of its tracklets
        self.merges: list[Merge] = []  # not yet told

    def show(self, identity: Identity, seconds: float) -> int:
        if not identity.id:
            identity.id = self.last_id = self.last_id + 1
        identity.first, identity.last = min(identity.first, seconds), max(identity.last, seconds)
        return identity.id

    def identify(self, feed: Feed, frames: Sequence[FrameState], numbers: dict[Identity, int]) -> Observation:
        """The frames as a clip whose ids are the identities' entries in `numbers`, which it adds to."""
        nodes, which = np.unique(np.concatenate([frame.nodes for frame in frames]), return_inverse=True)
        known = map(self.by_node.get, nodes.tolist())
        ids = [numbers.setdefault(own, len(numbers)) if own else NO_ID for own in known]
        view = feed.window(frames)
        return view.with_boxes(view.boxes.without_appearance().with_ids(np.array(ids, int)[which]))

    def assign(
        self, groups: Sequence[Sequence[int]], weights: Mapping[int, float], sure: Collection[int]
    ) -> None:
        """Gives each group of nodes one identity, which goes to the group that has the most weight of it.

        A node without a weight has ended. A group left with none gets a new one if it has a `sure` node.
        """
        claims: dict[tuple[int, Identity], float] = defaultdict(float)
        for group, nodes in enumerate(groups):
            for node in nodes:
                if node in self.by_node:
                    claims[group, self.by_node[node]] += weights.get(node, INHERITED / 100)
                elif node in weights:
                    for predecessor in sorted(self.predecessors.get(node, set()) & self.by_node.keys()):
                        claims[group, self.by_node[predecessor]] += INHERITED
        owners = {identity: group for (group, identity), _ in sorted(claims.items(), key=lambda c: c[1])}
        owned = defaultdict(list)
        for identity, group in owners.items():
            owned[group].append(identity)
        for group, nodes in enumerate(groups):
            if own := owned[group] or [Identity()] * any(node in sure for node in nodes):
                identity = self.merge(*own)
                self.by_node |= dict.fromkeys(nodes, identity)
            else:
                for node in weights.keys() & nodes:
                    self.by_node.pop(node, None)

    def join(self, *nodes: int) -> None:
        """These nodes are one target."""
        if known := [self.by_node[node] for node in nodes if node in self.by_node]:
            identity = self.merge(*known)
            self.by_node |= dict.fromkeys(nodes, identity)

    def merge(self, *identities: Identity) -> Identity:
        """The oldest ID stays."""
        kept, *others = sorted(dict.fromkeys(identities), key=lambda identity: identity.id or np.inf)
        for gone in others:
            gone.merged_into, kept.labels = kept, kept.labels + gone.labels
            kept.label = max(kept.label, gone.label, key=kept.labels.__getitem__)
            kept.first, kept.last = min(kept.first, gone.first), max(kept.last, gone.last)
            self.merges += [Merge(kept.id, gone.id)] * bool(gone.id)
        if others:
            self.by_node.update({node: kept for node, own in self.by_node.items() if own.merged_into})
        return kept

    def keep_only(self, nodes: Collection[int]) -> None:
        self.by_node = {node: identity for node, identity in self.by_node.items() if node in nodes}
        self.predecessors = defaultdict(set, {n: own for n, own in self.predecessors.items() if n in nodes})
