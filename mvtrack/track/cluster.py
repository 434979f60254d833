"""The one clustering: tracklets become identities by greedy merging on summed evidence."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mvtrack.tables import Edges, Observation
from mvtrack.track.numbering import tracklet_count
from mvtrack.track_index import TrackIndex

# A detector's repeats make a target's tracklets overlap a little. Of such frames only the surer box is kept.
OVERLAP = 0.15  # of the frames of the shorter
MAX_OVERLAP = 15  # frames


@dataclass(slots=True)
class Group:
    """Tracklets taken to be one target."""

    members: list[int]
    kind: int = 0
    seen: dict[int, tuple[int, int]] = field(default_factory=dict)  # by view: first frame, and a bit a frame
    evidence: dict[int, float] = field(default_factory=dict)  # by other group

    def excludes(self, other: "Group") -> bool:
        """Whether one is a person and one a vehicle, or a view shows both at once."""
        for view in self.seen.keys() & other.seen.keys():
            _, ours, theirs = _aligned(self.seen[view], other.seen[view])
            if (ours & theirs).bit_count() > min(
                OVERLAP * min(ours.bit_count(), theirs.bit_count()), MAX_OVERLAP
            ):
                return True
        return self.kind * other.kind < 0

    def absorb(self, other: "Group") -> None:
        self.members += other.members
        self.kind = self.kind or other.kind
        for view, frames in other.seen.items():
            first, ours, theirs = _aligned(self.seen.get(view, frames), frames)
            self.seen[view] = first, ours | theirs


def cluster(views: Sequence[Observation], edges: Edges, floor: float = 0.0) -> np.ndarray:
    """The identity of each tracklet, which is the number of one of its members.

    The two groups with the most evidence between them merge, for as long as that is above `floor`.
    """
    groups, identity = _tracklets(views), np.arange(tracklet_count(views))
    edges = edges.between(identity)
    ends = np.append(edges.a, edges.b)
    order = np.argsort(ends, kind="stable")
    others, sums = np.append(edges.b, edges.a)[order].tolist(), np.tile(edges.log_odds, 2)[order].tolist()
    bounds = ends[order].searchsorted(np.arange(len(identity) + 1)).tolist()
    for number, group in groups.items():
        own = slice(bounds[number], bounds[number + 1])
        group.evidence = dict(zip(others[own], sums[own], strict=True))
    likely = edges.log_odds > floor
    queue = list(
        zip(*(column[likely].tolist() for column in (-edges.log_odds, edges.a, edges.b)), strict=True)
    )
    heapq.heapify(queue)
    while queue:
        priority, a, b = heapq.heappop(queue)
        if a not in groups or groups[a].evidence.get(b) != -priority or groups[a].excludes(groups[b]):
            continue
        if len(groups[a].evidence) < len(groups[b].evidence):
            a, b = b, a
        kept, gone = groups[a], groups.pop(b)
        kept.absorb(gone)
        del kept.evidence[b], gone.evidence[a]
        ours = kept.evidence
        for c, log_odds in gone.evidence.items():
            theirs = groups[c].evidence
            del theirs[b]
            total = ours[c] = theirs[a] = ours.get(c, 0) + log_odds
            if total > floor:
                heapq.heappush(queue, (-total, a, c))
    for number, group in groups.items():
        identity[group.members] = number
    return identity


def _tracklets(views: Sequence[Observation]) -> dict[int, Group]:
    groups = {}
    for number, view in enumerate(views):
        index = TrackIndex.of(view.boxes)
        frames, kinds = view.boxes.frame[index.rows], index.kinds(view.boxes)
        for tracklet, start, stop, its_kind in zip(
            index.ids.tolist(), index.start, index.stop, kinds, strict=True
        ):
            first = int(frames[start])
            bits = np.packbits(np.bincount(frames[start:stop] - first), bitorder="little").tobytes()
            groups[tracklet] = Group(
                [tracklet], int(its_kind), {number: (first, int.from_bytes(bits, "little"))}
            )
    return groups


def _aligned(a: tuple[int, int], b: tuple[int, int]) -> tuple[int, int, int]:
    """The earlier first frame of two sets of frames, and both as bits counted from it."""
    first = min(a[0], b[0])
    return first, a[1] << (a[0] - first), b[1] << (b[0] - first)
