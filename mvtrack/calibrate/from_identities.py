"""The cameras and maps that an associator left unknown, from the identities that it found."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mvtrack.calibrate.excerpt import Excerpt, make_excerpts
from mvtrack.calibrate.fixed.grouping import adjust
from mvtrack.calibrate.layout import Layout
from mvtrack.calibrate.moving.pair_maps import complete_maps
from mvtrack.calibrate.moving.poses import follow_cameras
from mvtrack.calibrate.shake import MOVING, SUSPECT, shake
from mvtrack.calibrate.survey import lay_on_points, lay_survey
from mvtrack.classes import CLASSES, PERSON, UNKNOWN
from mvtrack.geometry.people import are_no_cars
from mvtrack.geometry.places import locate
from mvtrack.geometry.planar import as_complex, fit_turn
from mvtrack.geometry.rig import Rig
from mvtrack.geometry.sightings import sight
from mvtrack.joins import join, paired
from mvtrack.tables import Association, Observation, linked_groups

FEWEST = 10  # sightings from which a view's ground is estimated
EARLY = 30  # shared sightings by which a moving camera is laid on another
LENS_ERROR = 0.25  # how far a lone view's depths may be off, with a lens that is little more than guessed
RULERS, FEW_RULERS = [UNKNOWN, PERSON, CLASSES["car"]], 0.2  # whose size is known, and their least share
NO_RULER = "it shows too few people or cars for a metre to be known, so it has no positions; give --points"
NO_CLASS = (
    "its boxes have no class, and are shaped neither as cars nor as people seen from the side, "
    "so it has no positions; give their classes"
)
TOO_FEW = "it shows too few targets for its ground to be known, so it has no positions; give --points"
ADRIFT = "its camera moves and nothing holds it to the ground, so it has no positions"


def complete_rig(
    views: Sequence[Observation], found: Association, survey: tuple[Rig, Mapping[str, np.ndarray]]
) -> Rig:
    """`views` have identities for ids. A group's frame of reference is the user's, or its first camera's."""
    names, group, (rig, points) = [view.name for view in views], linked_groups(views, found.links), survey
    excerpts = make_excerpts(views, found.rig or rig, stitched=True)
    if found.rig is None:
        layout = Layout.apart(len(views))
        moving = [k for k, own in enumerate(excerpts) if shake(own, names[k] in rig.cameras) > MOVING]
        lay_survey(layout, excerpts, rig, points, moving)
    else:
        layout = Layout.of(found.rig, names, rig.cameras.keys() | points.keys())
    for number in set(group.values()):
        members = [k for k, name in enumerate(names) if group[name] == number and len(excerpts[k].sightings)]
        if (
            len(members) == 1
            and not layout.is_fixed(members[0])
            and len(excerpts[members[0]].sightings) < FEWEST
        ):
            layout.forget(members, TOO_FEW)
        elif len(set(layout.group[members])) > 1 or set(members) - layout.cameras.keys():
            _complete(layout, views, excerpts, members)
    for members in (members for members in layout.groups() if not layout.is_fixed(members[0])):
        if clicked := [k for k in members if names[k] in points]:
            lay_on_points(layout, clicked[0], names[clicked[0]], points[names[clicked[0]]])
            # That is only a turn and a shift. The points also tell the lens.
            layout.points[clicked[0]] = points[names[clicked[0]]]
            moving = [k for k in members if layout.cameras[k].moves]
            follow_cameras(layout, {k: (views[k], excerpts[k].people) for k in members}, moving, ())
            continue
        labels = np.concatenate([excerpts[k].view.boxes.label for k in members])
        if np.isin(labels, RULERS).mean() < FEW_RULERS:
            layout.forget(members, NO_RULER)
            continue
        by_cars = layout.scales[layout.group[members[0]]].source == "vehicles"
        if by_cars and all(not layout.cameras[k].moves and are_no_cars(excerpts[k].view) for k in members):
            layout.forget(members, NO_CLASS)
            continue
        face_first(layout, members)
        if len(members) == 1:
            scale = layout.scales[number := layout.group[members[0]]]
            layout.scales[number] = replace(scale, error=round(float(np.hypot(scale.error, LENS_ERROR)), 3))
    return complete_maps(views, found.links, replace(layout.to_rig(names), maps=(found.rig or rig).maps))


def face_first(layout: Layout, members: list[int]) -> None:
    """Puts the origin under the first camera, with x to its right."""
    camera = layout.cameras[members[0]]
    right = complex(*camera.rotation[0, 0, :2])
    turn = abs(right) / right
    layout.move(members, turn, -turn * complex(*camera.centre[0, :2]))


def _complete(
    layout: Layout, views: Sequence[Observation], excerpts: Sequence[Excerpt], members: list[int]
) -> None:
    """One linked group. Its best group of fixed cameras stays, and the other views are laid on it."""
    known = [k for k in members if k in layout.cameras and (layout.is_fixed(k) or len(layout.members(k)) > 1)]
    best = max(known, key=lambda k: (layout.is_fixed(k), len(layout.members(k))), default=None)
    kept = [k for k in known if best is not None and k in layout.members(best)]
    least = SUSPECT if len(members) > 1 else MOVING
    moving = {k for k in members if k not in known and shake(excerpts[k], False) > least}
    waiting = sorted(set(members) - set(kept), key=lambda k: (k in moving, -len(excerpts[k].sightings)))
    for k in waiting:
        if k in layout.cameras:
            layout.release(k)
        layout.place(k, excerpts[k].estimate.camera, excerpts[k].estimate.scale)
    placed = kept or waiting[:1]
    placed = placed + _lay_on(layout, excerpts, placed, [k for k in waiting if k not in placed], moving)
    lost, moving = dict.fromkeys(set(members) - set(placed), TOO_FEW), moving & set(placed)
    if moving and not follow_cameras(
        layout, {k: (views[k], excerpts[k].people) for k in placed}, moving, kept
    ):
        helps = {k for k in moving if views[k].camera_motion is None and not excerpts[k].eye_level}
        lost |= {k: ADRIFT + "; give its --video" * (k in helps) for k in moving}
    elif not moving and len(placed) > max(len(kept), 1):
        times = np.unique(np.concatenate([excerpts[k].times for k in placed]))
        seen = {k: sight(excerpts[k].view, times, excerpts[k].people) for k in placed}
        adjust(layout, {k: own.orient(layout.cameras[k], times) for k, own in seen.items()}, 15)
    for k, note in lost.items():
        layout.forget([k], note)


def _lay_on(
    layout: Layout,
    excerpts: Sequence[Excerpt],
    placed: list[int],
    waiting: list[int],
    moving: Collection[int],
) -> list[int]:
    """Lays the views one by one on the ground of those that are placed, and returns those that it could."""
    laid: list[int] = []
    while pairs := [(k, other) for k in waiting if k not in laid for other in placed + laid]:
        shared = {
            pair: _shared_places(layout, excerpts, pair, any(k in moving for k in pair)) for pair in pairs
        }
        (k, other), (ours, theirs) = max(shared.items(), key=lambda item: len(item[1][0]))
        if len(ours) < 3:
            break
        layout.move([k], *fit_turn(ours, theirs))
        layout.group[k] = layout.group[other]
        laid.append(k)
    return laid


def _shared_places(
    layout: Layout, excerpts: Sequence[Excerpt], pair: tuple[int, int], moves: bool
) -> list[np.ndarray]:
    """Where two views put the targets that both show; only at first, if a camera `moves`."""
    seen = [excerpts[k].sightings for k in pair]
    steps = [excerpts[k].steps[excerpts[k].sightings.step] for k in pair]
    rows = join(paired(steps[0], seen[0].id), paired(steps[1], seen[1].id))
    early = np.argsort(steps[0][rows[0]], kind="stable")[: EARLY if moves else None]
    solids = {k: own.solids[row[early]] for k, own, row in zip(pair, seen, rows, strict=True)}
    return [as_complex(locate(layout.cameras[k], own).typical(own.person).mean) for k, own in solids.items()]
