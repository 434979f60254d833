"""Splitting, merging and dropping identities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes, iou
from mvtrack.classes import UNKNOWN
from mvtrack.errors import InputError
from mvtrack.finish.ground_paths import trace_paths
from mvtrack.geometry.paths import GroundPaths
from mvtrack.joins import join, paired
from mvtrack.tables import Observation, Result
from mvtrack.track_index import keep_surest
from mvtrack.zones.counting import count_zones

Tracks = TypeVar("Tracks", Boxes, GroundPaths)

SAME_TARGET = 0.5  # the overlap of two boxes in one frame from which they lie on one target


@dataclass(frozen=True)
class Edit:
    """One `mvtrack edit`. Its splits come first, then its merges, then its drops."""

    split: Sequence[Sequence[int]] = ()  # an ID, the first view's frame from which it is another, and that
    merge: Sequence[Sequence[int]] = ()  # IDs, of which the first stays
    drop: Sequence[int] = ()

    @classmethod
    def recorded(cls, record: Mapping[str, Any]) -> list[Self]:
        """Those in a run.json."""
        return [cls(**edit) for edit in record.get("edits", [])]

    def __str__(self) -> str:
        return "; ".join(
            [
                *(f"split {old} at frame {frame}, from where it is {new}" for old, frame, new in self.split),
                *(f"merged {', '.join(map(str, others))} into {first}" for first, *others in self.merge),
                *(f"dropped {identity}" for identity in self.drop),
            ]
        )


def apply_edits(result: Result, edits: Sequence[Edit]) -> Result:
    """The result with its tracks corrected. Only the paths of the identities named are traced again."""
    named = {identity for edit in edits for identity in edit.drop}
    named |= {identity for edit in edits for ids in edit.merge for identity in ids}
    named |= {identity for edit in edits for old, _, new in edit.split for identity in (old, new)}
    views = [
        view.with_boxes(spool.select(view.boxes, lambda boxes: np.isin(boxes.id, list(named))))
        for view in result.views
    ]
    for edit in edits:
        for old, frame, new in edit.split:
            views = _split(views, old, frame, new)
        for first, *others in edit.merge:
            for other in others:
                views = _merge(views, first, other)
        for identity in edit.drop:
            _require(views, identity)
            views = [view.with_boxes(view.boxes[view.boxes.id != identity]) for view in views]

    ground = spool.collect(_put_back(result.ground, list(named), trace_paths(views, result.rig)))
    views = [
        view.with_boxes(spool.collect(_put_back(view.boxes, list(named), edited.boxes)))
        for view, edited in zip(result.views, views, strict=True)
    ]
    counts = count_zones(result.counts.zones, views, ground, result.rig)
    return replace(
        result, views=views, ground=ground, counts=counts, unedited=result.unedited or result.tracks
    )


def _put_back(tracks: Tracks, ids: Sequence[int], edited: Tracks) -> Iterator[Tracks]:
    """The blocks of `tracks`, with the `edited` rows in place of those of `ids`."""
    start, done = 0, 0
    for block in spool.blocks(tracks, tracks.frame):
        done += len(block)
        stop = int(edited.frame.searchsorted(tracks.frame[done])) if done < len(tracks) else len(edited)
        both = spool.stack([block[~np.isin(block.id, ids)], edited[start:stop]])
        yield both[np.argsort(paired(both.frame, both.id), kind="stable")]
        start = stop


def _require(views: Sequence[Observation], identity: int) -> int:
    """The class of an identity that must be there."""
    labels = np.concatenate([view.boxes.label[view.boxes.id == identity] for view in views])
    if not len(labels):
        raise InputError(f"there is no identity {identity}: identities.csv lists them")
    return int(labels[0])


def _split(views: Sequence[Observation], old: int, frame: int, new: int) -> list[Observation]:
    _require(views, old)
    lead = views[0]
    steps = [lead.step_at(view.time_of(view.boxes.frame)) for view in views]
    later = [(view.boxes.id == old) & (own >= frame) for view, own in zip(views, steps, strict=True)]
    seen = np.concatenate([own[view.boxes.id == old] for view, own in zip(views, steps, strict=True)])
    if not seen.min() < frame <= seen.max():
        side = "from" if frame > seen.max() else "before"
        raise InputError(
            f"--split {old}@{frame}: identity {old} has no box {side} frame {frame} of {lead.name}; "
            f"it is seen in frames {seen.min()} to {seen.max()}"
        )
    return [
        view.with_boxes(view.boxes.with_ids(np.where(own, new, view.boxes.id)))
        for view, own in zip(views, later, strict=True)
    ]


def _merge(views: Sequence[Observation], first: int, other: int) -> list[Observation]:
    if first == other:
        raise InputError(f"--merge names {first} twice")
    labels = _require(views, first), _require(views, other)
    label, merged = labels[labels[0] == UNKNOWN], []
    for view in views:
        boxes = view.boxes
        # A box that was only filled in or recovered shows nothing, and gives way to a detected one.
        a, b = (boxes[(boxes.id == identity) & ~boxes.inferred] for identity in (first, other))
        i, j = join(a.frame, b.frame)
        if len(apart := a.frame[i][iou(a.xyxy[i], b.xyxy[j]) < SAME_TARGET]):
            when = f"frame {apart[0]}" if len(apart) == 1 else f"frames {apart[0]} to {apart[-1]}"
            raise InputError(
                f"{first} and {other} are two targets: {view.name} shows both at once, in {when}. "
                "If one of them changes targets, --split it first"
            )
        both = np.isin(boxes.id, [first, other])
        boxes = replace(boxes, id=np.where(both, first, boxes.id), label=np.where(both, label, boxes.label))
        merged.append(view.with_boxes(keep_surest(boxes)))
    return merged
