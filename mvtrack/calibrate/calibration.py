"""From all views' tracklets to their cameras and clocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from mvtrack.calibrate.excerpt import Excerpt, make_excerpts
from mvtrack.calibrate.fixed.clocks import synchronise
from mvtrack.calibrate.fixed.grouping import Fits, adjust_on_tracks, link_fixed
from mvtrack.calibrate.fixed.moved import release_moved
from mvtrack.calibrate.layout import Layout
from mvtrack.calibrate.moving.grouping import keep_linked, link_moving
from mvtrack.calibrate.moving.pair_maps import both_ways
from mvtrack.calibrate.moving.pairing import Pairings
from mvtrack.calibrate.shake import MOVING, SUSPECT, cannot_tell, shake
from mvtrack.calibrate.survey import lay_survey
from mvtrack.geometry.pair_map import PairMap
from mvtrack.geometry.rig import Rig
from mvtrack.io.survey import Survey
from mvtrack.progress import Progress
from mvtrack.tables import Observation
from mvtrack.track import pace

ROUNDS = 3  # of setting clocks and adjusting cameras, at most


@dataclass(frozen=True)
class Calibration:
    """Views are known by their places in `views`."""

    views: Sequence[Observation]  # on one clock within each group that links join
    layout: Layout  # the fixed cameras
    fits: Fits  # of the pairs of fixed cameras that were searched
    shared: Mapping[tuple[int, int], int]  # the sightings that two cameras of one group have in common
    maps: Pairings  # of the pairs in which a camera moves
    excerpts: Sequence[Excerpt]
    tempo: float  # see `pace.tempo`
    order: Sequence[int]  # the place of each view, in the order in which the user gave them

    @property
    def rig(self) -> Rig:
        maps = dict[tuple[str, str], PairMap]()
        for (i, j), found in keep_linked(self.maps).items():
            maps |= both_ways(self.views[i], self.views[j], found.pair, found.candidates.fit.maps)
        return replace(self.layout.to_rig([view.name for view in self.views]), maps=maps)

    @property
    def delays(self) -> np.ndarray:
        """The seconds by which each view was found to start later than it was said to."""
        return np.array(
            [v.times[0] - own.view.times[0] for v, own in zip(self.views, self.excerpts, strict=True)]
        )

    @property
    def people(self) -> list[bool]:
        return [excerpt.people for excerpt in self.excerpts]

    @property
    def seconds(self) -> float:
        """Of a step."""
        return self.excerpts[0].seconds


def calibrate(views: Sequence[Observation], survey: Survey, limit: float, progress: Progress) -> Calibration:
    """The fullest view goes first, so that neither the views' order nor their names change the answer."""
    order = sorted(range(len(views)), key=lambda k: (-len(views[k].boxes), views[k].boxes.xyxy.sum()))
    found = find_cameras([views[k] for k in order], *survey, limit, progress)
    return replace(found, order=np.argsort(order).tolist())


def find_cameras(
    views: Sequence[Observation],
    rig: Rig,
    points: Mapping[str, np.ndarray],
    limit: float,
    progress: Progress,
    drifting: bool = False,
) -> Calibration:
    """`rig` and `points` are what the user gave, and `limit` the seconds by which clocks may differ.

    With `drifting`, every camera that was not given is taken to move.
    """
    excerpts, layout, tempo = make_excerpts(views, rig, limit), Layout.apart(len(views)), pace.tempo(views)
    surveyed = {name for name, camera in rig.cameras.items() if not camera.moves}
    shakes = {
        k: shake(own, own.view.name in surveyed) for k, own in enumerate(excerpts) if len(own.sightings)
    }
    moving = {k for k in shakes if shakes[k] > MOVING or (drifting and views[k].name not in surveyed)}
    fixed, reach = [k for k in shakes if k not in moving], limit / excerpts[0].seconds

    lay_survey(layout, excerpts, rig, points, moving)
    release_moved(layout, excerpts, fixed, reach)
    for view in set(fixed) - layout.cameras.keys():
        layout.place(view, excerpts[view].estimate.camera, excerpts[view].estimate.scale)
    fits = link_fixed(layout, excerpts, fixed, reach, progress)
    views, shared = _delay(views, layout.delays), dict[tuple[int, int], int]()
    for group in ([view for view in group if view in fixed] for group in layout.groups()):
        if len(group) > 1:
            views, found = _refine(views, layout, excerpts, group, limit, tempo)
            shared |= found

    moving |= {k for k in fixed if len(layout.members(k)) == 1 and cannot_tell(excerpts[k])}

    def may_drift(i: int, j: int) -> bool:
        """A camera that is only suspected of moving is tried so where no fixed one explains anything."""
        fit, lone = fits.get((i, j)), [k for k in (i, j) if len(layout.members(k)) == 1]
        return bool(moving & {i, j}) or (
            not (fit and fit.ambiguous) and any(shakes[k] > SUSPECT for k in lone)
        )

    pairs = [pair for pair in combinations(shakes, 2) if may_drift(*pair)]
    maps, delays = link_moving(views, pairs, moving, layout.group, limit, progress)
    progress("linking", 1, 1)
    return Calibration(_delay(views, delays), layout, fits, shared, maps, excerpts, tempo, range(len(views)))


def _refine(
    views: Sequence[Observation],
    layout: Layout,
    excerpts: Sequence[Excerpt],
    group: Sequence[int],
    limit: float,
    tempo: float,
) -> tuple[Sequence[Observation], dict[tuple[int, int], int]]:
    """One group's cameras and clocks in turn, since cameras make up for a part of a clock's error.

    Returns the views on their clocks, and the sightings that each pair shares.
    """
    shared = adjust_on_tracks(layout, excerpts, views, group, tempo)
    for _ in range(ROUNDS):
        before, views = views, synchronise(views, layout, group, excerpts, shared, limit)
        if all(abs(views[k].times[-1] - before[k].times[-1]) < views[k].seconds_per_frame for k in group):
            break
        shared = adjust_on_tracks(layout, excerpts, views, group, tempo)
    return views, shared


def _delay(views: Sequence[Observation], delays: np.ndarray) -> list[Observation]:
    return [view.shifted(delay) for view, delay in zip(views, delays, strict=True)]
