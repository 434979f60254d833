"""A person and a vehicle as convex outlines in pixels, in the order in which they are painted."""

from collections.abc import Callable

import numpy as np

from mvtrack.simulate.scene.targets import place

Shape = tuple[np.ndarray, np.ndarray]  # an outline (P, 2) and its colour
Project = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # world points -> pixels and depths

SHIRT, TROUSERS, SKIN, HAIR = range(4)
# Rods with round ends, in body heights: two ends (forward, left, up), the second end's swing, radius, colour.
LIMBS = [
    ((0, 0.045, 0.48), (0, 0.055, 0.04), 0.13, 0.043, TROUSERS),
    ((0, -0.045, 0.48), (0, -0.055, 0.04), -0.13, 0.043, TROUSERS),
    ((0, 0.115, 0.78), (0, 0.14, 0.5), -0.09, 0.028, SHIRT),
    ((0, -0.115, 0.78), (0, -0.14, 0.5), 0.09, 0.028, SHIRT),
    ((0, 0.04, 0.55), (0, 0.05, 0.77), 0, 0.066, SHIRT),
    ((0, -0.04, 0.55), (0, -0.05, 0.77), 0, 0.066, SHIRT),
    ((0.016, 0, 0.9), (0.016, 0, 0.92), 0, 0.05, SKIN),
    ((-0.006, 0, 0.935), (-0.006, 0, 0.943), 0, 0.055, HAIR),
]
ENDS = np.array([limb[:2] for limb in LIMBS], float)
SWING, RADIUS, CLOTH = (np.array([limb[column] for limb in LIMBS]) for column in (2, 3, 4))
SHADE = np.array([1, 0.9, 0.85, 0.8, 1, 1, 1, 1])[:, None]
CAP = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 5))

# Faces of a hull, each anticlockwise from outside: the body's sides and top, then the cabin's.
SIDES = np.array([[0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7], [4, 5, 6, 7]])
SUN = np.array([0.35, 0.25, 0.9])
GLASS, TYRE, HEADLAMP, TAIL_LAMP = np.array([(42, 55, 68), (25, 25, 27), (240, 235, 200), (190, 30, 30)])


def patch(left: float, right: float, low: float, high: float, round: bool = False) -> np.ndarray:
    """The weights (P, 4) on a face's corners that give a rectangle, or an ellipse, on that face."""
    turn = np.exp(2j * np.pi * np.arange(10) / 10) if round else np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
    u, v = (left + right + turn.real * (right - left)) / 2, (low + high + turn.imag * (high - low)) / 2
    return np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], 1)


WHEELS = [(patch(0.11, 0.27, 0, 0.72, True), TYRE), (patch(0.73, 0.89, 0, 0.72, True), TYRE)]
LAMPS = [patch(0.06, 0.26, 0.6, 0.8), patch(0.74, 0.94, 0.6, 0.8)]
WINDOW = [(patch(0.07, 0.93, 0.1, 0.88), GLASS)]
FRONT, BACK = ([(lamp, colour) for lamp in LAMPS] for colour in (HEADLAMP, TAIL_LAMP))
TRIM = [FRONT, WHEELS, BACK, WHEELS, [], WINDOW, WINDOW, WINDOW, WINDOW, []]


def person(
    pose: np.ndarray,
    height: float,
    stride: float,
    colours: np.ndarray,
    eye: np.ndarray,
    project: Project,
    focal: float,
) -> list[Shape]:
    """`stride` runs from -1 to 1 with the step."""
    ends = ENDS.copy()
    ends[:, 1, 0] += SWING * stride
    ends = place(pose, ends.reshape(-1, 3) * height).reshape(-1, 2, 3)
    pixels, depth = project(ends)
    start, end = (pixels @ [1, 1j]).T[..., None]
    cap = CAP * np.exp(1j * np.angle(end - start)) * (RADIUS * height * focal / depth[:, 0])[:, None]
    outlines = np.hstack([end + cap, start - cap])
    shapes = list(zip(np.dstack([outlines.real, outlines.imag]), colours[CLOTH] * SHADE, strict=True))
    far = np.linalg.norm(ends[:, 0] - eye, axis=1) + np.array([1, 1, 0, 0, 0, 0, -1, -1])  # legs, trunk, head
    return [shapes[limb] for limb in np.argsort(-far)]


def vehicle(hull: np.ndarray, colour: np.ndarray, eye: np.ndarray, project: Project) -> list[Shape]:
    sills = hull[4:8].copy()
    sills += (np.c_[hull[8:, :2], sills[:, 2]] - sills) * 0.45  # the cabin stands behind a bonnet
    faces = np.concatenate([hull[:8][SIDES], np.concatenate([sills, hull[8:]])[SIDES]])
    normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 3] - faces[:, 0])
    light = 0.72 + 0.3 * normals @ SUN / np.linalg.norm(normals, axis=1)
    outlines = project(faces)[0]
    shapes = []
    for face in np.flatnonzero((normals * (eye - faces[:, 0])).sum(1) > 0):
        shapes.append((outlines[face], colour * light[face]))
        shapes += [(weights @ outlines[face], paint) for weights, paint in TRIM[face]]
    return shapes
