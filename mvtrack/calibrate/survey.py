"""Cameras that the user gives: as a rig, or as points clicked in a view."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from mvtrack.calibrate.bundle import Bundle
from mvtrack.calibrate.excerpt import Excerpt
from mvtrack.calibrate.layout import Layout
from mvtrack.calibrate.single_view import thin
from mvtrack.errors import InputError
from mvtrack.geometry import lens
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.planar import as_complex, fit_turn
from mvtrack.geometry.rig import Rig, Scale

FOCALS = np.log([0.5, 0.7, 1, 1.4, 2, 3])  # tried first, as factors on the usual
WORST = 0.03  # of the frame's longer side: the most by which a clicked pixel may miss its place
MOVES = "its camera moves, so --rig and --points say nothing of it"


def lay_survey(
    layout: Layout, excerpts: Sequence[Excerpt], rig: Rig, points: Mapping[str, np.ndarray], moving: set[int]
) -> None:
    """Places the given cameras, and joins those that share a frame of reference."""
    names, leaders, plan = [excerpt.view.name for excerpt in excerpts], {}, None
    for view, name in enumerate(names):
        if name not in rig.cameras and name not in points:
            continue
        if view in moving or (name in rig.cameras and rig.cameras[name].moves):
            layout.notes[view] = MOVES
        elif name in rig.cameras:
            layout.place(view, rig.cameras[name], rig.scales[rig.groups[name]])
            layout.given.add(view)
            layout.join(view, leaders.setdefault(rig.groups[name], view))
    for view, name in enumerate(names):
        if (
            name not in points
            or view in moving
            or (plan is not None and view in layout.given and view in layout.members(plan))
        ):
            continue
        if view in layout.given:
            seen = as_complex(layout.cameras[view].to_ground(points[name][:, :2]))
            if not np.isfinite(seen).all():
                raise InputError(f"--points: a pixel of {name} lies above the horizon of its camera in --rig")
            layout.move(layout.members(view), *fit_turn(seen, as_complex(points[name][:, 2:])))
        else:
            layout.cameras[view], layout.points[view] = _resect(excerpts[view], points[name]), points[name]
        layout.scales[layout.group[view]], plan = Scale("points"), view if plan is None else plan
        layout.join(view, plan)


def _resect(excerpt: Excerpt, points: np.ndarray) -> Camera:
    """The camera that shows the points where they were clicked. The view's boxes settle what they leave open."""
    import cv2  # slow to import

    size, origin = excerpt.view.size, np.append(points[:, 2:].mean(axis=0), 0)
    marks, tries = np.column_stack([points[:, 2:], np.zeros(len(points))]), []
    for focal in FOCALS:
        K, dist = lens.intrinsics(lens.USUAL + [focal, 0, 0, 0, 0], size)
        _, rvec, tvec = cv2.solvePnP(marks - origin, points[:, :2].copy(), K, None, flags=cv2.SOLVEPNP_SQPNP)
        rotation = Rotation.from_rotvec(rvec.ravel()).as_matrix()
        tries.append(Camera(size, K, dist, rotation[None], (origin - rotation.T @ tvec.ravel())[None]))

    def misses(camera: Camera) -> np.ndarray:
        return np.linalg.norm(camera.project(marks)[0] - points[:, :2], axis=1) / max(size)

    camera = min(tries, key=lambda camera: misses(camera).mean() + (camera.centre[0, 2] <= 0))
    for seen in (excerpt.sightings[:0], excerpt.sightings):
        bundle = Bundle(
            {0: camera}, {0: thin(seen.orient(camera, excerpt.times), excerpt.times) if len(seen) else seen}
        )
        bundle.add_points(0, points)
        bundle.solve(30)
        camera = bundle.cameras()[0]
    if misses(camera).max() > WORST or camera.centre[0, 2] <= 0:
        u, v, x, y = points[misses(camera).argmax()]
        raise InputError(
            f"--points: no camera shows the points of {excerpt.view.name} where they were clicked; "
            f"pixel {u:g},{v:g} at {x:g},{y:g} fits worst. Check each pixel and its place"
        )
    return replace(camera)
