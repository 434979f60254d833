"""Labelled images without identities, whatever layout they came in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from mvtrack.boxes import areas, centres, sizes
from mvtrack.classes import plain_name
from mvtrack.errors import InputError
from mvtrack.io.limit_checks import check_footage
from mvtrack.io.video.images import upright_size

IGNORED = "ignored"  # as a class: a region whose targets were not labelled
IGNORED_NAMES = (IGNORED, "ignore", "ignoredregion", "ignoredregions", "ignoreregion", "dontcare")
MAX_OUTSIDE = 0.15  # the share of boxes that may lie mostly outside their images


@dataclass(frozen=True)
class LabelledImage:
    path: Path
    size: tuple[int, int]  # upright
    xyxy: np.ndarray  # (N, 4) its targets, in pixels
    names: np.ndarray  # (N,) their classes
    ignored: np.ndarray  # (M, 4) regions in which nothing counts as false
    outside: int  # how many of its labels lay mostly outside it

    @classmethod
    def of(cls, path: Path, size: tuple[int, int], xyxy: np.ndarray, names: Sequence[str]) -> Self:
        """Cuts the boxes to the image, and sets the ignored regions apart."""
        inside = xyxy.clip(0, np.tile(size, 2))
        region = np.array([plain_name(name) in IGNORED_NAMES for name in names], bool)
        real = (sizes(inside) > 0).all(axis=1)
        outside = ((areas(inside) < areas(xyxy) / 2) | (sizes(xyxy) < 0).any(axis=1)).sum()
        targets = real & ~region
        return cls(path, size, inside[targets], np.array(names, str)[targets], inside[real & region], outside)

    def pixels(self) -> np.ndarray:
        image = cv2.imdecode(np.fromfile(self.path, np.uint8), cv2.IMREAD_COLOR_RGB)
        if image is None:
            raise InputError(f"{self.path} is damaged: replace it, or take it out of the set")
        return image

    def ignores(self, xyxy: np.ndarray) -> np.ndarray:
        """Whether each box is centred in an ignored region."""
        centre = centres(xyxy)[:, None]
        inside: np.ndarray = (centre >= self.ignored[:, :2]) & (centre <= self.ignored[:, 2:])
        return (inside[..., 0] & inside[..., 1]).sum(axis=1) > 0


def classes_in(images: Sequence[LabelledImage]) -> tuple[str, ...]:
    return tuple(np.unique(np.concatenate([image.names for image in images])).tolist())


def check_labels(images: Sequence[LabelledImage], source: Path) -> None:
    outside, count = sum(image.outside for image in images), sum(len(image.xyxy) for image in images)
    if outside > MAX_OUTSIDE * count:
        worst = max(images, key=lambda image: image.outside)
        raise InputError(
            f"the labels in {source} do not fit their images: {outside} boxes lie mostly outside, "
            f"as in {worst.path.name}. Were the images resized, or the columns written in another order?"
        )
    if not count:
        raise InputError(f"{source}: there is no labelled box in its {len(images)} images")


def image_size(path: Path) -> tuple[int, int]:
    try:
        size = upright_size(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read as an image: {error.strerror or 'it is damaged'}") from None
    check_footage(path, size, 1)
    return size


def read_text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def number_rows(path: Path, columns: str, separator: str | None) -> Iterator[tuple[str, list[float]]]:
    """Each row of a label file that starts with these columns, and its place for a message."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        place, line = f"{path}, line {number}", line.strip().rstrip(",")
        if not line or line.startswith("# "):
            continue
        try:
            row = [float(cell) for cell in line.split(separator)]
        except ValueError:
            row = [np.nan]
        if len(row) < len(columns.split(separator)) or not np.isfinite(row).all():
            raise InputError(f"{place}: expected the numbers '{columns}', not {line[:80]!r}")
        yield place, row
