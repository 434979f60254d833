"""A view's tracks at chosen times, as solids."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mvtrack.boxes import sizes
from mvtrack.classes import PERSON, UNKNOWN, is_own
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.places import likeliest_heading, locate
from mvtrack.geometry.solids import Solids, cut_edges
from mvtrack.joins import nearest, spread
from mvtrack.tables import Observation
from mvtrack.track_index import TrackIndex

OBLONG = 1.15  # height over width from which a box of unknown class may be a person
DRIVING = 1.5  # metres a second from which a vehicle's course gives its heading
COURSE = 0.5  # seconds on either side over which that is measured


@dataclass(frozen=True)
class Sightings:
    """Sorted by id, then by step."""

    step: np.ndarray  # which of the times
    id: np.ndarray
    row: np.ndarray  # of the view's box that is nearest in time
    solids: Solids

    @classmethod
    def concatenate(cls, tables: list[Self]) -> Self:
        step, ids, row = (
            np.concatenate([getattr(t, name) for t in tables]) for name in ("step", "id", "row")
        )
        return cls(step, ids, row, Solids.concatenate([table.solids for table in tables]))

    def __len__(self) -> int:
        return len(self.step)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.step[rows], self.id[rows], self.row[rows], self.solids[rows])

    def orient(self, camera: Camera, times: np.ndarray) -> Self:
        """With each vehicle facing the way that it drives, or else as its box suggests."""
        rows = np.flatnonzero(self.solids.person == 0)
        if not len(rows):
            return self
        solids, track = self.solids[rows], np.unique(self.id[rows], return_inverse=True)[1]
        clock = times[self.step[rows]] + track * (np.ptp(times) + 100 * COURSE)
        heading, whole = np.full(len(rows), np.nan), np.flatnonzero(~solids.cut.any(axis=1))
        if len(whole):
            xy = locate(camera, solids[whole].facing(heading[whole])).given(1.0, 0.2).mean[:, :2] @ [1, 1j]
            point, own = np.arange(len(whole)), track[whole]
            before = np.minimum(clock[whole].searchsorted(clock[whole] - COURSE), point - 1)
            after = np.maximum(clock[whole].searchsorted(clock[whole] + COURSE) - 1, point + 1)
            before = np.maximum(before, own.searchsorted(own))
            after = np.minimum(after, own.searchsorted(own, "right") - 1)
            course, seconds = xy[after] - xy[before], clock[whole][after] - clock[whole][before]
            driving = np.abs(course) > DRIVING * np.maximum(seconds, COURSE)
            if driving.any():  # a vehicle that waits, or that the frame cuts, keeps its heading
                last = nearest(clock[whole[driving]], clock)
                heading = np.where(own[driving][last] == track, np.angle(course[driving])[last], np.nan)
        parked = np.flatnonzero(np.isnan(heading))
        # One box in every few seconds speaks for those around it.
        _, first, which = np.unique(clock[parked] // (10 * COURSE), return_index=True, return_inverse=True)
        heading[parked] = likeliest_heading(camera, solids[parked[first]])[which]
        headings = np.full(len(self), np.nan)
        headings[rows] = heading
        return replace(self, solids=self.solids.facing(headings))


def sight(view: Observation, times: np.ndarray, people: bool, bridge: float = 0.5) -> Sightings:
    """Each id's box at each of the increasing `times` that it spans.

    Tall boxes of unknown class are `people` or not. Gaps under `bridge` seconds are interpolated.
    """
    boxes, index = view.boxes, TrackIndex.of(view.boxes)
    time, track = view.time_of(boxes.frame[index.rows]), index.track
    gap, slack = np.diff(time, append=np.inf), view.seconds_per_frame / 2
    examined = view.examined.cumsum()[boxes.frame[index.rows] - view.first]
    close = (gap < bridge) | ((np.diff(examined, append=0) == 1) & (gap < 3 * view.seconds_per_look))
    joined = (np.diff(track, append=-1) == 0) & close
    begins = time - slack * ~np.append(False, joined[:-1])
    first, step = spread(*times.searchsorted([begins, np.where(joined, time + gap, time + slack)]))
    share = np.clip((times[step] - time[first]) / np.maximum(gap[first], 1e-9), 0, 1) * joined[first]
    before, after = index.rows[first], index.rows[first + joined[first]]
    xyxy = boxes.xyxy[before] + share[:, None] * (boxes.xyxy[after] - boxes.xyxy[before])
    person = _shows_person(view, index, people)[track[first]]
    solids = Solids.of(view.frame_at(times[step]), xyxy, person, view.size)
    return Sightings(step, boxes.id[before], np.where(share < 0.5, before, after), solids)


def _shows_person(view: Observation, index: TrackIndex, people: bool) -> np.ndarray:
    """For each track, by its class or else by its shape. A box that the frame cuts says little."""
    xyxy, label = view.boxes.xyxy[index.rows], view.boxes.label[index.rows]
    width, height = sizes(xyxy).T
    cut = cut_edges(xyxy, view.size)
    shape = np.where(height > OBLONG * width, 1.0, -1.0) * np.where(cut.any(axis=1), 0.1, 1)
    shape[cut[:, 1] | cut[:, 3]] = 0.1
    named = (label != UNKNOWN) & ~is_own(label)
    return index.sum(np.where(named, np.where(label == PERSON, 1, -1), shape if people else -1)) > 0
