"""One camera from its own boxes: its tilt, roll and height, and what little they tell of its lens."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from mvtrack.calibrate.bundle import Bundle
from mvtrack.calibrate.least_squares import Term, Unknowns, factorise
from mvtrack.calibrate.scale import measure_scale
from mvtrack.geometry import lens
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.ground_plane import GroundPlane
from mvtrack.geometry.places import locate
from mvtrack.geometry.rig import Scale
from mvtrack.geometry.sightings import Sightings
from mvtrack.joins import paired
from mvtrack.tables import Observation

SAMPLES = 300
SPACING = 0.8  # seconds between a track's samples, at least
STRIDE = 0.4  # metres a second from which a target is on its way somewhere
OWN_PACE, COMMON_PACE = 0.2, 0.3  # how far a log speed is from its target's, and that from all targets'
BIAS = 2.0  # times the errors that independent boxes would leave: a detector's are not
TURN_ERROR = 0.015  # radians, at least
VARIED = 0.05  # deviations
GIVEN = Scale("rig")


@dataclass(frozen=True)
class Estimate:
    """A camera above the origin, and the main ways in which it may be wrong."""

    camera: Camera
    variants: list[Camera]  # each VARIED off, in independent ways
    scale: Scale = GIVEN


def estimate_camera(view: Observation, sightings: Sightings, times: np.ndarray, people: bool) -> Estimate:
    camera = _from_sizes(view, sightings, people)
    seen = thin(sightings.orient(camera, times), times)
    bundle = Bundle({0: camera}, {0: seen})
    bundle.poses.free = np.array([1, 1, 0, 0, 0, 1], bool)  # its heading and place are the frame of reference
    bundle.lenses.free = np.array([[1, 0, 0, 1, 0]], bool)
    _add_pace(bundle, times)
    information = bundle.solve(10)
    last = np.eye(information.shape[0], 5, 5 - information.shape[0])
    covariance = factorise(information + 1e-9 * sparse.eye_array(len(last))).solve(last)[-5:]
    # A lens is never less sure than it was before any box, and the pose follows it.
    order = [3, 4, 0, 1, 2]
    ways = np.linalg.cholesky(covariance[np.ix_(order, order)] + 1e-12 * np.eye(5)).T
    least = np.maximum(BIAS * ways.diagonal(), [0.3, 0.05, TURN_ERROR, TURN_ERROR, 0])
    ways *= (np.minimum(least, [*lens.SPREAD[[0, 3]], 0.3, 0.1, np.inf]) / ways.diagonal())[:, None]
    camera, poses, lenses = bundle.cameras()[0], bundle.poses.values.copy(), bundle.lenses.values.copy()
    variants = []
    for way in ways[:4] * VARIED:
        bundle.lenses.values[:], bundle.poses.values[:] = lenses, poses
        bundle.lenses.values[0, [0, 3]] += way[:2]
        bundle.poses.values[0, [0, 1, 5]] += way[2:]
        variants.append(bundle.cameras()[0])
    factor, scale = measure_scale(bundle)
    camera, *variants = (replace(each, centre=factor * each.centre) for each in (camera, *variants))
    return Estimate(camera, variants, scale)


def _from_sizes(view: Observation, sightings: Sightings, people: bool) -> Camera:
    """From the plane in which the boxes' sizes put them, at a usual focal length."""
    K, dist = lens.intrinsics(lens.USUAL, view.size)
    down = GroundPlane.of(view, people).lift[2] @ K
    down /= np.linalg.norm(down)
    right = np.array([1, 0, 0]) - down[0] * down
    right /= np.linalg.norm(right)
    rotation = np.column_stack([right, np.cross(right, down), -down])
    camera = Camera(view.size, K, dist, rotation[None], np.array([[0, 0, 10.0]]))
    some = sightings.solids[:: len(sightings) // SAMPLES + 1]
    for _ in range(3):  # the prior on stature holds each round back
        stature = np.median(locate(camera, some).mean[:, 2]).clip(0.1, 10)
        camera = replace(camera, centre=camera.centre / stature)
    return camera


def thin(sightings: Sightings, times: np.ndarray) -> Sightings:
    """About SAMPLES, of whole tracks, so that each shows how its size changes as it moves."""
    if not len(sightings):
        return sightings
    track, count = np.unique(sightings.id, return_inverse=True, return_counts=True)[1:]
    seconds = count * (np.median(np.diff(times)) if len(times) > 1 else 1)
    spacing = np.maximum(SPACING, seconds / max(SAMPLES / len(count), 10))
    kept = sightings[np.unique(paired(track, (times[sightings.step] - times[0]) // spacing[track]), True)[1]]
    track = np.unique(kept.id, return_inverse=True)[1]
    longest = np.argsort(-np.bincount(track), kind="stable")
    return kept[np.isin(track, longest[: 1 + np.bincount(track)[longest].cumsum().searchsorted(SAMPLES)])]


def _add_pace(bundle: Bundle, times: np.ndarray) -> None:
    """Targets go as fast towards the camera as across it, which tells depth from width, and so the lens."""
    first = np.flatnonzero(np.diff(bundle.target) == 0)
    seconds, (a, b) = np.diff(times[bundle.step])[first], (bundle.place[first], bundle.place[first + 1])

    def log_speed(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return np.log(np.hypot(*(end - start).T) / seconds + 1e-3)[:, None]

    moving = (log_speed(bundle.places.values[a], bundle.places.values[b])[:, 0] > np.log(STRIDE)) & (
        seconds < 3
    )
    if not moving.any():
        return
    a, b, seconds, who = a[moving], b[moving], seconds[moving], bundle.target[first[moving]]
    targets, who = np.unique(who, return_inverse=True)
    usual = np.median(log_speed(bundle.places.values[a], bundle.places.values[b]))
    own, common = Unknowns(np.full((len(targets), 1), usual)), Unknowns(np.full((1, 1), usual))
    bundle.tables[2:2] = [own, common]
    each = np.arange(len(targets))
    bundle.terms += [
        Term(
            lambda p, q, pace: (log_speed(p, q) - pace) / OWN_PACE,
            [(bundle.places, a), (bundle.places, b), (own, who)],
            True,
        ),
        Term(lambda pace, mean: (pace - mean) / COMMON_PACE, [(own, each), (common, 0 * each)], True),
    ]
