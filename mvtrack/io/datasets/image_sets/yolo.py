"""YOLO's layout: a `data.yaml` that names the classes and the splits, and `labels/` beside each `images/`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mvtrack.errors import InputError
from mvtrack.io.datasets.image_sets.labelled_image import LabelledImage, image_size, number_rows, read_text
from mvtrack.io.file_names import IMAGE_SUFFIXES, files_in, folders_in

SUFFIXES = (".yaml", ".yml")
CLASS_LIST = "classes.txt"  # what labelling tools export in place of a data.yaml
COLUMNS = "class x y width height"
IN_PIXELS = 2.0  # coordinates are shares of the image's sides, which rounding takes a little over 1


def read(file: Path, split: str) -> list[LabelledImage]:
    """The images of one split; none if the file does not list it."""
    settings = _settings(file)
    names = settings["names"]
    names = names if isinstance(names, dict) else dict(enumerate(names))
    names = {str(number): str(name) for number, name in names.items()}
    entries = settings.get(split) or []
    return [
        _read_image(image, names, "kpt_shape" in settings)
        for entry in (entries if isinstance(entries, list) else [entries])
        for image in _images_at(_locate(entry, file, settings.get("path") or ""))
    ]


def _settings(file: Path) -> dict[str, Any]:
    if file.name == CLASS_LIST:
        return {"names": [name.strip() for name in read_text(file).splitlines()], "train": "images"}
    try:
        settings = yaml.load(file.read_bytes(), yaml.BaseLoader)  # all is text, so a class may be "no"
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    if not (isinstance(settings, dict) and isinstance(settings.get("names"), dict | list)):
        raise InputError(f"{file} needs `names`, the list of its classes, and `train`, its folder of images")
    return {key: None if value in ("null", "~") else value for key, value in settings.items()}


def _locate(entry: object, file: Path, root: object) -> Path:
    """A set is often moved with its `path` unchanged, and Roboflow writes `../train` for `train`."""
    entry, root = (str(part).replace("\\", "/") for part in (entry, root))
    tried = [file.parent / root / entry, Path(root, entry), file.parent / entry.removeprefix("../")]
    tails = (Path(entry).parts[start:] for start in range(1, len(Path(entry).parts) - 1))
    for path in (*tried, *(file.parent.joinpath(*tail) for tail in tails)):
        if path.exists():
            return path
    raise InputError(f"{file} names {entry}, and there is no {tried[0]}")


def _images_at(path: Path) -> Iterator[Path]:
    if path.is_file():  # a list of images
        yield from (_locate(line.strip(), path, "") for line in read_text(path).splitlines() if line.strip())
    yield from files_in(path, IMAGE_SUFFIXES)
    for folder in folders_in(path):
        yield from _images_at(folder)


def _read_image(image: Path, names: Mapping[str, str], keypoints: bool) -> LabelledImage:
    """An image without a label file has no targets. Outlines and oriented boxes give their bounds."""
    before, found, after = f"/{image.absolute().as_posix()}".rpartition("/images/")
    places = (Path(f"{before[1:]}/labels/{after}") if found else image, image)
    file = next(filter(Path.is_file, (place.with_suffix(".txt") for place in places)), None)
    size, boxes, classes = image_size(image), [], []
    for place, (number, *row) in number_rows(file, COLUMNS, None) if file else ():
        if f"{number:g}" not in names:
            raise InputError(f"{place}: class {number:g} is not among the set's {len(names)} names")
        outline = len(row) >= 6 and not keypoints
        points = np.reshape(row[: len(row) // 2 * 2 if outline else 4], (-1, 2))
        if points.max() > IN_PIXELS:
            raise InputError(f"{place}: YOLO's coordinates are shares of the image's sides, from 0 to 1")
        corners = points if outline else points[0] + points[1] * [[-0.5], [0.5]]
        boxes.append([corners.min(axis=0) * size, corners.max(axis=0) * size])
        classes.append(names[f"{number:g}"])
    return LabelledImage.of(image, size, np.reshape(boxes, (-1, 4)), classes)
