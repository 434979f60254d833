"""One smooth path on the ground for each identity, from its boxes in all views."""

from collections.abc import Sequence

import numpy as np

from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.people import fit_people
from mvtrack.geometry.places import FLOOR, SPREAD, UNIT, Places, locate
from mvtrack.geometry.rig import Rig
from mvtrack.geometry.sightings import sight
from mvtrack.geometry.smoothing import smooth_paths, velocities
from mvtrack.joins import paired, spread, unpaired
from mvtrack.tables import Observation
from mvtrack.track import pace

AGILITY = 0.6  # units a second by which a walker's velocity wanders in one second
BREAK = 3.0  # seconds unseen, over which a path is not smoothed
ECHO = 0.3  # seconds for which a box's error lasts


def trace_paths(views: Sequence[Observation], rig: Rig) -> GroundPaths:
    """`views` hold finished tracks. Those without a camera give no positions."""
    placed = [view for view in views if view.name in rig.cameras and len(view.boxes)]
    groups = {rig.groups[view.name] for view in placed}
    return GroundPaths.concatenate(
        [
            _trace([view for view in placed if rig.groups[view.name] == group], views[0], rig, group)
            for group in sorted(groups)
        ]
    )


def _trace(views: Sequence[Observation], first: Observation, rig: Rig, group: int) -> GroundPaths:
    keys, count, label = _rows(views, first)
    identity, frame = unpaired(keys)
    frame -= 1 << 30
    time = first.time_at(frame)

    # Paths are smoothed at steps, and read off at frames.
    tempo = pace.tempo(views)
    seconds = pace.step_seconds(views, 2 * tempo)
    origin = min(time.min(), *(view.times[0] for view in views))
    steps = np.arange(int((time.max() - origin) / seconds) + 3)
    begins = np.flatnonzero((np.diff(identity, prepend=-1) != 0) | (np.diff(time, prepend=0) * tempo > BREAK))
    ends = np.append(begins[1:], len(time)) - 1
    path, step = spread(
        ((time[begins] - origin) // seconds).astype(int), ((time[ends] - origin) // seconds).astype(int) + 2
    )
    points = paired(identity[begins][path], step)

    seen_keys, places, person = _locate(views, rig, origin + steps * seconds)
    row = np.minimum(points.searchsorted(seen_keys), len(points) - 1)
    used = points[row] == seen_keys
    row, places, person = row[used], places[used], person[used]
    unit = np.ones(path[-1] + 1)
    unit[path[row]] = UNIT[person]
    noise = places.covariance[:, :2, :2] + (FLOOR * UNIT[person, None, None]) ** 2 * np.eye(2)
    information = np.linalg.inv(noise) * min(seconds * tempo / ECHO, 1)
    centre = rig.cameras[views[0].name].centre[0, :2]  # a plan's numbers may be huge
    xy = smooth_paths(
        path, seconds * tempo, row, places.mean[:, :2] - centre, information, AGILITY * np.sqrt(unit[path])
    )
    speed = np.linalg.norm(velocities(path, seconds, xy), axis=1)

    own = np.repeat(np.arange(len(begins)), ends - begins + 1)
    starts = path.searchsorted(own)
    at, each = starts + (time - origin) / seconds - step[starts], np.arange(len(path))
    x, y, speed = (np.interp(at, each, column) for column in (*xy.T, speed))
    found = GroundPaths(
        frame,
        time,
        identity,
        label,
        np.column_stack([x, y]) + centre,
        speed,
        count,
        np.full(len(keys), group),
    )
    return found[np.isin(own, path[row])]


def _rows(views: Sequence[Observation], first: Observation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each identity paired with each step at which a view has it; how many do; and its class."""
    keys, labels = [], []
    for view in views:
        # A slow view's frame stands for all the steps around it.
        half = max(view.seconds_per_frame - first.seconds_per_frame, 0) / 2 * (len(view.times) > 1)
        time = view.time_of(view.boxes.frame)
        start, last = (
            first.step_at(np.clip(time + side, view.times[0], view.times[-1])) for side in (-half, half)
        )
        row, step = spread(start, last + 1)
        own, rows = np.unique(paired(view.boxes.id[row], step + (1 << 30)), return_index=True)
        keys.append(own)
        labels.append(view.boxes.label[row[rows]])
    distinct, rows, count = np.unique(np.concatenate(keys), return_index=True, return_counts=True)
    return distinct, count, np.concatenate(labels)[rows]


def _locate(
    views: Sequence[Observation], rig: Rig, times: np.ndarray
) -> tuple[np.ndarray, Places, np.ndarray]:
    """Each identity paired with the steps at which it was detected, with its places and its kind."""
    keys, found, kinds = [], [], []
    for view in views:
        camera, detected = rig.cameras[view.name], ~view.boxes.inferred
        boxes = view.with_boxes(view.boxes[detected])
        seen = sight(boxes, times, fit_people(view, camera)).orient(camera, times)
        keys.append(paired(seen.id, seen.step))
        found.append(locate(camera, seen.solids))
        kinds.append(seen.solids.person)
    key, person = np.concatenate(keys), np.concatenate(kinds)
    places = Places(np.concatenate([p.mean for p in found]), np.concatenate([p.covariance for p in found]))
    which, variance = np.unique(key >> 32, return_inverse=True)[1], places.covariance[:, 2, 2] + 0.02**2
    weight, count = 1 / variance, np.bincount(which)[which]
    for _ in range(3):
        total = np.bincount(which, weight)[which]
        stature = np.bincount(which, weight * places.mean[:, 2])[which] / total
        weight = 1 / (variance + (places.mean[:, 2] - stature) ** 2 / 2)
    # Errors that last are not averaged away, so from eye level a stature stays near the usual one.
    doubt = count / total / 4
    stature += (1 - stature) * doubt / (doubt + SPREAD[person] ** 2 + (stature - 1) ** 2 / 2)
    return key, places.given(stature, SPREAD[person] / 2), person
