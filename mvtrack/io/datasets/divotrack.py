"""DIVOTrack's training labels: one file an image, with rows of class, id, centre and size as fractions."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mvtrack.classes import PERSON
from mvtrack.errors import InputError
from mvtrack.io.mot.checked_rows import COLUMNS, Rows

LABEL_FOLDERS = ("labels_with_ids_cross_view", "labels_with_ids")  # the first has IDs that views share


def label_folders(images: Path) -> list[Path]:
    """Where the labels of an img1 folder may be."""
    *root, kind, split, view, name = ["", "", "", *images.absolute().parts]
    return [Path(*root, labels, split, view, name) for labels in LABEL_FOLDERS if kind == "images"]


def read_divotrack(folder: Path) -> Iterator[Rows]:
    from mvtrack.io.video.images import frame_files, upright_size  # keeps OpenCV out of other runs

    *root, kind, split, view, name = folder.absolute().parts
    if kind != LABEL_FOLDERS[0]:
        logging.getLogger(__name__).warning(
            f"{folder}: views may not share these IDs; add {LABEL_FOLDERS[0]}"
        )
    images = frame_files(Path(*root, "images", split, view, name))
    size = np.array(upright_size(images[0]))
    for frame, image in enumerate(images, 1):
        path = folder / f"{image.stem}.txt"
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines() if path.exists() else []
        numbers, rows = [], []
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    _, identity, x, y, width, height = map(float, line.split())
                except ValueError:
                    raise InputError(
                        f"{path}, line {number}: expected class, id, x, y, width, height"
                    ) from None
                corners = np.array([[x - width / 2, y - height / 2], [x + width / 2, y + height / 2]]) * size
                numbers.append(number)
                rows.append([frame, identity, *corners.ravel(), 1, PERSON, 1])
        yield Rows(path, np.array(rows).reshape(-1, len(COLUMNS)), np.array(numbers), True, ("person",))
