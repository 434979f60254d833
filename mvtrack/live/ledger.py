"""Which identity each node has. An identity gets its ID when it is first shown, and keeps it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mvtrack.classes import UNKNOWN
from mvtrack.live.steps import Merge

INHERITED = 0.1  # the weight of a new node's claim to the identity that its tracklet had before


@dataclass(eq=False, slots=True)
class Identity:
    id: int = 0  # none yet
    heir: "Identity | None" = None  # into which it was merged
    label: int = UNKNOWN  # the class that most of its boxes have
    labels: Counter[int] = field(default_factory=Counter)
    first: float = np.inf  # the seconds at which it was first and last shown
    last: float = -np.inf

    @property
    def current(self) -> "Identity":
        return self.heir.current if self.heir else self

    def vote(self, label: int) -> None:
        if label != UNKNOWN:
            self.labels[label] += 1
            self.label = max(self.label, label, key=self.labels.__getitem__)


class Ledger:
    def __init__(self, last_id: int = 0) -> None:
        self.last_id = last_id
        self.identities: dict[int, Identity] = {}  # by node
        self.forebears: dict[int, set[int]] = defaultdict(set)  # by node: the earlier nodes of its tracklets
        self.merges: list[Merge] = []  # not yet told

    def show(self, identity: Identity, seconds: float) -> int:
        if not identity.id:
            identity.id = self.last_id = self.last_id + 1
        identity.first, identity.last = min(identity.first, seconds), max(identity.last, seconds)
        return identity.id

    def assign(
        self, groups: Sequence[Sequence[int]], weights: Mapping[int, float], sure: Collection[int]
    ) -> None:
        """Gives each group of nodes one identity, which goes to the group that has the most weight of it.

        A node without a weight has ended. A group left with none gets a new one if it has a `sure` node.
        """
        claims: dict[tuple[int, Identity], float] = defaultdict(float)
        for group, nodes in enumerate(groups):
            for node in nodes:
                if node in self.identities:
                    claims[group, self.identities[node]] += weights.get(node, INHERITED / 100)
                elif node in weights:
                    for forebear in sorted(self.forebears.get(node, set()) & self.identities.keys()):
                        claims[group, self.identities[forebear]] += INHERITED
        owners = {identity: group for (group, identity), _ in sorted(claims.items(), key=lambda c: c[1])}
        owned = defaultdict(list)
        for identity, group in owners.items():
            owned[group].append(identity)
        for group, nodes in enumerate(groups):
            if own := owned[group] or [Identity()] * any(node in sure for node in nodes):
                identity = self.merge(*own)
                self.identities |= dict.fromkeys(nodes, identity)
            else:
                for node in weights.keys() & nodes:
                    self.identities.pop(node, None)

    def join(self, *nodes: int) -> None:
        """These nodes are one target."""
        if known := [self.identities[node] for node in nodes if node in self.identities]:
            identity = self.merge(*known)
            self.identities |= dict.fromkeys(nodes, identity)

    def merge(self, *identities: Identity) -> Identity:
        """The oldest ID stays."""
        kept, *others = sorted(dict.fromkeys(identities), key=lambda identity: identity.id or np.inf)
        for gone in others:
            gone.heir, kept.labels = kept, kept.labels + gone.labels
            kept.label = max(kept.label, gone.label, key=kept.labels.__getitem__)
            kept.first, kept.last = min(kept.first, gone.first), max(kept.last, gone.last)
            self.merges += [Merge(kept.id, gone.id)] * bool(gone.id)
        if others:
            self.identities.update({node: kept for node, own in self.identities.items() if own.heir})
        return kept

    def keep_only(self, nodes: Collection[int]) -> None:
        self.identities = {node: identity for node, identity in self.identities.items() if node in nodes}
        self.forebears = defaultdict(set, {n: own for n, own in self.forebears.items() if n in nodes})
