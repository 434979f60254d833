"""A card for each identity: when each view saw it, and what is doubtful about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mvtrack.report.colours import Colour, Colours
from mvtrack.report.page.doubts import find_doubts
from mvtrack.report.rate import interval
from mvtrack.tables import Observation, Result
from mvtrack.track_index import TrackIndex

MAX_LANES = 25_000  # timelines on the page: an identity has one for each view that sees it
TIMELINE = 200  # units across a timeline; shorter gaps than one are not shown


@dataclass(frozen=True)
class Census:
    """Which identities there are, and which of them the page has room for."""

    ids: np.ndarray  # (N,) increasing
    seen: np.ndarray  # (N, views) seconds
    shown: np.ndarray  # rows of those, from the one seen longest
    indices: Sequence[TrackIndex]  # of each view's boxes
    span: tuple[float, float]  # the seconds at which the footage starts and ends

    @classmethod
    def of(cls, views: Sequence[Observation]) -> Self:
        indices = [TrackIndex.of(view.boxes) for view in views]
        ids = np.unique(np.concatenate([index.ids for index in indices]))
        seen = np.zeros((len(ids), len(views)))
        for column, (view, index) in enumerate(zip(views, indices, strict=True)):
            seen[ids.searchsorted(index.ids), column] = (index.stop - index.start) * interval(view)
        longest = np.argsort(-seen.sum(axis=1), kind="stable")
        shown = longest[(seen > 0).sum(axis=1)[longest].cumsum() <= MAX_LANES]
        span = min(float(v.times[0]) for v in views), max(float(v.times[-1]) + interval(v) for v in views)
        return cls(ids, seen, shown, indices, span)

    @property
    def shared(self) -> np.ndarray:
        """(views, views): how many identities each two have in common."""
        return (self.seen.T > 0).astype(int) @ (self.seen > 0)

    @property
    def in_several(self) -> int:
        return int(((self.seen > 0).sum(axis=1) > 1).sum())

    def rows_in(self, column: int) -> dict[int, np.ndarray]:
        """For each identity shown, the rows of its boxes in a view, in order of time."""
        index = self.indices[column]
        ids = self.ids[self.shown[self.seen[self.shown, column] > 0]]
        runs = index.ids.searchsorted(ids)
        spans = zip(ids.tolist(), index.start[runs].tolist(), index.stop[runs].tolist(), strict=True)
        return {identity: index.rows[start:stop] for identity, start, stop in spans}


@dataclass(frozen=True)
class Lane:
    """One identity in one view."""

    view: str
    frames: tuple[int, int]  # the first and the last
    seconds: tuple[float, float]
    present: str  # an SVG path along the timeline
    detected: str  # the same, less filled and recovered boxes
    thumbnails: Sequence[str]


@dataclass(frozen=True)
class Card:
    id: int
    name: str  # of its class
    colour: Colour
    doubts: Sequence[str]
    lanes: list[Lane] = field(default_factory=list)

    @property
    def brief(self) -> list:
        """What the scripts search and sort by."""
        start, end = min(lane.seconds[0] for lane in self.lanes), max(lane.seconds[1] for lane in self.lanes)
        colour = "#{:02x}{:02x}{:02x}".format(*self.colour)
        return [self.id, self.name, colour, len(self.doubts), len(self.lanes), round(start, 2), round(end, 2)]


def make_cards(
    result: Result, census: Census, thumbnails: Mapping[tuple[str, int], Sequence[str]], colours: Colours
) -> list[Card]:
    """In the order of their IDs."""
    cards: dict[int, Card] = {}
    (start, end), names, doubts = census.span, result.class_names, find_doubts(result, census.indices)
    for column, view in enumerate(result.views):
        boxes, detected = view.boxes, ~view.boxes.inferred
        edges = (np.append(view.times, view.times[-1] + interval(view)) - start) * TIMELINE / (end - start)
        by_id = census.indices[column].rows
        present, solid = _timelines(edges, view, by_id), _timelines(edges, view, by_id[detected[by_id]])
        for identity, rows in census.rows_in(column).items():
            first, last = int(boxes.frame[rows[0]]), int(boxes.frame[rows[-1]])
            seconds = float(view.times[first - view.first]), float(view.times[last - view.first])
            if identity not in cards:
                name = names[boxes.label[rows[0]]]
                cards[identity] = Card(identity, name, colours(identity), doubts.get(identity, ()))
            paths, shots = (
                (present[identity], solid.get(identity, "")),
                thumbnails.get((view.name, identity), ()),
            )
            cards[identity].lanes.append(Lane(view.name, (first, last), seconds, *paths, shots))
    return [cards[identity] for identity in sorted(cards)]


def _timelines(edges: np.ndarray, view: Observation, rows: np.ndarray) -> dict[int, str]:
    """By identity, an SVG path over these rows, which are sorted by id. Frame i runs from `edges[i]` on."""
    ids, indices = view.boxes.id[rows], view.boxes.frame[rows] - view.first
    starts, stops = edges[indices], edges[indices + 1]
    opens = (np.diff(ids, prepend=-1) != 0) | (starts - np.roll(stops, 1) > 1)
    runs = ids[opens], starts[opens].round().astype(int), stops[np.roll(opens, -1)].round().astype(int)
    paths: dict[int, str] = {}
    for identity, start, stop in zip(*(column.tolist() for column in runs), strict=True):
        paths[identity] = paths.get(identity, "") + f"M{start} 0h{max(stop - start, 1)}"
    return paths
