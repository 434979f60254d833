"""COCO's JSON: one file for a split, with the images beside it or in a folder nearby."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mvtrack.errors import InputError
from mvtrack.io.datasets.image_sets.labelled_image import IGNORED, LabelledImage, image_size

STRETCH = 0.02  # by which an image's shape may differ from the one that the file states


def read(file: Path) -> list[LabelledImage]:
    try:
        content = json.loads(file.read_bytes())
        names = {str(category["id"]): str(category["name"]) for category in content["categories"]}
        annotations = defaultdict(list)
        for annotation in content["annotations"]:
            annotations[str(annotation["image_id"])].append(annotation)
        images = [_read_image(file, e, annotations.pop(str(e["id"]), []), names) for e in content["images"]]
    except KeyError as error:
        raise InputError(f"{file} is not a whole set in COCO's format: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{file} is not a set of boxes in COCO's format: {error}") from None
    if annotations:
        raise InputError(f"{file} has boxes for image {next(iter(annotations))}, which it does not list")
    return images


def _read_image(file: Path, entry: Any, annotations: Sequence[Any], names: dict[str, str]) -> LabelledImage:
    image = _locate(file, entry["file_name"])
    size = image_size(image)
    stated = float(entry.get("width") or size[0]), float(entry.get("height") or size[1])
    scale = np.divide(size, stated)
    if not abs(scale[0] / scale[1] - 1) <= STRETCH:
        raise InputError(
            "{} is {}x{} when upright, but {} was labelled at {:g}x{:g}".format(image, *size, file, *stated)
        )
    boxes = np.array([a["bbox"] for a in annotations], float).reshape(len(annotations), 4)
    if not np.isfinite(boxes).all():
        raise ValueError(f"a box of {image.name} is not four numbers")
    boxes[:, 2:] += boxes[:, :2]
    classes = [
        IGNORED if int(a.get("iscrowd") or a.get("ignore") or 0) else names[str(a["category_id"])]
        for a in annotations
    ]
    return LabelledImage.of(image, size, boxes * np.tile(scale, 2), classes)


def _locate(file: Path, name: str) -> Path:
    """`annotations/instances_train2017.json` has its images in `train2017/`, `images/train2017/` or so."""
    given, split = Path(name.replace("\\", "/")), file.stem.rpartition("_")[2]
    for root in (file.parent, file.absolute().parent.parent):
        for folder in (root / split, root / "images" / split, root, root / "images", root / "data"):
            for path in (folder / given, folder / given.name):
                if path.is_file():
                    return path
    raise InputError(f"{file} lists {name}, which is not beside it, nor in images/ or {split}/")
