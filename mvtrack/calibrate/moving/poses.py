"""Poses through time for cameras that move, from identities that are already known.

A pose is held to the ground by a fixed camera that sees the same targets, by the motion of its own pixels,
or by targets that stand still. The clip is taken a window at a time, so the cost is linear in its length.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from mvtrack.calibrate.bundle import Bundle
from mvtrack.calibrate.layout import Layout
from mvtrack.calibrate.least_squares import Term
from mvtrack.calibrate.scale import measure_scale
from mvtrack.geometry import lens
from mvtrack.geometry.camera import NEAR, Camera
from mvtrack.geometry.places import UNIT, locate
from mvtrack.geometry.planar import as_complex, fit_turn
from mvtrack.geometry.sightings import Sightings, sight
from mvtrack.joins import paired, unpaired
from mvtrack.tables import Observation

SPACING = 0.4  # seconds between poses
WINDOW = 60  # poses
CROWD = 16  # targets in each pose's adjustment
STILL = 0.3  # units a second, under which a target stands
LANDMARKS, HELD = 3, 0.7  # still targets that hold a pose, and the share of poses that must have them
PARKED = 0.25  # the least share of many targets that is taken to stand
MISFIT = 0.2  # box sizes: poses that leave more have slipped
ALOFT = 4.0  # metres from which the pixels that move with a camera are the ground's
GRID = np.array([[0.2, 0.5], [0.8, 0.5], [0.2, 0.9], [0.8, 0.9]])  # of the frame: where they are followed
FLOW = 0.003  # the error of that from one pose to the next, in half diagonals
NOD, SWERVE = 0.02, 0.2  # from pose to pose: the change of tilt and roll in radians, and of speed in metres


def follow_cameras(
    layout: Layout,
    views: Mapping[int, tuple[Observation, bool]],
    moving: Collection[int],
    kept: Collection[int],
    resumed: bool = False,
) -> bool:
    """Gives the `moving` views their poses, from their cameras in `layout`; False if nothing holds them.

    Each view comes with whether its tall boxes are people. The cameras of those `kept` stay as they are.
    If `resumed`, so do all lenses and first poses.
    """
    ends = [time for view, _ in views.values() for time in view.times[[0, -1]]]
    times = np.linspace(min(ends), max(ends), round(np.ptp(ends) / SPACING) + 1)
    sightings = {k: sight(view, times, people) for k, (view, people) in views.items()}
    cameras, windows, held = {k: layout.cameras[k].keep(np.array([0])) for k in views}, [], []
    for first in range(0, max(len(times) - 1, 1), WINDOW):
        resumed |= first > 0
        steps = np.arange(first, min(first + WINDOW + 1, len(times)))
        seen = {k: own[(own.step >= first) & (own.step <= steps[-1])] for k, own in sightings.items()}
        flows = {
            k: _flow(views[k][0], times[steps]) if cameras[k].centre[0, 2] > ALOFT else None for k in moving
        }
        cameras |= _chain(cameras, seen, flows, steps)
        for k, own in seen.items():  # while they are adjusted, poses are numbered by their steps
            seen[k] = replace(own, solids=replace(own.solids, frame=own.step)).orient(cameras[k], times)
        still = _still(cameras, seen)
        marks = np.unique(np.concatenate([paired(s.step, s.id)[np.isin(s.id, still)] for s in seen.values()]))
        anchored = len(moving) < len(views) or any(flow is not None for flow in flows.values())
        held += (
            anchored | (np.bincount(unpaired(marks)[0] - first, minlength=len(steps)) >= LANDMARKS)
        ).tolist()
        if any(map(len, seen.values())) and np.mean(held) >= HELD:
            bundle = Bundle(
                cameras, _thin(seen, still), views.keys() - set(moving) if resumed else kept, still
            )
            _tie(bundle, moving, flows, resumed)
            clicked = [] if resumed else [k for k in views if k in layout.points]
            for k in clicked:
                bundle.add_points(k, layout.points[k])
                bundle.free_statures()
            bundle.solve(20 if clicked else 10)
            cameras, layout.errors = bundle.cameras(), layout.errors | bundle.errors()
            if not (resumed or kept or clicked):
                factor, layout.scales[layout.group[next(iter(views))]] = measure_scale(bundle)
                cameras = {k: camera.move(factor) for k, camera in cameras.items()}
        windows.append(cameras)
        cameras = {k: camera.keep(np.array([-1])) for k, camera in cameras.items()}
    layout.cameras |= cameras | {k: _join([own[k] for own in windows], views[k][0], times) for k in moving}
    return bool(np.mean(held) >= HELD) and all(layout.errors.get(k, 0) < MISFIT for k in moving)


def extend_poses(
    cameras: Mapping[int, Camera],
    views: Mapping[int, tuple[Observation, bool]],
    times: np.ndarray,
) -> dict[int, Camera]:
    """The cameras that move, with poses at `times` that are chained from the first, and not adjusted."""
    moving = [k for k in views if cameras[k].moves]
    start = {k: cameras[k].hold(int(view.frame_at(times[:1])[0])) for k, (view, _) in views.items()}
    seen = {k: sight(view, times, people) for k, (view, people) in views.items()}
    flows = {k: _flow(views[k][0], times) if start[k].centre[0, 2] > ALOFT else None for k in moving}
    chained = _chain(start, seen, flows, np.arange(len(times)))
    return {k: _join([camera], views[k][0], times) for k, camera in chained.items()}


def _join(windows: list[Camera], view: Observation, times: np.ndarray) -> Camera:
    """One camera with the poses of all, numbered by the view's frames and no longer by steps."""
    time = times[np.concatenate([own.frames for own in windows])]
    rotation, centre = (
        np.vstack([own.rotation for own in windows]),
        np.vstack([own.centre for own in windows]),
    )
    camera = replace(windows[-1], rotation=rotation, centre=centre, frames=view.frame_at(time))
    rows = np.flatnonzero(view.runs_at(time)) if view.runs_at(time).any() else np.zeros(1, int)
    return camera.keep(rows[np.unique(camera.frames[rows], return_index=True)[1]])


def _flow(view: Observation, times: np.ndarray) -> np.ndarray | None:
    """(T - 1, 4, 2) where GRID's pixels are at the next time; None without pixels, or across a cut."""
    frames = view.frame_at(times) - view.first
    if view.camera_motion is None or np.isnan(view.camera_motion[frames[0] + 1 : frames[-1] + 1]).any():
        return None
    moved = np.tile(GRID * view.size, (len(times) - 1, 1, 1))
    for points, start, end in zip(moved, frames, frames[1:], strict=False):
        for affine in view.camera_motion[start + 1 : end + 1]:
            points[:] = points @ affine[:, :2].T + affine[:, 2]
    return moved


def _chain(
    cameras: Mapping[int, Camera],
    seen: Mapping[int, Sightings],
    flows: Mapping[int, np.ndarray | None],
    steps: np.ndarray,
) -> dict[int, Camera]:
    """First poses for the views in `flows`: each camera slides and turns over the ground, step by step."""
    places = {
        k: as_complex(locate(cameras[k], own.solids).typical(own.solids.person).mean)
        for k, own in seen.items()
    }
    moves = {k: [(1 + 0j, 0j)] for k in flows}
    before: dict[int, dict[int, complex]] = {k: {} for k in seen}
    # Those that are best held go first, and hold the rest.
    order = sorted(seen, key=lambda k: (k in flows, flows.get(k) is None, -len(seen[k])))
    for index, step in enumerate(steps):
        now: dict[int, complex] = {}
        for k in order:
            rows = seen[k].step == step
            ids, own, (turn, shift) = (
                seen[k].id[rows].tolist(),
                places[k][rows],
                moves.get(k, [(1 + 0j, 0j)])[-1],
            )
            shared, last = (
                [(z, known[i]) for i, z in zip(ids, own, strict=True) if i in known]
                for known in (now, before[k])
            )
            if (flow := flows.get(k)) is not None and index:
                ends = [
                    as_complex(cameras[k].to_ground(pixels))
                    for pixels in (flow[index - 1], GRID * cameras[k].size)
                ]
                last = [
                    (new, turn * old + shift)
                    for new, old in zip(*ends, strict=True)
                    if np.isfinite(new + old)
                ]
            if k in flows:
                pairs = shared if len(shared) >= LANDMARKS else shared + last
                if len(pairs) >= LANDMARKS:
                    ours, theirs = np.array(pairs).T
                    found = fit_turn(ours, theirs, 0.5 if len(pairs) < 10 else PARKED)
                    turn, shift = found if 0.3 < abs(found[0]) < 3 else (turn, shift)
                moves[k].append((turn, shift))
            before[k] = dict(zip(ids, turn * own + shift, strict=True))
            now = before[k] | now
    moved = {k: [cameras[k].move(*move) for move in own[1:]] for k, own in moves.items()}
    return {
        k: replace(
            own[0],
            rotation=np.vstack([c.rotation for c in own]),
            centre=np.vstack([c.centre for c in own]),
            frames=steps,
        )
        for k, own in moved.items()
    }


def _still(cameras: Mapping[int, Camera], seen: Mapping[int, Sightings]) -> np.ndarray:
    """The identities that no view shows to move."""
    ids, speeds = [np.zeros(0, int)], [np.zeros(0)]
    for k, own in seen.items():
        own = own[~own.solids.cut.any(axis=1)]
        xy, keys = as_complex(locate(cameras[k], own.solids).given(1.0, 0.3).mean), paired(own.id, own.step)
        row = np.flatnonzero(keys[3:] - keys[:-3] == 3)
        ids.append(own.id[row])
        speeds.append(np.abs(xy[row + 3] - xy[row]) / (3 * SPACING) / UNIT[own.solids.person[row]])
    known, which = np.unique(np.concatenate(ids), return_inverse=True)
    return known[np.bincount(which, np.concatenate(speeds) > STILL) < np.bincount(which) / 3]


def _thin(seen: Mapping[int, Sightings], still: np.ndarray) -> dict[int, Sightings]:
    """At each step, the targets that hold a pose best: those that stand, and those that other views share."""
    keys, count = np.unique(
        np.concatenate([paired(own.step, own.id) for own in seen.values()]), return_counts=True
    )
    thinned = {}
    for k, own in seen.items():
        worth = (count[keys.searchsorted(paired(own.step, own.id))] > 1) + 1.0 * np.isin(own.id, still)
        order = np.lexsort((own.id, -worth, own.step))
        rank = np.arange(len(own)) - own.step[order].searchsorted(own.step[order])
        thinned[k] = own[np.sort(order[rank < CROWD])]
    return thinned


def _tie(
    bundle: Bundle, moving: Collection[int], flows: Mapping[int, np.ndarray | None], resumed: bool
) -> None:
    """Ties each pose to the next. A `resumed` window keeps the lenses, and starts where the last ended."""
    poses = bundle.poses
    poses.free, bundle.lenses.free = np.array(poses.free), np.array(bundle.lenses.free) & (not resumed)
    for k in moving:
        rows = bundle.first_pose[k] + np.arange(len(bundle.start[k].frames))
        poses.free[rows[0]] = not resumed
        pairs, triples = (
            [(poses, rows[:-1]), (poses, rows[1:])],
            [(poses, rows[:-2]), (poses, rows[1:-1]), (poses, rows[2:])],
        )
        bundle.terms += [
            Term(lambda a, b: (a - b)[:, 2:9:3] / NOD, pairs, robust=True),
            Term(lambda a, b, c: (a - 2 * b + c)[:, 9:] / SWERVE, triples, robust=True),
        ]
        if (flow := flows.get(k)) is not None:
            size, own = bundle.start[k].size, np.full(len(flow), list(bundle.start).index(k))
            ends = lens.normalise(GRID * size, size), lens.normalise(flow, size)
            bundle.terms.append(Term(partial(_slip, *ends), [(bundle.lenses, own), *pairs], robust=True))


def _slip(
    start: np.ndarray, end: np.ndarray, own: np.ndarray, before: np.ndarray, after: np.ndarray
) -> np.ndarray:
    """How far the ground under some pixels lands, at the next pose, from where those pixels went."""
    rays = np.concatenate([lens.unproject(own[:, None], start), np.ones((len(own), len(start), 1))], axis=2)
    rays = rays @ before[:, :9].reshape(-1, 3, 3)
    ground = before[:, None, 9:] + rays * before[:, None, 11:] / np.maximum(-rays[..., 2:], 0.02)
    local = (ground - after[:, None, 9:]) @ after[:, :9].reshape(-1, 3, 3).mT
    misfit = local[..., :2] / np.maximum(local[..., 2:], NEAR) - lens.unproject(own[:, None], end)
    return misfit.reshape(len(own), 2 * len(start)) * np.exp(own[:, :1]) / FLOW
