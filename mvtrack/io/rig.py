"""`rig.json`: each view's camera, in OpenCV's conventions."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from mvtrack.errors import InputError
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.rig import Rig, Scale
from mvtrack.io.file_names import RIG
from mvtrack.io.json_fields import Fields
from mvtrack.limits import MAX_DISTANCE, MAX_FRAME_NUMBER, MAX_FRAME_SIDE, MAX_ID

FORMAT = 1
OFF_CENTRE = 0.2  # of the frame's side: a principal point this far from the middle is of another frame size
MOST_TANGENTIAL = 0.03  # p1 and p2 of real lenses are a tenth of this
LENS_TOLERANCE = 0.005  # of the frame's width, between a lens of 8 or more coefficients and the nearest of 5


def read_rig(path: Path | str) -> Rig:
    """From a rig file, or from the output folder that holds one."""
    record = Fields.read(rig_file(Path(path)))
    if (stated := record.number("format", FORMAT)) > FORMAT:
        raise record.error(f"format {stated:g} is newer than this mvtrack, which reads {FORMAT}: upgrade")
    if "views" not in record:
        raise record.error('"views" is missing: a rig is {"format": 1, "views": {NAME: CAMERA, ...}}')
    named = record.inner("views")
    views = {name: named.inner(name) for name in named.values}
    groups = {n: int(v.whole("group", 1, most=MAX_ID)[0]) if "group" in v else 1 for n, v in views.items()}
    return Rig(
        {name: _camera(view) for name, view in views.items()},
        groups,
        {group: _scale(record.inner("scales").inner(str(group))) for group in groups.values()},
        {name: view.number("error", 0) for name, view in views.items() if "error" in view},
        {name: str(note) for name, note in record.inner("notes").values.items()},
    )


def rig_file(path: Path) -> Path:
    if path.is_dir() and not (path / RIG).exists():
        raise InputError(f"{path} holds no {RIG}")
    return path / RIG if path.is_dir() else path


def write_rig(path: Path | str, rig: Rig) -> None:
    views = {name: _describe(camera) | {"group": rig.groups[name]} for name, camera in rig.cameras.items()}
    for name, error in rig.errors.items():
        views[name]["error"] = round(error, 4)
    scales = {group: asdict(scale) for group, scale in rig.scales.items()}
    record = {"format": FORMAT, "views": views, "scales": scales, "notes": rig.notes}
    Path(path).write_text(json.dumps(record) + "\n", encoding="utf-8")


def _scale(scale: Fields) -> Scale:
    return Scale(str(scale.values.get("source", "rig")), scale.number("error", 0))


def _camera(view: Fields) -> Camera:
    width, height = view.whole("size", 2, most=MAX_FRAME_SIDE).tolist()
    matrix = _intrinsics(view)
    poses = view.inner("poses") if "poses" in view else view
    frames = poses.whole("frames", most=MAX_FRAME_NUMBER) if "poses" in view else np.ones(1, int)
    if not len(frames) or (np.diff(frames) <= 0).any():
        raise poses.error('"frames" must increase')
    rotation, tvec = _rotations(poses, len(frames)), poses.numbers("tvec", 3 * len(frames)).reshape(-1, 3)
    if abs(tvec).max() > MAX_DISTANCE:
        raise poses.error(f'"tvec" is past the limit of {MAX_DISTANCE:,} m')
    centre = -np.einsum("pji,pj->pi", rotation, tvec)
    dist = _distortion(view, matrix, (width, height))
    return Camera((width, height), matrix, dist, rotation, centre, frames)


def _intrinsics(view: Fields) -> np.ndarray:
    matrix = view.numbers("K", 9).reshape(3, 3)
    if (
        not np.allclose([matrix[1, 0], *matrix[2]], [0, 0, 0, 1], atol=1e-4)
        or matrix.diagonal()[:2].min() < 5
    ):
        raise view.error('"K" must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels')
    return matrix


def _rotations(poses: Fields, count: int) -> np.ndarray:
    """From rotation vectors, or from the matrices that cv2.Rodrigues makes of them."""
    values = poses.numbers("rvec", 3 * count, 9 * count).reshape(count, -1)
    if values.shape[1] == 3:
        if np.linalg.norm(values, axis=1).max() > 2 * np.pi + 1e-3:
            raise poses.error('"rvec" is more than a full turn: give a rotation vector in radians')
        return Rotation.from_rotvec(values).as_matrix()
    matrices = values.reshape(-1, 3, 3)
    if not np.allclose(matrices @ matrices.mT, np.eye(3), atol=0.01) or np.linalg.det(matrices).min() < 0:
        raise poses.error('"rvec" has nine numbers, which are no rotation matrix')
    return Rotation.from_matrix(matrices).as_matrix()


def _distortion(view: Fields, matrix: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """k1, k2, p1, p2 and k3."""
    given = view.numbers("dist", 0, 4, 5, 8, 12, 14) if "dist" in view else np.zeros(0)
    if (abs(given[2:4]) > MOST_TANGENTIAL).any() and len(given) == 4:
        raise view.error(
            '"dist" is no k1, k2, p1, p2. If it is cv2.fisheye\'s, use cv2.calibrateCamera instead'
        )
    if not given[5:].any():
        return np.pad(given, (0, 5))[:5]
    dist, miss = _nearest_lens(given, matrix, size)
    if not miss <= LENS_TOLERANCE * size[0]:
        raise view.error(
            f'no five coefficients come within {miss:.0f} pixels of "dist": '
            "calibrate without CALIB_RATIONAL_MODEL, or undistort the video"
        )
    return dist


def _nearest_lens(given: np.ndarray, matrix: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, float]:
    """The five coefficients that bend rays most like `given`, and their worst miss in pixels."""
    import cv2  # slow to import

    grid = np.mgrid[0 : size[0] : 17j, 0 : size[1] : 11j].reshape(2, -1).T.copy()
    rays = np.insert(cv2.undistortPoints(grid[:, None], matrix, given).reshape(-1, 2), 2, 1, axis=1)

    def project(dist: np.ndarray) -> np.ndarray:
        return cv2.projectPoints(rays, np.zeros(3), np.zeros(3), matrix, dist)[0].reshape(-1, 2)

    # In the corners of a wide lens, OpenCV may not find the ray.
    rays = rays[np.linalg.norm(project(given) - grid, axis=1) < 0.05 * size[0]]
    if not len(rays):
        return np.zeros(5), np.inf
    straight, bent = project(np.zeros(5)), project(given)
    effects = np.column_stack([(project(unit) - straight).ravel() for unit in np.eye(5)])
    dist = np.linalg.lstsq(effects, (bent - straight).ravel())[0]
    return dist, float(np.linalg.norm(project(dist) - bent, axis=1).max())


def _describe(camera: Camera) -> dict[str, Any]:
    """A moving camera's `rvec` and `tvec` are those of its first pose."""
    rvec = Rotation.from_matrix(camera.rotation).as_rotvec().tolist()
    tvec = (-np.einsum("pij,pj->pi", camera.rotation, camera.centre)).round(5).tolist()
    lens = {"size": camera.size, "K": camera.K.round(4).tolist(), "dist": camera.dist.round(7).tolist()}
    poses = {"poses": {"frames": camera.frames.tolist(), "rvec": rvec, "tvec": tvec}} if camera.moves else {}
    return lens | {"rvec": rvec[0], "tvec": tvec[0]} | poses
