"""`--points`: pixels of a view, and where they lie on the user's plan."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from mvtrack.errors import InputError
from mvtrack.io.csv_columns import read_columns
from mvtrack.io.file_names import files_in
from mvtrack.limits import MAX_DISTANCE, MAX_FRAME_SIDE, MAX_POINTS

Sizes = Mapping[str, tuple[int, int] | None]
"""Each view's frame size, where it is known."""

FEWEST = 4
SAMPLE = 30  # points whose triangles are compared
THIN = 0.005  # the width of some points over their length, under which they lie on a line
REVERSED = 0.15  # the share of the triangles' area that a lens or loose clicks may turn over


def read_points(paths: Sequence[Path], sizes: Sizes) -> dict[str, np.ndarray]:
    """Rows of u, v, x, y by view, from `<view>.csv` files or folders of them."""
    return {view: _read(file, sizes[view]) for view, file in point_files(paths, sizes).items()}


def point_files(paths: Sequence[Path], views: Collection[str]) -> dict[str, Path]:
    named = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"--points {path}: no such file or folder")
        files = files_in(path, {".csv"}) if path.is_dir() else [path]
        if not files:
            raise InputError(f"--points {path}: it holds no <view>.csv")
        # Files of other cameras may lie beside these, unless one of them could be a misnamed one.
        if {file.stem for file in files} >= set(views):
            files = [file for file in files if file.stem in views]
        named += files
    found: dict[str, Path] = {}
    for file in named:
        if file.stem not in views:
            raise InputError(
                f"{file}: there is no view '{file.stem}'; name it after one of {', '.join(views)}"
            )
        if not found.setdefault(file.stem, file).samefile(file):
            raise InputError(f"{found[file.stem]} and {file} are both points of {file.stem}: give one")
    return found


def _read(path: Path, size: tuple[int, int] | None) -> np.ndarray:
    columns = read_columns(path, "uvxy")
    frame = "the {}x{} frame: click on a frame at its full size".format(*size) if size else "any frame"
    for name, side in zip("uv", size or (MAX_FRAME_SIDE,) * 2, strict=True):
        columns.require(abs(columns.values[name] - side / 2) <= side / 2 + 1, name, f"is outside {frame}")
        pixel = columns.values[name]
        fine, small = pixel.round(1) != pixel, (pixel >= 1) & (pixel < MAX_FRAME_SIDE / 1000)
        if not fine[~small].any():
            columns.require(~(fine & small), name, "seems to have a thousands separator: leave that out")
    for name in "xy":
        near = abs(columns.values[name]) <= MAX_DISTANCE
        columns.require(near, name, f"is past the limit of {MAX_DISTANCE:,} m")
    points = np.unique(np.column_stack([columns.values[name] for name in "uvxy"]), axis=0)
    if not FEWEST <= len(points) <= MAX_POINTS:
        raise InputError(f"{path} has {len(points)} different points: give from {FEWEST} to {MAX_POINTS:,}")
    pixels, places = points[:, :2], points[:, 2:]
    if pixels.max() <= 1:
        raise InputError(f"{path}: u and v are fractions of the frame: give them in pixels")
    for where, side_points in (("on the plan", places), ("in the picture", pixels)):
        if _on_a_line(side_points):
            raise InputError(
                f"{path}: {where}, the points lie on a line, or all but one do: "
                "give four that span an area, such as a rectangle's corners"
            )
    _check_handedness(path, points[np.linspace(0, len(points) - 1, min(len(points), SAMPLE)).astype(int)])
    return points


def _on_a_line(points: np.ndarray) -> bool:
    """Whether they are thin once some one of them is left out."""
    centred, count = points - points.mean(axis=0), len(points)
    scatter = centred.T @ centred - count / (count - 1) * centred[:, :, None] * centred[:, None]
    across, along = np.linalg.eigvalsh(scatter).T
    return bool((across <= THIN**2 * along).any())


def _check_handedness(path: Path, points: np.ndarray) -> None:
    """A camera above the ground keeps the sense in which each triangle turns, but its v runs downward."""
    a, b, c = points[list(combinations(range(len(points)), 3))].swapaxes(0, 1)
    areas = np.linalg.det(np.stack([b - a, c - a], axis=1).reshape(-1, 2, 2, 2).swapaxes(1, 2))
    weight = np.sqrt(abs(areas.prod(axis=1)))
    turned = weight[areas.prod(axis=1) > 0].sum()
    if turned > (1 - REVERSED) * weight.sum():
        raise InputError(
            f"{path}: the plan is mirrored, as when its y runs down a picture: negate y. "
            "Seen from above, with x to the right, y must point up"
        )
    if turned > REVERSED * weight.sum():
        raise InputError(
            f"{path}: no camera sees these places at these pixels: are two of the points swapped?"
        )
