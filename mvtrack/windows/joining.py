"""Links each window as a clip of its own, and joins the parts between the seams into one result."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.rig import Rig
from mvtrack.progress import Progress, silent
from mvtrack.spool import Spool
from mvtrack.tables import Observation, PairLink, Result
from mvtrack.windows.cutting import choose_windows, cut_window
from mvtrack.windows.identities import Register

Link = Callable[[Sequence[Observation], Progress], Result]

TASK = "linking"
SAME_PLACE = 1e-3  # metres between two windows' accounts of a camera that has not moved


def link_in_windows(
    views: Sequence[Observation], rig: Rig, max_offset: float, link: Link, progress: Progress
) -> Result:
    """The clip is one window if it is short, or unless `rig` gives all windows the same ground."""
    windows = choose_windows(views, max_offset) if _holds(rig, views) else []
    if len(windows) < 2:
        return link(views, progress)
    joined = Joined(views)
    for done, window in enumerate(windows):
        progress(TASK, done, len(windows))
        given = [cut_window(view, *window.seen) for view in joined.views]
        part = link(given, silent)
        if not done and any(camera.moves for camera in part.rig.cameras.values()):
            return link(views, progress)  # its poses are found for a whole clip at once
        joined.add(given, part, *window.seams)
        del given, part  # or they would share the memory with the next
    progress(TASK, len(windows), len(windows))
    return joined.close()


def _holds(rig: Rig, views: Sequence[Observation]) -> bool:
    return all(view.name in rig.cameras and not rig.cameras[view.name].moves for view in views)


class Joined:
    """The result so far."""

    def __init__(self, views: Sequence[Observation]) -> None:
        self.views = [replace(view, times=view.times.copy()) for view in views]  # as their clocks are known
        self.taken = [0] * len(views)  # how many of each view's frames are final
        self.step = -np.inf  # the first that `ground` lacks
        self.tracks, self.ground = [Spool[Boxes]() for _ in views], Spool[GroundPaths]()
        self.register, self.timings = Register(), Counter[str]()
        self.links: Sequence[PairLink] = ()
        self.rig: Rig | None = None

    def add(self, window: Sequence[Observation], part: Result, start: float, stop: float) -> None:
        """`part` is what linking made of the `window`. It counts between the seams `start` and `stop`."""
        kept = [self._take(k, *pair, stop) for k, pair in enumerate(zip(window, part.views, strict=True))]
        self.register.enter(part.views, kept, start)
        for tracks, view in zip(self.tracks, kept, strict=True):
            tracks.append(self.register.rename(view.boxes))
        self._add_ground(part, start, stop)
        self.links = list(map(_better, self.links or part.links, part.links))
        self.timings.update(part.timings)

    def close(self) -> Result:
        views = [view.with_boxes(own.close()) for view, own in zip(self.views, self.tracks, strict=True)]
        detections = {view.name: view.boxes for view in self.views}
        return Result(
            views, detections, self.links, dict(self.timings), self.rig or Rig(), self.ground.close()
        )

    def _take(self, k: int, given: Observation, linked: Observation, stop: float) -> Observation:
        """Sets a view's clock as the window found it, and returns the tracks up to the next seam."""
        view, taken = self.views[k], self.taken[k]
        if len(given.boxes):
            rest, frames = view.times[taken:], view.first + np.arange(taken, len(view.times))
            rest += np.interp(frames, given.first + np.arange(len(given.times)), linked.times - given.times)
            if taken and (rest[:1] <= (last := view.times[taken - 1])).any():
                # A clock that is set back must not run backwards: it goes slowly until it is right.
                rest[:] = np.maximum(rest, last + view.seconds_per_frame / 2 * np.arange(1, len(rest) + 1))
        self.taken[k] = max(int(view.times.searchsorted(stop)), taken)
        rows = linked.boxes.rows(view.first + taken, view.first + self.taken[k] - 1)
        return linked.with_boxes(linked.boxes[rows])

    def _add_ground(self, part: Result, start: float, stop: float) -> None:
        """The first window's rig is the result's. Positions count only where they are on its ground."""
        rig, first, lead = self.rig or part.rig, self.step, self.views[0]
        if stop <= lead.times[0] or stop > lead.times[-1]:
            self.step = int(lead.step_at(np.array(stop))) if np.isfinite(stop) else np.inf
        else:
            self.step = lead.first + self.taken[0]
        group = np.zeros(len(self.views) + 1, np.int64)
        for name, camera in part.rig.cameras.items():
            known = rig.cameras.get(name)
            if known and not camera.moves and np.linalg.norm(camera.centre - known.centre) < SAME_PLACE:
                group[part.rig.groups[name]] = rig.groups[name]
        paths = replace(part.ground, group=group[part.ground.group])
        paths = paths[(paths.frame >= first) & (paths.frame < self.step) & (paths.group > 0)]
        self.ground.append(self.register.rename(replace(paths, seconds=lead.time_at(paths.frame))))
        notes = {name: f"after {start / 60:.0f} minutes, {note}" for name, note in part.rig.notes.items()}
        self.rig = replace(rig, notes={**notes, **rig.notes}, errors={**part.rig.errors, **rig.errors})


def _better(earlier: PairLink, later: PairLink) -> PairLink:
    """Views are linked if they ever were. Their offset is that of the first window with targets in both."""
    best = max(earlier, later, key=lambda link: (link.linked, link.model != "none"))
    return best if earlier.model == "none" else replace(best, offset=earlier.offset)
