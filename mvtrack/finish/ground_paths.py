"""One path on the ground for each identity, from its boxes in all views."""

from collections.abc import Sequence

import numpy as np

from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.rig import Rig
from mvtrack.joins import paired, unpaired
from mvtrack.tables import Observation


def trace_paths(views: Sequence[Observation], rig: Rig) -> GroundPaths:
    """`views` hold finished tracks. Those without a camera give no positions."""
    parts = []
    for view in views:
        if camera := rig.cameras.get(view.name):
            boxes = view.boxes
            feet = np.column_stack([boxes.xyxy[:, ::2].mean(axis=1), boxes.xyxy[:, 3]])
            step, xy = views[0].frame_at(view.time_of(boxes.frame)), camera.to_ground(feet, boxes.frame)
            group = np.full(len(boxes), rig.groups[view.name])
            parts.append(np.column_stack([step, boxes.id, boxes.label, group, xy])[np.isfinite(xy[:, 0])])
    if not parts:
        return GroundPaths.empty()
    rows = np.vstack(parts)
    step, identity, label, group = rows[:, :4].astype(np.int64).T
    keys, first, which, count = np.unique(paired(step, identity), True, True, True)
    xy = np.column_stack([np.bincount(which, axis) / count for axis in rows[:, 4:].T])
    step, identity = unpaired(keys)
    seconds, speed = views[0].time_of(step), np.zeros(len(keys))
    return GroundPaths(step, seconds, identity, label[first], xy, speed, count, group[first])
