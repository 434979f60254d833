"""A card for each identity: when each view saw it, and what is doubtful about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mvtrack.presence import Stretches
from mvtrack.report.colours import Colour, Colours
from mvtrack.report.page.flags import find_flags
from mvtrack.tables import Observation, Result

MAX_LANES = 25_000  # timelines on the page: an identity has one for each view that sees it
TIMELINE = 200  # units across a timeline; shorter gaps than one are not shown


@dataclass(frozen=True)
class Census:
    """Which identities there are, and which of them the page has room for."""

    ids: np.ndarray  # (N,) increasing
    seen: np.ndarray  # (N, views) seconds
    shown: np.ndarray  # rows of those, from the one seen longest
    whole: Sequence[Stretches]  # for each view, one for each identity in it
    span: tuple[float, float]  # the seconds at which the footage starts and ends

    @classmethod
    def of(cls, views: Sequence[Observation]) -> Self:
        whole = [Stretches.of(view) for view in views]
        ids = np.unique(np.concatenate([own.id for own in whole]))
        seen = np.zeros((len(ids), len(views)))
        for column, (view, own) in enumerate(zip(views, whole, strict=True)):
            seen[ids.searchsorted(own.id), column] = own.boxes * view.interval
        longest = np.argsort(-seen.sum(axis=1), kind="stable")
        shown = longest[(seen > 0).sum(axis=1)[longest].cumsum() <= MAX_LANES]
        span = min(float(v.times[0]) for v in views), max(float(v.times[-1]) + v.interval for v in views)
        return cls(ids, seen, shown, whole, span)

    @property
    def shared(self) -> np.ndarray:
        """(views, views): how many identities each two have in common."""
        return (self.seen.T > 0).astype(int) @ (self.seen > 0)

    @property
    def in_several(self) -> int:
        return int(((self.seen > 0).sum(axis=1) > 1).sum())

    def shown_in(self, column: int) -> np.ndarray:
        """The IDs that a view has and that are shown, from the one seen longest."""
        return self.ids[self.shown[self.seen[self.shown, column] > 0]]


@dataclass(frozen=True)
class Lane:
    """One identity in one view."""

    view: str
    frames: Sequence[int]  # the first and the last
    seconds: Sequence[float]
    present: str  # an SVG path along the timeline
    detected: str  # the same, less filled and recovered boxes
    thumbnails: Sequence[str]


@dataclass(frozen=True)
class Card:
    id: int
    name: str  # of its class
    colour: Colour
    flags: Sequence[str]
    lanes: list[Lane] = field(default_factory=list)

    @property
    def brief(self) -> list:
        """What the scripts search and sort by."""
        start, end = min(lane.seconds[0] for lane in self.lanes), max(lane.seconds[1] for lane in self.lanes)
        colour = "#{:02x}{:02x}{:02x}".format(*self.colour)
        return [self.id, self.name, colour, len(self.flags), len(self.lanes), round(start, 2), round(end, 2)]


def make_cards(
    result: Result, census: Census, thumbnails: Mapping[tuple[str, int], Sequence[str]], colours: Colours
) -> list[Card]:
    """In the order of their IDs."""
    cards: dict[int, Card] = {}
    names, flags = result.class_names, find_flags(result, census.whole)
    for column, view in enumerate(result.views):
        ids = census.shown_in(column)
        present, solid = (_draw_timelines(view, ids, census.span, detected) for detected in (False, True))
        own = census.whole[column][census.whole[column].id.searchsorted(ids)]
        columns = ids, own.label, own.frames, view.time_of(own.frames)
        for identity, label, frames, seconds in zip(*(c.tolist() for c in columns), strict=True):
            if identity not in cards:
                cards[identity] = Card(identity, names[label], colours(identity), flags.get(identity, ()))
            shots = thumbnails.get((view.name, identity), ())
            lane = Lane(view.name, frames, seconds, present[identity], solid.get(identity, ""), shots)
            cards[identity].lanes.append(lane)
    return [cards[identity] for identity in sorted(cards)]


def _draw_timelines(
    view: Observation, ids: np.ndarray, span: tuple[float, float], detected: bool
) -> dict[int, str]:
    """By identity, an SVG path over the times at which the view has it."""
    unit = (span[1] - span[0]) / TIMELINE
    own = Stretches.of(view, unit + view.interval, detected)
    own = own[np.isin(own.id, ids)]
    edges = np.append(view.times, view.times[-1] + view.interval)[own.frames - view.first + [0, 1]]
    paths: dict[int, str] = {}
    for identity, (start, stop) in zip(
        own.id.tolist(), ((edges - span[0]) / unit).round().astype(int).tolist(), strict=True
    ):
        paths[identity] = paths.get(identity, "") + f"M{start} 0h{max(stop - start, 1)}"
    return paths
