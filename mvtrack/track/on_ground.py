"""The ground tracker, looped over a clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.sightings import Sightings, sight
from mvtrack.tables import Observation
from mvtrack.track.ground_tracker import GroundTracker, Measurements


@dataclass(frozen=True)
class GroundTracks:
    """What the tracker made of one view. A sighting's `id` is its tracklet, or a new one for a box in none."""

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
    sightings, measured, bounds, orders, running = [], [], [], [], []
    for view, camera, upright in zip(views, cameras, people, strict=True):
        seen = _with_strays(view, times, upright).orient(camera, times)
        order = np.argsort(seen.step, kind="stable")
        sightings.append(seen)
        orders.append(order)
        measured.append(
            Measurements.of(
                camera, seen.solids[order], view.boxes.without_appearance()[seen.row[order]], view.strong
            )
        )
        bounds.append(seen.step[order].searchsorted(np.arange(len(times) + 1)).tolist())
        running.append(view.runs_at(times))
    tracker, targets = GroundTracker(cameras, tempo), [np.full(len(seen), NO_ID) for seen in sightings]
    merged, confirmed = [], set()
    for step in np.unique(np.concatenate([seen.step for seen in sightings])).tolist():
        rows = [slice(own[step], own[step + 1]) for own in bounds]
        boxes = [own[r] if on[step] else None for own, r, on in zip(measured, rows, running, strict=True)]
        for own, order, r, ids in zip(targets, orders, rows, tracker.update(times[step], boxes), strict=True):
            own[order[r][: len(ids)]] = ids
        merged += tracker.merged
        confirmed.update(tracker.targets.id[tracker.targets.confirmed].tolist())
    final = np.append(np.arange(tracker.count), NO_ID)
    for gone, kept in reversed(merged):
        final[gone] = final[kept]
    return [
        GroundTracks(
            seen, final[own], np.isin(final[own], list(confirmed)), boxes.mean[np.argsort(order), :2]
        )
        for seen, own, boxes, order in zip(sightings, targets, measured, orders, strict=True)
    ]


def _with_strays(view: Observation, times: np.ndarray, people: bool) -> Sightings:
    """The tracklets, and the weak boxes that joined none, each of which is there for one step."""
    ids = view.boxes.id
    ids = np.where(ids == NO_ID, ids.max(initial=0) + 1 + np.arange(len(ids)), ids)
    return sight(
        view.with_boxes(view.boxes.with_ids(ids)), times, people, 1.1 * np.diff(times).min(initial=1)
    )
