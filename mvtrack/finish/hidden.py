"""Inferred boxes that would do harm, because others hide their target."""

import numpy as np

from mvtrack.boxes import NO_ID, areas, intersections, iou
from mvtrack.finish.overlap import worst_overlap
from mvtrack.tables import Observation
from mvtrack.track_index import TrackIndex

DOUBLE = 0.5  # the IoU with a detected box from which a box shows that one's target
THRONG = 0.65  # the same, summed over all that it overlaps
BEHIND = 0.65  # the share of a box that lies behind others, from which its target is hidden
BLINK = 0.15  # seconds for which a label may be missing by mistake


def drop_hidden(view: Observation, labelled: bool) -> Observation:
    """The view without the inferred boxes that would show another target.

    Labels leave a hidden target out on purpose, so a `labelled` view gets no box for one.
    """
    boxes, detected = view.boxes, ~view.boxes.inferred
    if detected.all():
        return view
    harmful = worst_overlap(boxes, detected, iou) >= DOUBLE
    harmful |= worst_overlap(boxes, detected, iou, np.add) >= THRONG
    if labelled:
        inferred = TrackIndex.of(boxes.with_ids(np.where(detected, NO_ID, boxes.id)))
        stretch = inferred.number_stretches(boxes.frame) - NO_ID
        lasting = np.bincount(stretch)[stretch] * view.seconds_per_frame > BLINK
        harmful = lasting & (harmful | (worst_overlap(boxes, detected, _share_behind, np.add) > BEHIND))
    return view.with_boxes(boxes[~harmful])


def _share_behind(box: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of two targets on one ground, the nearer stands lower in the image."""
    return (other[:, 3] > box[:, 3]) * intersections(box, other) / areas(box)
