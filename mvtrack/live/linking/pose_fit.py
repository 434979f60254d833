"""Fits a group's moving cameras to its last identities, on the ground of the fit before."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mvtrack.calibrate.excerpt import make_excerpts
from mvtrack.calibrate.from_identities import complete_rig
from mvtrack.calibrate.layout import Layout
from mvtrack.calibrate.moving.poses import SPACING, follow_cameras
from mvtrack.calibrate.shake import SUSPECT, shake
from mvtrack.geometry.people import fit_people
from mvtrack.geometry.places import locate
from mvtrack.geometry.planar import as_complex, fit_turn
from mvtrack.geometry.rig import Rig
from mvtrack.geometry.sightings import sight
from mvtrack.io.survey import Survey
from mvtrack.live.linking.calibrator import only
from mvtrack.live.linking.online_associator import link_all
from mvtrack.tables import Association, Edges, Observation

FITTED = 10.0  # seconds of frames in one fit


def fit_poses(views: Sequence[Observation], survey: Survey, before: Rig) -> tuple[Rig, dict[str, bool]]:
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
