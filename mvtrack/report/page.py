"""`report.html`: one offline page about a result. Its size is bounded, whatever the size of the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2
import numpy as np

from mvtrack import __version__
from mvtrack.classes import CLASS_NAMES
from mvtrack.report.style import clock, colour, counted, inferred, interval
from mvtrack.tables import Observation, Result, linked_groups

MAX_LANES = 2000  # timelines on the page: an identity has one for each view that sees it
MAX_THUMBNAILS = 3  # in a lane; fewer when there are many lanes
TIMELINE = 200  # units across a timeline; shorter gaps than one are not shown


@dataclass(frozen=True)
class Lane:
    """One identity in one view."""

    view: str
    first: int  # frame
    last: int
    present: str  # an SVG path along the timeline
    detected: str  # the same, less filled and recovered boxes
    thumbnails: Sequence[str]


@dataclass(frozen=True)
class Card:
    """One identity."""

    id: int
    name: str  # of its class
    lanes: list[Lane]


def write_page(result: Result, path: Path) -> None:
    views = result.views
    identities = np.unique(np.concatenate([view.boxes.id for view in views]))
    # (identities, views): the seconds for which each was seen in each
    seen = np.column_stack(
        [
            np.bincount(identities.searchsorted(v.boxes.id), minlength=len(identities)) * interval(v)
            for v in views
        ]
    )
    present = (seen > 0).astype(int)
    longest = np.argsort(-seen.sum(1), kind="stable")
    shown = longest[present.sum(1)[longest].cumsum() <= MAX_LANES]
    each = min(MAX_THUMBNAILS, MAX_LANES // max(present[shown].sum(), 1))
    start, end = min(view.times[0] for view in views), max(view.times[-1] + interval(view) for view in views)

    cards: dict[int, Card] = {}
    previews = []
    for view, there in zip(views, present.T, strict=True):
        rows = rows_of(view, identities[shown[there[shown] > 0]])
        preview, thumbnails = pictures_of(view, rows, each)
        previews.append(preview)
        edges = (np.r_[view.times, view.times[-1] + interval(view)] - start) * TIMELINE / (end - start)
        detected = ~inferred(view.boxes)
        for identity, own in rows.items():
            frames = view.boxes.frame[own]
            paths = [timeline(edges, part - view.first) for part in (frames, frames[detected[own]])]
            lane = Lane(view.name, frames[0], frames[-1], paths[0], paths[1], thumbnails.get(identity, ()))
            card = Card(identity, CLASS_NAMES[view.boxes.label[own[0]]], [])
            cards.setdefault(identity, card).lanes.append(lane)

    page = template().render(
        result=result,
        start=start,
        duration=end - start,
        identities=len(identities),
        in_several=(present.sum(1) > 1).sum(),
        shared=present.T @ present,
        group=linked_groups(views, result.links),
        previews=previews,
        cards=[cards[identity] for identity in sorted(cards)],
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def rows_of(view: Observation, identities: np.ndarray) -> dict[int, np.ndarray]:
    """The rows of each identity's boxes, in order of time."""
    order = np.argsort(view.boxes.id, kind="stable")
    starts, stops = view.boxes.id[order].searchsorted([identities, identities + 1])
    return {i: order[a:b] for i, a, b in zip(identities.tolist(), starts, stops, strict=True)}


def pictures_of(
    view: Observation, rows: dict[int, np.ndarray], each: int
) -> tuple[str, dict[int, list[str]]]:
    if view.source is None:
        return "", {}
    from mvtrack.report.thumbnails import pictures  # a run on boxes alone does not load the video libraries

    return pictures(view, view.source, rows, each)


def timeline(edges: np.ndarray, indices: np.ndarray) -> str:
    """An SVG path over the frames with these increasing indices. Frame i runs from `edges[i]` to the next."""
    if not len(indices):
        return ""
    starts, stops = edges[indices], edges[indices + 1]
    gaps = np.flatnonzero(starts[1:] - stops[:-1] > 1)
    runs = zip(starts[np.r_[0, gaps + 1]].tolist(), stops[np.r_[gaps, -1]].tolist(), strict=True)
    return "".join(f"M{start:.0f} 0h{max(round(stop) - round(start), 1)}" for start, stop in runs)


@cache
def template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mvtrack.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(clock=clock, colour=colour, interval=interval, inferred=inferred)
    environment.globals.update(version=__version__, timeline=TIMELINE, count=counted)
    return environment.get_template("page.html")
