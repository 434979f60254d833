"""Finding a set of labelled images, and its splits, in VisDrone's, YOLO's or COCO's layout."""

import re
from pathlib import Path

from mvtrack.io.datasets.image_sets import coco, visdrone, yolo
from mvtrack.io.datasets.image_sets.labelled_image import LabelledImage, check_labels
from mvtrack.io.file_names import files_in, folders_in

SPLITS = {
    "train": re.compile("(?<![a-z])train", re.IGNORECASE),
    "val": re.compile("(?<![a-z])val(id|idation)?(?![a-z])", re.IGNORECASE),
    "test": re.compile("(?<![a-z])test", re.IGNORECASE),
}
JSON_HEAD = 1 << 16  # bytes in which a COCO file shows one of its keys
COCO_KEY = re.compile(rb'"(file_name|bbox|category_id|supercategory|licenses)"')


def is_image_set(path: Path) -> bool:
    return bool(_sources(path) or _split_folders(path))


def read_split(path: Path, split: str) -> list[LabelledImage]:
    """The images that the set at `path` has for a split. A set that is not split is all for training."""
    sources = _sources(path)
    if sources and sources[0].suffix != ".json" and not sources[0].is_dir():
        images = yolo.read(sources[0], split)
    else:
        parts = [(_split_of(source) if len(sources) > 1 else "train", source) for source in sources]
        if not parts:
            parts = [(_split_of(folder), s) for folder in _split_folders(path) for s in _sources(folder)]
        images = [image for name, source in parts if name == split for image in _read(source)]
    if images:
        check_labels(images, path)
    return images


def read_held_out(path: Path) -> list[LabelledImage]:
    """The images to score a detector on: the validation split, else the test split, else all."""
    return read_split(path, "val") or read_split(path, "test") or read_split(path, "train")


def _read(source: Path) -> list[LabelledImage]:
    if source.is_dir():
        return visdrone.read(source)
    return coco.read(source) if source.suffix == ".json" else yolo.read(source, "train")


def _sources(path: Path) -> list[Path]:
    """The files that describe the set at `path`, or its folder where it has none."""
    if path.is_file():
        return [path] if path.suffix.lower() in (".json", *yolo.SUFFIXES) else []
    if (path / "gt").is_dir():  # a scene, whatever else it holds
        return []
    if visdrone.holds(path):
        return [path]
    if described := [file for file in files_in(path, yolo.SUFFIXES) if b"names" in file.read_bytes()]:
        return [min(described, key=lambda file: file.stem != "data")]
    if (path / yolo.CLASS_LIST).is_file() and (path / "images").is_dir():
        return [path / yolo.CLASS_LIST]
    files = [*files_in(path, [".json"]), *files_in(path / "annotations", [".json"])]
    return [file for file in files if file.name.startswith("instances")] or list(filter(_is_coco, files))


def _is_coco(file: Path) -> bool:
    with file.open("rb") as content:
        return bool(COCO_KEY.search(content.read(JSON_HEAD)))


def _split_folders(path: Path) -> list[Path]:
    return [folder for folder in folders_in(path) if _sources(folder)]


def _split_of(path: Path) -> str:
    return next((split for split, pattern in SPLITS.items() if pattern.search(path.stem)), "train")
