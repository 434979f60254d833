"""Calibrates the cameras from the last minute: often until they link, and then now and again as a check."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mvtrack.calibrate.calibration import find_cameras
from mvtrack.calibrate.from_identities import face_first
from mvtrack.calibrate.link_messages import describe_links
from mvtrack.calibrate.moving.grouping import keep_linked
from mvtrack.calibrate.moving.pairing import Pairing
from mvtrack.geometry.rig import Rig
from mvtrack.io.survey import Survey, check_units
from mvtrack.live.background import BackgroundJob
from mvtrack.live.feed import Feed
from mvtrack.progress import silent
from mvtrack.tables import Observation, linked_groups
from mvtrack.track.numbering import number_tracklets

# All are seconds. Those between attempts count only while targets are in view.
WINDOW, SHORT_WINDOW = 60.0, 15.0  # the second is for cameras that move
FIRST, FIRST_CHECK = 0.45, 8.0  # before the first attempt: without a rig, and with one
SEARCH, FOLLOW, CHECK = 15.0, 30.0, 300.0  # the most between attempts: unlinked, moving, and fixed
RETRY = 2.0  # after which a failing link is calibrated again, and twice as long each time that it still fails
TRUSTED, ONSET = 10.0, 2.0  # if a link fails after holding so long, a camera moved about so long ago
ALONE = 20.0  # after which a view that links to no other gets a ground of its own


@dataclass(frozen=True)
class Calibrated:
    rig: Rig  # the fixed cameras
    maps: Mapping[tuple[str, str], Pairing]  # of the linked pairs in which a camera moves
    groups: Mapping[str, int]  # see `linked_groups`
    delays: Mapping[str, float]  # from each view's own clock to that of the maps
    tempo: float
    moving: Collection[str]  # the views that show targets, and have no fixed camera for that reason


class Calibrator:
    def __init__(self, feeds: Sequence[Feed], survey: Survey, limit: float, background: bool) -> None:
        fixed = {name for name, camera in survey.rig.cameras.items() if not camera.moves}
        self.feeds, self.survey, self.limit = feeds, survey, limit
        self.rig, self.moving = only(survey.rig, fixed), False
        self.busy = self.last = 0.0  # seconds with targets in view: so far, and at the last attempt
        self.due = FIRST_CHECK if len(self.rig.cameras) == len(feeds) and not survey.points else FIRST
        self.failed = self.changed = 0.0  # the same: when a link last failed, and when a camera last moved
        self.drifting = (
            0.0  # until when cameras are taken to move, since maps linked them first, or fixed ones failed
        )
        self.doubts = 0  # attempts in a row that a failing link has called for
        self.job = BackgroundJob[Calibrated]("calibration", background)

    @property
    def age(self) -> float:
        """The seconds with targets for which the cameras have stood as they do."""
        return self.busy - self.changed

    def update(self, seconds: float, failing: bool) -> Calibrated | None:
        """Takes the time for which targets have been in view since the last call. Returns what is new."""
        self.busy += seconds
        if failing and self.busy - self.failed > TRUSTED and not self.moving:
            self.changed = self.busy - ONSET
        elif self.busy < TRUSTED and (failing if self.rig.cameras else self.moving) and self._may_drift():
            self.drifting = self.busy + SHORT_WINDOW
        self.failed = self.busy if failing else self.failed
        retry = min(RETRY * 2**self.doubts, FOLLOW if self.moving else CHECK)
        urgent = failing and self.busy - max(self.last, self.changed + ONSET) >= retry
        if not self.job.is_running and (urgent or self.busy >= self.due):
            self.last, self.doubts = self.busy, min(self.doubts + 1, 10) if failing else 0
            self.due = self.busy + SEARCH
            self.job.start(self._prepare())
        if not (found := self.job.take()):
            return None
        found = self._steady(found)
        self.rig, self.moving, self.due = found.rig, bool(found.maps), self.busy + self._pause(found)
        return found

    def _may_drift(self) -> bool:
        """Whether only their boxes can say that the cameras are fixed."""
        known = self.survey.rig.cameras or self.survey.points or all(feed.pixels for feed in self.feeds)
        return not known

    def _steady(self, found: Calibrated) -> Calibrated:
        """A view that stays alone keeps the ground that it has settled on."""
        lone = _lone(self.rig) & _lone(found.rig) if self.age > WINDOW + SEARCH else set()
        kept = {name: self.rig.cameras[name] for name in lone}
        return replace(found, rig=replace(found.rig, cameras={**found.rig.cameras, **kept}))

    def _pause(self, found: Calibrated) -> float:
        if len(set(found.groups.values())) > 1 or not (found.rig.cameras or found.maps):
            return float(np.clip(self.age / 6, FIRST, SEARCH))
        if found.maps:
            return min(self.busy, FOLLOW)
        given = found.rig.cameras.keys() <= self.survey.rig.cameras.keys() - found.rig.notes.keys()
        return CHECK if given or self.age > WINDOW / 2 else self.age

    def _prepare(self) -> Callable[[], Calibrated]:
        """Cameras are found afresh while the window grows. Later they are checked, while that helps."""
        seconds = min(SHORT_WINDOW if self.moving else WINDOW, self.age if self.changed else np.inf)
        views = [feed.tracklet_window(seconds) for feed in self.feeds]
        delays, alone = [feed.offset for feed in self.feeds], self.busy > ALONE or len(self.feeds) == 1
        if self.busy < WINDOW:
            check_units(self.survey, {view.name: view.boxes for view in views})
        doubted = _lone(self.rig) | (self.rig.notes.keys() if self.age < WINDOW else set())
        settled = self.busy > WINDOW + SEARCH and self.doubts < 2
        survey = Survey(only(self.rig, self.rig.cameras.keys() - doubted), {}) if settled else self.survey
        return partial(_calibrate, views, delays, survey, self.limit, alone, self.busy < self.drifting)


def _calibrate(
    views: Sequence[Observation],
    delays: Sequence[float],
    survey: Survey,
    limit: float,
    alone: bool,
    drifting: bool,
) -> Calibrated:
    views, names = number_tracklets(views, [view.boxes.id for view in views]), [view.name for view in views]
    found = find_cameras(views, *survey, limit, silent, drifting)
    if drifting and not keep_linked(found.maps):
        found = find_cameras(views, *survey, limit, silent)
    layout, maps = found.layout, keep_linked(found.maps)
    moving = {k for k, own in enumerate(found.excerpts) if len(own.sightings)} - layout.cameras.keys()
    for members in layout.groups():
        if not layout.is_fixed(members[0]):
            face_first(layout, members)
            if len(members) == 1 and (not alone or any(members[0] in pair for pair in maps)):
                del layout.cameras[members[0]]
    shifts = [synced.times[-1] - view.times[-1] for synced, view in zip(found.views, views, strict=True)]
    return Calibrated(
        layout.to_rig(names),
        {(names[i], names[j]): pairing for (i, j), pairing in maps.items()},
        linked_groups(views, describe_links(found, {}, limit)),
        dict(zip(names, np.add(delays, shifts).tolist(), strict=True)),
        found.tempo,
        {names[k] for k in moving.union(*maps) - layout.cameras.keys()},
    )


def _lone(rig: Rig) -> set[str]:
    """The cameras that only their own boxes have placed, which are too rough to link others to."""
    return {
        n for n, group in rig.groups.items() if len(rig.views_of(group)) == 1 and not rig.is_surveyed(group)
    }


def only(rig: Rig, names: Collection[str]) -> Rig:
    """The cameras of these views, without notes."""
    kept = [name for name in rig.cameras if name in names]
    return Rig(
        {name: rig.cameras[name] for name in kept}, {name: rig.groups[name] for name in kept}, rig.scales
    )
