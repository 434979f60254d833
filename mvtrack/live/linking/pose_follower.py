"""Positions from a group of views in which a camera moves.

Every few seconds its cameras are fitted to the last identities, as `track` fits them to a clip. Between
fits, each pose is chained from the one before.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mvtrack.calibrate.excerpt import make_excerpts
from mvtrack.calibrate.from_identities import complete_rig
from mvtrack.calibrate.layout import Layout
from mvtrack.calibrate.moving.poses import SPACING, extend_poses, follow_cameras
from mvtrack.calibrate.shake import SUSPECT, shake
from mvtrack.finish.ground_paths import trace_paths
from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.people import fit_people
from mvtrack.geometry.places import locate
from mvtrack.geometry.planar import as_complex, fit_turn
from mvtrack.geometry.rig import Rig
from mvtrack.geometry.sightings import sight
from mvtrack.io.survey import Survey
from mvtrack.live.background import Job
from mvtrack.live.feed import Feed
from mvtrack.live.identity_table import Identity, IdentityTable
from mvtrack.live.linking.calibrator import only
from mvtrack.live.linking.online_associator import link_all
from mvtrack.live.linking.snapshots import Snapshots
from mvtrack.tables import Association, Edges, Observation
from mvtrack.track.pace import STEP
from mvtrack.track_index import keep_surest

# All are seconds.
FITTED = 10.0  # of frames in one fit
FIRST, REFIT, RETRY = 2.0, 5.0, 30.0  # before the first fit, and at most between fits: that hold, that fail
TRACED, AHEAD = 2.0, 0.5  # of frames before a step and after it, through which paths are smoothed


class PoseFollower:
    def __init__(
        self, feeds: Sequence[Feed], identities: IdentityTable, number: Callable[[], int], background: bool
    ) -> None:
        """`number` gives a group's number that nothing else has had."""
        self.feeds, self.identities, self._number = feeds, identities, number
        self.rig = Rig()  # with the latest poses
        self.snapshots = Snapshots[Identity]()
        self.fitted, self._people = Rig(), dict[str, bool]()
        self._job = Job[tuple[Rig, dict[str, bool]]]("following the cameras", background)
        self._due = self._traced = -np.inf

    @property
    def group(self) -> int | None:
        return next(iter(self.rig.groups.values()), None)

    def update(self, seconds: float, fixed: Rig, points: Mapping[str, np.ndarray]) -> None:
        """The group's ground is that of its `fixed` cameras, or of `points` in a view's first frame."""
        if seconds < self._traced + STEP:
            return
        self._traced, age = seconds, seconds - max(feed.began for feed in self.feeds)
        if age >= FIRST and seconds >= self._due and not self._job.is_running:
            self._due = seconds + min(age, REFIT if self.fitted.cameras else RETRY)
            views = self._identify(seconds, FITTED, {})
            # Points are those of the first frame, and later fits are laid on the ground that they gave.
            clicked = {v.name: points[v.name] for v in views if v.name in points and age < FITTED}
            survey = Survey(only(fixed, [view.name for view in views]), clicked)
            self._job.start(partial(_fit, views, survey, self.fitted))
        if found := self._job.take():
            self._adopt(*found, fixed)
        if self.rig.cameras:
            self._trace(seconds)

    def _adopt(self, rig: Rig, people: dict[str, bool], fixed: Rig) -> None:
        """A ground that could not be laid on the last one has a new number."""
        if not rig.cameras:
            return self._lose()
        shared = [fixed.groups[name] for name in rig.cameras if name in fixed.cameras]
        group = shared[0] if shared else self.group or self._number()
        scales = {group: rig.scales[next(iter(rig.groups.values()))]}
        self.rig = self.fitted = Rig(rig.cameras, dict.fromkeys(rig.cameras, group), scales)
        self._people, self._due = people, min(self._due, self._traced + REFIT)

    def _lose(self) -> None:
        self.rig = self.fitted = Rig()
        self.snapshots = Snapshots()

    def _trace(self, seconds: float) -> None:
        cameras_of = {
            feed: self.rig.cameras[feed.name] for feed in self.feeds if feed.name in self.rig.cameras
        }
        # A fit in the background ends a while ago, and the chain starts from there.
        posed = [
            feed.time_of(feed.frames[max(feed.index_of(int(own.frames[-1])), 0)])
            for feed, own in cameras_of.items()
            if own.moves
        ]
        numbers, past = dict[Identity, int](), min(max(seconds - max(posed, default=seconds), TRACED), FITTED)
        views = [view for view in self._identify(seconds, past, numbers) if view.name in self.rig.cameras]
        if not views or (end := max(view.times[-1] for view in views)) < seconds - past + SPACING:
            return self._lose()  # nothing has held the poses meanwhile
        start = min(view.times[0] for view in views)
        times = np.linspace(start, end, max(round((end - start) / SPACING), 1) + 1)
        cameras = dict(enumerate(self.rig.cameras[view.name] for view in views))
        posed_now = extend_poses(cameras, {k: (v, self._people[v.name]) for k, v in enumerate(views)}, times)
        new = {views[k].name: camera for k, camera in posed_now.items() if camera.moves}
        self.rig = replace(self.rig, cameras={**self.rig.cameras, **new})
        self._add_snapshots(trace_paths(views, self.rig), list(numbers), seconds)

    def _add_snapshots(self, paths: GroundPaths, identities: Sequence[Identity], seconds: float) -> None:
        """Each identity's place that is nearest to the time, moved on to it."""
        paths = paths[np.lexsort((paths.seconds, paths.id))]
        later = np.flatnonzero(np.diff(paths.id, prepend=-1) == 0)
        later = later[np.argsort(np.abs(paths.seconds[later] - seconds - STEP / 2), kind="stable")]
        rows = later[np.unique(paths.id[later], return_index=True)[1]]
        velocity = (paths.xy[rows] - paths.xy[rows - 1]) / (paths.seconds[rows] - paths.seconds[rows - 1])[
            :, None
        ]
        xy = paths.xy[rows] + velocity * (seconds - paths.seconds[rows, None])
        self.snapshots.add(
            seconds, [identities[k] for k in paths.id[rows].tolist()], np.hstack([xy, velocity])
        )

    def _identify(self, seconds: float, past: float, numbers: dict[Identity, int]) -> list[Observation]:
        """The views that have identities in the `past` seconds."""
        spans = {
            f: f.tracked_between(seconds - f.offset - past, seconds - f.offset + AHEAD) for f in self.feeds
        }
        views = [
            self.identities.identify(feed, frames, numbers)
            for feed, frames in spans.items()
            if len(frames) > 1
        ]
        views = [view.with_boxes(keep_surest(view.boxes)) for view in views]
        return [view for view in views if len(view.boxes)]


def _fit(views: Sequence[Observation], survey: Survey, before: Rig) -> tuple[Rig, dict[str, bool]]:
    """The cameras of one ground, and whether each view's tall boxes are people."""
    if not views:
        return Rig(), {}
    names, rig = {view.name for view in views}, before
    if survey.points or not names <= before.cameras.keys():
        found = Association(views, Edges.concatenate([]), link_all([[view.name for view in views]]))
        rig = complete_rig(views, found, survey)
        rig = only(rig, max(map(rig.views_of, set(rig.groups.values())), key=len, default=[]))
    # A few seconds of boxes cannot show that a camera is fixed, so it must hold as one that moves.
    unproved = {view.name for view in views if view.camera_motion is None} - survey.rig.cameras.keys()
    if rig is before or any(not rig.cameras[name].moves for name in unproved & rig.cameras.keys()):
        rig = (
            _refit(views, survey.rig, rig, unproved)
            if names <= rig.cameras.keys() and not survey.points
            else Rig()
        )
    if not any(camera.moves for camera in rig.cameras.values()):
        return Rig(), {}
    people = {v.name: fit_people(v, rig.cameras[v.name]) for v in views if v.name in rig.cameras}
    if survey.rig.cameras or survey.points or not before.cameras:
        return rig, people
    return _lay_on(rig, before, views, people), people


def _refit(views: Sequence[Observation], fixed: Rig, before: Rig, unproved: Collection[str]) -> Rig:
    """From the cameras `before`. Those that have moved are taken to move, as are the `unproved`."""
    names, excerpts = [view.name for view in views], make_excerpts(views, before, stitched=True)
    start = {view.name: before.cameras[view.name].hold(view.first) for view in views} | dict(fixed.cameras)
    layout = Layout.of(replace(before, cameras=start), names, fixed.cameras)
    free = [k for k, name in enumerate(names) if name not in fixed.cameras]
    loose = {*unproved, *(name for name, camera in before.cameras.items() if camera.moves)}
    moving = [k for k in free if names[k] in loose or shake(excerpts[k], False) > SUSPECT]
    seen = {k: (view, excerpts[k].people) for k, view in enumerate(views)}
    # From straight above a lens cannot be told from a height, and would wander if it were always refitted.
    settled = max(np.ptp(view.times) for view in views) > FITTED - SPACING
    return layout.to_rig(names) if follow_cameras(layout, seen, moving, layout.given, settled) else Rig()


def _lay_on(rig: Rig, before: Rig, views: Sequence[Observation], people: Mapping[str, bool]) -> Rig:
    """The rig on the ground of the one `before`, by the boxes that both have poses for; or no cameras."""
    places: list[list[np.ndarray]] = [[np.zeros(0)] * 2]
    for view in views:
        if view.name in rig.cameras and view.name in before.cameras:
            cameras = rig.cameras[view.name], before.cameras[view.name]
            solids = sight(view, np.arange(view.times[0], view.times[-1], SPACING), people[view.name]).solids
            solids = solids[(solids.frame <= cameras[1].frames[-1]) | (not cameras[1].moves)]
            places.append([as_complex(locate(own, solids).typical(solids.person).mean) for own in cameras])
    ours, theirs = np.hstack(places)
    if len(ours) < 3:
        return Rig()
    move = fit_turn(ours, theirs)
    cameras_laid = {name: camera.move(*move) for name, camera in rig.cameras.items()}
    return replace(rig, cameras=cameras_laid, scales=dict.fromkeys(rig.scales, *before.scales.values()))
