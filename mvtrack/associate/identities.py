"""From clustered tracklets to finished tracks: numbered from 1, of one class each, with their gaps filled."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvtrack.associate.clutter import without_clutter
from mvtrack.associate.fill import carried, filled
from mvtrack.associate.recover import Placed, recover
from mvtrack.associate.runs import paired, relabelled
from mvtrack.boxes import NO_ID, Boxes
from mvtrack.classes import CLASSES, UNKNOWN
from mvtrack.tables import Observation, PairLink


def finish(
    views: Sequence[Observation], identity: np.ndarray, links: Sequence[PairLink], fill: bool
) -> list[Observation]:
    identity = without_clutter(views, identity)
    views = [relabelled(view.with_boxes(view.boxes.without_appearance()), identity) for view in views]
    spare = {view.name: view.boxes[view.boxes.id == NO_ID] for view in views}
    views = [carried(view.with_boxes(smooth(view, _distinct(view.boxes)))) for view in views]
    if fill:
        views = filled(views)
        pairs = {frozenset((link.first, link.second)) for link in links if link.linked}
        placed = {
            v.name: Placed.of(v) for v in views if len(v.boxes) and any(v.name in pair for pair in pairs)
        }
        for k, view in enumerate(views):
            if view.name in placed and RECOVER:
                sources = [source for name, source in placed.items() if {name, view.name} in pairs]
                added = recover(placed[view.name], sources, spare[view.name])
                views[k] = view.with_boxes(Boxes.concatenate([view.boxes, added]))
    return _named(views)


RECOVER = True
SMOOTH = 0.0


def smooth(view, boxes):
    if not SMOOTH:
        return boxes
    from mvtrack.associate.runs import Runs

    r = Runs.of(boxes)
    x = boxes.xyxy[r.rows]
    t = view.time_of(boxes.frame[r.rows])
    run = r.run
    acc = x.copy()
    W = np.ones(len(x))
    for k in range(1, 8):
        i = np.arange(k, len(x) - k)
        w = (
            (run[i - k] == run[i + k])
            * np.exp(-(((t[i + k] - t[i - k]) / 2 / SMOOTH) ** 2) / 2)
            * (abs(t[i + k] + t[i - k] - 2 * t[i]) < 1e-3)
        )
        acc[i] += w[:, None] * (x[i - k] + x[i + k])
        W[i] += 2 * w
    out = boxes.xyxy.copy()
    out[r.rows] = acc / W[:, None]
    return replace(boxes, xyxy=out)


def _distinct(boxes: Boxes) -> Boxes:
    """The tracked boxes, and of two that one identity has in a frame the one with the higher score."""
    order = np.argsort(-boxes.score, kind="stable")
    rows = np.sort(order[np.unique(paired(boxes.id, boxes.frame)[order], return_index=True)[1]])
    return boxes[rows[boxes.id[rows] != NO_ID]]


def _named(views: Sequence[Observation]) -> list[Observation]:
    """Identities numbered in their order of appearance, each with the class that its boxes vote for."""
    count = max(view.boxes.id.max(initial=NO_ID) for view in views) + 1
    labels = np.array([UNKNOWN, *CLASSES.values()])
    appears, votes = np.full(count, np.inf), np.zeros((count, len(labels)))
    for view in views:
        np.minimum.at(appears, view.boxes.id, view.time_of(view.boxes.frame))
        for column, label in enumerate(labels[1:], 1):
            votes[:, column] += np.bincount(view.boxes.id[view.boxes.label == label], minlength=count)
    number, voted = np.argsort(np.argsort(appears, kind="stable")) + 1, labels[votes.argmax(axis=1)]
    tracks = [replace(view.boxes, id=number[view.boxes.id], label=voted[view.boxes.id]) for view in views]
    return [view.with_boxes(t[np.lexsort((t.id, t.frame))]) for view, t in zip(views, tracks, strict=True)]
