"""What the user knows of the cameras, from `--rig` and `--points`, checked against the views of a run."""

import logging
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes
from mvtrack.errors import InputError
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.rig import Rig
from mvtrack.io.file_names import RIG, is_output
from mvtrack.io.points import Sizes, point_files, read_points
from mvtrack.settings import Linking

HIGHEST = 1000.0  # metres; a rig with every camera above this is in millimetres
WIDTHS = (0.02, 25.0)  # metres between which a typical target is wide
DEGREES = 1e-4  # a width below this is in degrees
OFF_CENTRE = 0.3  # of half the frame's side
SAMPLE = 1000  # boxes


class Survey(NamedTuple):
    """What the user gave. Either part may be empty."""

    rig: Rig
    points: dict[str, np.ndarray]  # by view: rows of u, v, x, y


def read_survey(linking: Linking, sizes: Sizes) -> Survey:
    """The rig holds only the cameras of the views in `sizes`, and nothing about an earlier run's fit."""
    rig = _read_rig(linking.rig, sizes) if linking.rig else Rig()
    known = {name: rig.cameras[name].size if name in rig.cameras else size for name, size in sizes.items()}
    return Survey(rig, read_points(linking.points, known))


def survey_files(linking: Linking, views: Collection[str]) -> list[Path]:
    """Those that a run must not replace. An output's own rig is read first, and may then be."""
    files = list(point_files(linking.points, views).values())
    if linking.rig:
        file = linking.rig / RIG if linking.rig.is_dir() else linking.rig
        files += [] if file.name == RIG and is_output(file.parent) else [file]
    return files


def warn_of_new_views(rig: Rig, views: Collection[str]) -> None:
    if rig.cameras and (new := [name for name in views if name not in rig.cameras]):
        logging.getLogger(__name__).warning(f"--rig has no camera called {', '.join(new)}: calibrating anew")


def check_units(survey: Survey, boxes: Mapping[str, Boxes]) -> None:
    """Refuses a survey under which targets are absurdly large or small, in every view that it covers."""
    rig, points = survey
    edges = {name: spool.sample(own.xyxy, SAMPLE)[:, [[0, 3], [2, 3]]] for name, own in boxes.items()}
    by_rig = [camera.to_ground(edges[name]) for name, camera in rig.cameras.items() if not camera.moves]
    by_points = [_on_plan(own, edges[name]) for name, own in points.items()]
    for option, views in (("--rig", by_rig), *(("--points", [view]) for view in by_points)):
        lengths = (np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) for ends in views)
        widths = [np.nanmedian(length) for length in lengths if np.isfinite(length).any()]
        if widths and (min(widths) > WIDTHS[1] or max(widths) < WIDTHS[0]):
            hint = ". Project degrees of longitude and latitude first, as to UTM" * bool(widths[0] < DEGREES)
            raise InputError(
                f"{option} is not in metres: it makes a typical target {widths[0]:.3g} m wide{hint}"
            )


def _read_rig(path: Path, sizes: Sizes) -> Rig:
    from mvtrack.io.rig import read_rig  # loads scipy

    rig, option = read_rig(path), f"--rig {path}"
    cameras = {name: rig.cameras[name] for name in sizes if name in rig.cameras}
    if not cameras:
        raise InputError(
            f"{option} has {'cameras called ' + ', '.join(rig.cameras) if rig.cameras else 'no camera'}, "
            f"and the views are {', '.join(sizes)}: a camera needs its view's name"
        )
    for name, camera in cameras.items():
        _check_camera(f"{option}: {name}", camera, sizes[name])
    if (lowest := min(camera.centre[:, 2].min() for camera in cameras.values())) > HIGHEST:
        raise InputError(f"{option} is not in metres: its lowest camera is {lowest:.0f} m high")
    groups = {name: rig.groups[name] for name in cameras}
    return Rig(cameras, groups, {group: rig.scales[group] for group in groups.values()})


def _check_camera(where: str, camera: Camera, size: tuple[int, int] | None) -> None:
    stated = "{}x{}".format(*camera.size)
    remedy = 'if the picture was only scaled, scale "size" and the first two rows of "K" alike'
    if size and tuple(size) != camera.size:
        raise InputError(
            f"{where} is {size[0]}x{size[1]}, but its camera is for frames of {stated}: {remedy}"
        )
    # A crop moves the principal point too, but seldom by one factor along both sides.
    across, down = 2 * camera.K[:2, 2] / camera.size
    if abs(across - 1) > OFF_CENTRE and abs(across - down) < across * OFF_CENTRE / 3:
        raise InputError(f'{where} has a "K" for frames {across:.2g} times as large as {stated}: {remedy}')
    if (height := camera.centre[:, 2].min()) <= 0:
        raise InputError(
            f"{where} is not above the ground, but at z = {height:.3g}. The ground is z = 0 and z points up; "
            "rvec and tvec take the world to the camera, as cv2.solvePnP gives them"
        )


def _on_plan(points: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    import cv2  # slow to import

    matrix = cv2.findHomography(points[:, :2], points[:, 2:] - points[0, 2:])[0]
    if matrix is None:
        return np.full(pixels.shape, np.nan)
    mapped = pixels @ matrix[:, :2].T + matrix[:, 2]
    return mapped[..., :2] / mapped[..., 2:]
