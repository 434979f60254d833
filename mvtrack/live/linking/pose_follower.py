"""Positions from a group of views in which a camera moves.

Every few seconds its cameras are fitted to the last identities, as `track` fits them to a clip. Between
fits, each pose is chained from the one before.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mvtrack.calibrate.moving.poses import SPACING, extend_poses
from mvtrack.finish.ground_paths import trace_paths
from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.rig import Rig
from mvtrack.io.survey import Survey
from mvtrack.live.background import BackgroundJob
from mvtrack.live.feed import Feed
from mvtrack.live.identity_table import Identity, IdentityTable
from mvtrack.live.linking.calibrator import only
from mvtrack.live.linking.pose_fit import FITTED, fit_poses
from mvtrack.live.linking.snapshots import Snapshots
from mvtrack.tables import Observation
from mvtrack.track.pace import STEP
from mvtrack.track_index import keep_surest

# All are seconds.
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
        self._job = BackgroundJob[tuple[Rig, dict[str, bool]]]("following the cameras", background)
        self._due = self._traced = -np.inf
        self._emptied = -np.inf  # when the views last showed nothing to hold the poses

    @property
    def group(self) -> int | None:
        return next(iter(self.rig.groups.values()), None)

    def update(self, seconds: float, fixed: Rig, points: Mapping[str, np.ndarray]) -> None:
        """The group's ground is that of its `fixed` cameras, or of `points` in a view's first frame."""
        if seconds < self._traced + STEP:
            return
        began = max(feed.began for feed in self.feeds)
        self._traced, age = seconds, seconds - max(began, self._emptied)
        if age >= FIRST and seconds >= self._due and not self._job.is_running:
            self._due = seconds + min(age, REFIT if self.fitted.cameras else RETRY)
            views = self._identify(seconds, min(seconds - self._emptied, FITTED), {})
            # Points are those of the first frame, and later fits are laid on the ground that they gave.
            first = age < FITTED and self._emptied < began
            clicked = {v.name: points[v.name] for v in views if v.name in points and first}
            survey = Survey(only(fixed, [view.name for view in views]), clicked)
            self._job.start(partial(fit_poses, views, survey, self.fitted))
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
            self._emptied = self._due = seconds
            return self._lose()
        fixed = [view for view in views if not self.rig.cameras[view.name].moves]
        if len(posed) < len(cameras_of) and not any(view.times[-1] > end - SPACING for view in fixed):
            self._emptied = self._due = seconds  # the fixed cameras that held the poses show nobody
            return self._lose()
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
