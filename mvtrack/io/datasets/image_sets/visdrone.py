"""VisDrone-DET: `images/NAME.jpg` beside `annotations/NAME.txt`."""

from pathlib import Path

import numpy as np

from mvtrack.errors import InputError
from mvtrack.io.datasets.image_sets.labelled_image import IGNORED, LabelledImage, image_size, number_rows
from mvtrack.io.file_names import IMAGE_SUFFIXES, files_in

COLUMNS = "left,top,width,height,flag,class"
# Classes that a tracker need not tell apart, such as cars and vans, are one.
NAMES = (
    *(IGNORED, "person", "person", "bicycle", "car", "car", "truck"),
    *("tricycle", "tricycle", "bus", "motorcycle", IGNORED),
)


def holds(folder: Path) -> bool:
    return bool(files_in(folder / "annotations", [".txt"]) and files_in(folder / "images", IMAGE_SUFFIXES))


def read(folder: Path) -> list[LabelledImage]:
    return [
        _read_image(image, folder / "annotations" / f"{image.stem}.txt")
        for image in files_in(folder / "images", IMAGE_SUFFIXES)
    ]


def _read_image(image: Path, labels: Path) -> LabelledImage:
    if not labels.is_file():
        raise InputError(f"{labels} is missing: an image without targets needs an empty file")
    boxes, names = [], []
    for place, (left, top, width, height, flag, number, *_) in number_rows(labels, COLUMNS, ","):
        if number not in range(len(NAMES)):
            raise InputError(f"{place}: VisDrone's classes are 0 to {len(NAMES) - 1}, not {number:g}")
        boxes.append([left, top, left + width, top + height])
        names.append(NAMES[int(number)] if flag else IGNORED)
    return LabelledImage.of(image, image_size(image), np.reshape(boxes, (-1, 4)), names)
