"""The ground tracker, looped over a clip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.sightings import Sightings, sight
from mvtrack.tables import Observation
from mvtrack.track.ground_matches import Measurements
from mvtrack.track.ground_tracker import GroundTracker

CHUNK = 1000  # steps whose boxes are located at once


@dataclass(frozen=True)
class GroundTracks:
    """What the tracker made of one view. A sighting's `id` is its tracklet, or a new one if it has none."""

    sightings: Sightings
    target: np.ndarray  # or NO_ID
    confirmed: np.ndarray  # whether its target ever was
    xy: np.ndarray  # (N, 2) of its box alone


def track_ground(
    views: Sequence[Observation],
    cameras: Sequence[Camera],
    people: Sequence[bool],
    times: np.ndarray,
    tempo: float,
) -> list[GroundTracks]:
    """`people` says of each view whether its tall boxes are people."""
    own = zip(views, cameras, people, strict=True)
    sightings = [_sight_all(view, times, tall).orient(camera, times) for view, camera, tall in own]
    view = np.arange(len(views)).repeat([len(seen) for seen in sightings])
    step, running = (
        np.concatenate([seen.step for seen in sightings]),
        np.array([v.runs_at(times) for v in views]),
    )
    target, xy = np.full(len(step), NO_ID), np.zeros((len(step), 2))
    # A plan's numbers may be huge, and the filter's sums would lose their digits.
    origin = cameras[0].centre[0, :2]
    tracker = GroundTracker([camera.move(1, -complex(*origin)) for camera in cameras], tempo)
    merged, confirmed = [], set()
    for chunk in np.unique(step // CHUNK):
        parts = zip(
            views,
            tracker.cameras.members,
            (seen[seen.step // CHUNK == chunk] for seen in sightings),
            strict=True,
        )
        rows = np.flatnonzero(step // CHUNK == chunk)
        order = np.argsort(step[rows], kind="stable")
        boxes, rows = Measurements.concatenate([_measure(*part) for part in parts])[order], rows[order]
        xy[rows] = boxes.mean[:, :2] + origin
        steps, starts = np.unique(step[rows], return_index=True)
        for now, at in zip(steps, map(slice, starts, [*starts[1:], None]), strict=True):
            target[rows[at]] = tracker.advance(times[now], boxes[at], view[rows[at]], running[:, now])
            merged += tracker.merged
            confirmed.update(tracker.targets.id[tracker.targets.confirmed].tolist())
    final = np.append(np.arange(tracker.count), NO_ID)
    for gone, kept in reversed(merged):
        final[gone] = final[kept]
    target = final[target]
    sure = np.isin(target, list(confirmed))
    return [
        GroundTracks(seen, target[view == k], sure[view == k], xy[view == k])
        for k, seen in enumerate(sightings)
    ]


def _sight_all(view: Observation, times: np.ndarray, people: bool) -> Sightings:
    """The tracklets, and the weak boxes that joined none, each of which is there for one step."""
    ids = view.boxes.id
    ids = np.where(ids == NO_ID, ids.max(initial=0) + 1 + np.arange(len(ids)), ids)
    return sight(
        view.with_boxes(replace(view.boxes, id=ids)), times, people, 1.1 * np.diff(times).min(initial=1)
    )


def _measure(view: Observation, camera: Camera, seen: Sightings) -> Measurements:
    return Measurements.of(camera, seen.solids, view.boxes.without_appearance()[seen.row], view.strong)
