"""Cameras that the user gives: as a rig, or as points clicked in a view."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from mvtrack.calibrate.bundle import Bundle
from mvtrack.calibrate.excerpt import Excerpt
from mvtrack.calibrate.layout import Layout
from mvtrack.calibrate.single_view import thin
from mvtrack.errors import InputError
from mvtrack.geometry import lens
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.places import locate
from mvtrack.geometry.planar import as_complex, fit_turn
from mvtrack.geometry.rig import Rig, Scale
from mvtrack.geometry.solids import HEIGHT

FOCALS = np.log([0.5, 0.7, 1, 1.4, 2, 3])  # tried first, as factors on the usual
WORST = 0.03  # of the frame's longer side: the most by which a clicked pixel may miss its place
STATURES, FEWEST = (0.4, 1.7), 20  # between which a view's people must be; and the sightings that tell
MOVES = "its camera moves, so its poses in --rig are another clip's, and it was calibrated again"


def lay_survey(
    layout: Layout,
    excerpts: Sequence[Excerpt],
    rig: Rig,
    points: Mapping[str, np.ndarray],
    moving: Collection[int],
) -> None:
    """Places the given fixed cameras, and joins those that share a frame of reference."""
    names = [excerpt.view.name for excerpt in excerpts]
    leaders: dict[int, int] = {}
    for view in (view for view, name in enumerate(names) if name in rig.cameras):
        camera, group = rig.cameras[names[view]], rig.groups[names[view]]
        if view in moving or camera.moves:
            layout.notes[view] = MOVES
        else:
            layout.place(view, camera, rig.scales[group])
            layout.given.add(view)
            layout.join(view, leaders.setdefault(group, view))
    clicked = [view for view, name in enumerate(names) if name in points and view not in moving]
    for view in clicked:
        if view not in layout.given:
            layout.points[view] = points[names[view]]
            layout.place(view, _resect(excerpts[view], layout.points[view]), Scale("points"))
        elif view == clicked[0] or view not in layout.members(clicked[0]):
            lay_on_points(layout, view, names[view], points[names[view]])
        layout.join(view, clicked[0])


def lay_on_points(layout: Layout, view: int, name: str, points: np.ndarray) -> None:
    """Moves a view's group onto the user's plan. A moving camera's points are those of its first frame."""
    seen = as_complex(layout.cameras[view].to_ground(points[:, :2]))
    if not np.isfinite(seen).all():
        raise InputError(f"--points: a pixel of {name} lies above its camera's horizon")
    layout.move(layout.members(view), *fit_turn(seen, as_complex(points[:, 2:])))
    layout.scales[layout.group[view]] = Scale("points")


def _resect(excerpt: Excerpt, points: np.ndarray) -> Camera:
    """The camera that shows the points where they were clicked. The boxes settle what they leave open."""
    import cv2  # slow to import

    name, size, origin = excerpt.view.name, excerpt.view.size, np.append(points[:, 2:].mean(axis=0), 0)
    marks, tries = np.column_stack([points[:, 2:], np.zeros(len(points))]), []
    for focal in FOCALS:
        K, dist = lens.intrinsics(lens.USUAL + focal * np.eye(5)[0], size)
        _, rvec, tvec = cv2.solvePnP(marks - origin, points[:, :2].copy(), K, None, flags=cv2.SOLVEPNP_SQPNP)
        rotation = Rotation.from_rotvec(rvec.ravel()).as_matrix()
        tries.append(Camera(size, K, dist, rotation[None], (origin - rotation.T @ tvec.ravel())[None]))

    def misses(camera: Camera) -> np.ndarray:
        return np.linalg.norm(camera.project(marks)[0] - points[:, :2], axis=1) / max(size)

    camera = min(tries, key=lambda camera: misses(camera).mean() + (camera.centre[0, 2] <= 0))
    seen = thin(excerpt.sightings.orient(camera, excerpt.times), excerpt.times)
    for own in (seen[:0], seen):
        bundle = Bundle({0: camera}, {0: own})
        bundle.add_points(0, points)
        bundle.free_statures()
        bundle.solve(30)
        camera = bundle.cameras()[0]
    people = seen.solids[seen.solids.person == 1]
    stature = np.median(locate(camera, people).mean[:, 2]) if len(people) >= FEWEST else 1.0
    if misses(camera).max() > WORST or camera.centre[0, 2] <= 0:
        u, v, x, y = points[misses(camera).argmax()]
        raise InputError(
            f"--points: no camera shows the points of {name} where they were clicked; "
            f"pixel {u:g},{v:g} at {x:g},{y:g} fits worst. Check each pixel and its place"
        )
    if not STATURES[0] < stature < STATURES[1]:
        tall = stature * HEIGHT[1]
        raise InputError(
            f"--points: those of {name} make its people about {tall:.1f} m tall; give x and y in metres"
        )
    return camera
