"""The cameras that an associator left unknown, from the identities that it found."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mvtrack.calibrate.excerpt import Excerpt, make_excerpts
from mvtrack.calibrate.fixed.linking import adjust
from mvtrack.calibrate.layout import Layout
from mvtrack.calibrate.moving.poses import follow_cameras
from mvtrack.calibrate.shake import MOVING, SUSPECT, shake
from mvtrack.calibrate.survey import lay_survey
from mvtrack.geometry.places import locate
from mvtrack.geometry.planar import as_complex, fit_turn
from mvtrack.geometry.rig import Rig
from mvtrack.geometry.sightings import sight
from mvtrack.joins import join, paired
from mvtrack.tables import Association, Observation, linked_groups

FEWEST = 10  # sightings from which a view's ground is estimated, or laid on another's
TOO_FEW = "it shows too few targets for its ground to be known, so it has no positions; give --points"
ADRIFT = "its camera moves and nothing holds it to the ground, so it has no positions"
HINT = "; give its --video"
FRAME_ERROR = 0.25  # how far a lone view's depths may be off, with a lens that is only guessed


def complete_rig(
    views: Sequence[Observation], found: Association, survey: tuple[Rig, Mapping[str, np.ndarray]]
) -> Rig:
    """`views` have identities for ids. Each group's frame of reference is the user's, or else its first camera's."""
    names, group = [view.name for view in views], linked_groups(views, found.links)
    excerpts = make_excerpts(views, found.rig or survey[0], stitched=True)
    if found.rig is None:
        layout = Layout.apart(len(views))
        lay_survey(
            layout, excerpts, *survey, {k for k, own in enumerate(excerpts) if shake(own, True) > MOVING}
        )
    else:
        layout = Layout.of(found.rig, names, survey[0].cameras.keys() | survey[1].keys())
    for number in set(group.values()):
        members = [k for k, name in enumerate(names) if group[name] == number and len(excerpts[k].sightings)]
        lone = len(members) == 1 and len(layout.members(members[0])) == 1 and not layout.is_fixed(members[0])
        if lone and len(excerpts[members[0]].sightings) < FEWEST:
            layout.cameras.pop(members[0], None)
            layout.notes[members[0]] = TOO_FEW
        elif len(
            {layout.group[k] for k in members}
        ) > 1 or layout.cameras.keys() != layout.cameras.keys() | set(members):
            _complete(layout, views, excerpts, members)
    for members in layout.groups():
        if not layout.is_fixed(members[0]):
            if len(members) == 1:
                scale = layout.scales[layout.group[members[0]]]
                layout.scales[layout.group[members[0]]] = replace(
                    scale, error=round(float(np.hypot(scale.error, FRAME_ERROR)), 3)
                )
            face_first(layout, members)
    return layout.to_rig(names)


def _complete(
    layout: Layout, views: Sequence[Observation], excerpts: Sequence[Excerpt], members: list[int]
) -> None:
    """One linked group. Its best group of fixed cameras stays, and the other views are laid on it."""
    shakes = {k: shake(excerpts[k], layout.is_fixed(k)) for k in members}
    steady = [
        k for k in members if k in layout.cameras and (len(layout.members(k)) > 1 or shakes[k] <= SUSPECT)
    ]
    best = max(steady, key=lambda k: (layout.is_fixed(k), len(layout.members(k))), default=None)
    kept = [] if best is None else layout.members(best)
    moving = {k for k in members if k not in kept and shakes[k] > (SUSPECT if len(members) > 1 else MOVING)}
    waiting = sorted(set(members) - set(kept), key=lambda k: (k in moving, -len(excerpts[k].sightings)))
    for k in waiting:
        if k in layout.cameras:
            layout.release(k)
        layout.place(k, excerpts[k].estimate.camera, excerpts[k].estimate.scale)
    placed = [k for k in kept if k in members] or [waiting.pop(0)]
    while waiting:
        laid = {
            (k, other): _shared_places(layout, excerpts, k, other, bool({k, other} & moving))
            for k in waiting
            for other in placed
        }
        (k, other), places = max(laid.items(), key=lambda item: len(item[1][0]))
        if len(places[0]) < 3:
            break
        layout.move([k], *fit_turn(*places))
        layout.group[k] = layout.group[other]
        placed.append(waiting.pop(waiting.index(k)))
    lost, fixed = dict.fromkeys(waiting, TOO_FEW), [k for k in placed if k not in moving]
    if len(fixed) > max(len(kept), 1) and not moving:
        times = np.unique(np.concatenate([excerpts[k].times for k in fixed]))
        adjust(
            layout,
            {
                k: sight(excerpts[k].view, times, excerpts[k].people).orient(layout.cameras[k], times)
                for k in fixed
            },
            15,
        )
    if moving := moving & set(placed):
        if not follow_cameras(
            layout, {k: views[k] for k in placed}, {k: excerpts[k] for k in placed}, moving
        ):
            lost |= {
                k: ADRIFT + HINT * (views[k].camera_motion is None and not excerpts[k].eye_level)
                for k in moving
            }
    for k, note in lost.items():
        del layout.cameras[k]
        layout.notes[k] = note


def _shared_places(
    layout: Layout, excerpts: Sequence[Excerpt], first: int, second: int, moves: bool
) -> list[np.ndarray]:
    """Where two views put the targets that both show; only at first, if a camera `moves`."""
    seen = [excerpts[k].sightings for k in (first, second)]
    steps = [excerpts[k].steps[own.step] for k, own in zip((first, second), seen, strict=True)]
    rows = join(*(paired(step, own.id) for step, own in zip(steps, seen, strict=True)))
    early = np.argsort(steps[0][rows[0]], kind="stable")[: 3 * FEWEST if moves else None]
    solids = [own.solids[row[early]] for own, row in zip(seen, rows, strict=True)]
    return [
        as_complex(locate(layout.cameras[k], own).typical(own.person).mean)
        for k, own in zip((first, second), solids, strict=True)
    ]


def face_first(layout: Layout, members: list[int]) -> None:
    """Puts the origin under the first camera, with x to its right."""
    camera = layout.cameras[members[0]]
    right = complex(*camera.rotation[0, 0, :2])
    turn = abs(right) / right
    layout.move(members, turn, -turn * complex(*camera.centre[0, :2]))
