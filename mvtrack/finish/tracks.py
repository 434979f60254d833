"""From clustered tracklets to finished tracks: numbered from 1, of one class each, with their gaps filled."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.classes import UNKNOWN
from mvtrack.finish.clutter import drop_clutter
from mvtrack.finish.hidden import drop_hidden
from mvtrack.finish.interpolate import (
    carry_between_keyframes,
    extend_ends,
    fill_gaps,
    may_be_labels,
    smooth_jitter,
)
from mvtrack.finish.reproject import recover
from mvtrack.geometry.rig import Rig
from mvtrack.tables import Observation, PairLink
from mvtrack.track import pace
from mvtrack.track.numbering import first_times, relabel, tracklet_count
from mvtrack.track_index import keep_surest


def finish(
    views: Sequence[Observation], identity: np.ndarray, links: Sequence[PairLink], rig: Rig, fill: bool
) -> list[Observation]:
    identity = drop_clutter(views, identity)
    views = [relabel(view.with_boxes(view.boxes.without_appearance()), identity) for view in views]
    spare = [view.boxes[view.boxes.id == NO_ID] for view in views]
    views = [view.with_boxes(keep_surest(view.boxes)) for view in views]
    tempo = pace.tempo(views)
    labelled = {view.name for view in views if may_be_labels(view)}
    views = [carry_between_keyframes(view) for view in views]
    views = [fill_gaps(view, views, tempo) for view in views] if fill else views
    # With the gaps closed, a box beside one has neighbours on both sides.
    views = [view if view.name in labelled else smooth_jitter(view, tempo) for view in views]
    if fill:
        views = [drop_hidden(view, view.name in labelled) for view in recover(views, links, rig, spare)]
    return _number_identities([extend_ends(view) for view in views])


def _number_identities(views: Sequence[Observation]) -> list[Observation]:
    """Identities numbered in their order of appearance, each with the class that its boxes vote for."""
    count = tracklet_count(views)
    labels = np.unique(np.concatenate([[UNKNOWN], *(view.boxes.label for view in views)]))
    appears, votes = first_times(views), np.zeros((count, len(labels)))
    for view in views:
        for column, label in enumerate(labels[1:], 1):
            votes[:, column] += np.bincount(view.boxes.id[view.boxes.label == label], minlength=count)
    number, voted = np.argsort(np.argsort(appears, kind="stable")) + 1, labels[votes.argmax(axis=1)]
    tracks = [replace(view.boxes, id=number[view.boxes.id], label=voted[view.boxes.id]) for view in views]
    return [view.with_boxes(t[np.lexsort((t.id, t.frame))]) for view, t in zip(views, tracks, strict=True)]
