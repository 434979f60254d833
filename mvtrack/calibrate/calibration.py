"""From all views' tracklets to their cameras and clocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mvtrack.calibrate.clocks import synchronise
from mvtrack.calibrate.excerpt import make_excerpts
from mvtrack.calibrate.fixed_rig import Fits, adjust_on_pairs, adjust_on_tracks, link_fixed
from mvtrack.calibrate.layout import Layout
from mvtrack.calibrate.moved import release_moved
from mvtrack.calibrate.moving_pairs import link_moving
from mvtrack.calibrate.pairing import Pairings
from mvtrack.calibrate.shake import MOVING, SUSPECT, shake
from mvtrack.calibrate.survey import lay_survey
from mvtrack.geometry.rig import Rig
from mvtrack.progress import Progress
from mvtrack.tables import Observation
from mvtrack.track import pace


@dataclass(frozen=True)
class Calibration:
    """Views are known by their places in `views`."""

    views: Sequence[Observation]  # on one clock within each group that links join
    layout: Layout  # the fixed cameras
    fits: Fits  # of the pairs of fixed cameras that were searched
    shared: Mapping[tuple[int, int], int]  # the sightings that two cameras of one group have in common
    maps: Pairings  # of the pairs in which a camera moves
    people: Sequence[bool]  # see `Excerpt`
    upright: Sequence[bool]
    tempo: float
    seconds: float  # of a step


def calibrate(
    views: Sequence[Observation], rig: Rig, points: Mapping[str, np.ndarray], limit: float, progress: Progress
) -> Calibration:
    """`rig` and `points` are what the user gave, and `limit` the seconds by which clocks may differ."""
    excerpts, layout, tempo = make_excerpts(views, limit), Layout.apart(len(views)), pace.tempo(views)
    seconds, steps = excerpts[0].seconds, np.unique(np.concatenate([excerpt.steps for excerpt in excerpts]))
    filled = [k for k, excerpt in enumerate(excerpts) if len(excerpt.sightings)]
    given = {
        k
        for k, view in enumerate(views)
        if view.name in points or (view.name in rig.cameras and not rig.cameras[view.name].moves)
    }
    shakes = {k: shake(excerpts[k], k in given) for k in filled}
    moving = {k for k in filled if shakes[k] > MOVING}
    fixed = [k for k in filled if k not in moving]

    lay_survey(layout, excerpts, rig, points, moving)
    release_moved(layout, excerpts, fixed, limit / seconds)
    for view in set(fixed) - layout.cameras.keys():
        layout.place(view, excerpts[view].estimate.camera, excerpts[view].estimate.scale)
    fits = link_fixed(layout, excerpts, fixed, limit / seconds, progress)
    views, shared = [view.shifted(delay) for view, delay in zip(views, layout.delays, strict=True)], {}
    for group in ([view for view in group if view in fixed] for group in layout.groups()):
        if len(group) > 1:
            adjust_on_pairs(layout, excerpts, group, fits)
            views = synchronise(views, layout, group, excerpts, limit)
            synced = [e.retime(view, steps) for view, e in zip(views, excerpts, strict=True)]
            shared |= adjust_on_tracks(layout, synced, group, tempo)

    def drifts(i: int, j: int) -> bool:
        """A camera that may move is given the benefit of the doubt only where no fixed one explains anything."""
        fit, lone = fits.get((i, j)), [k for k in (i, j) if len(layout.members(k)) == 1]
        return bool(moving & {i, j}) or (
            not (fit and fit.ambiguous) and any(shakes[k] > SUSPECT for k in lone)
        )

    maps, delays = link_moving(
        views, [p for p in combinations(filled, 2) if drifts(*p)], layout.group, limit, progress
    )
    progress("linking", 1, 1)
    views = [view.shifted(delay) for view, delay in zip(views, delays, strict=True)]
    return Calibration(
        views,
        layout,
        fits,
        shared,
        maps,
        [e.people for e in excerpts],
        [e.upright for e in excerpts],
        tempo,
        seconds,
    )
