"""Scoring a detector on a set of labelled images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mvtrack.boxes import Boxes, iou
from mvtrack.classes import UNKNOWN, label_of, names_by_label
from mvtrack.detect import load_detector
from mvtrack.detect.search import Search
from mvtrack.errors import InputError
from mvtrack.io.datasets.image_sets import read_held_out
from mvtrack.io.datasets.image_sets.labelled_image import LabelledImage, classes_in
from mvtrack.io.video.view import open_view
from mvtrack.metrics.average_precision import OVERLAPS, Detections, average_precision
from mvtrack.progress import Progress, silent
from mvtrack.settings import Detecting, Linking

# Scored once more as one class, since a tracker does not mind a truck that is taken for a bus.
VEHICLES = ("car", "bus", "truck", "tricycle", "awning tricycle")
WEIGHTS = (".safetensors", ".pth")

Scores = dict[str, float]  # ap50, ap and targets


@dataclass(frozen=True)
class DetectorScores:
    classes: dict[str, Scores]
    vehicles: Scores
    overall: Scores  # the mean over the classes, and the sum of their targets


def evaluate_detector(images: Path | str, model: Path | str, progress: Progress = silent) -> DetectorScores:
    """The AP of `model`, which is what `--weights` or `--detector` takes, run as `track` runs it."""
    labelled = read_held_out(Path(images))
    if not labelled:
        raise InputError(f"{images} holds no labelled images in VisDrone's, YOLO's or COCO's layout")
    ours = Path(model).suffix.lower() in WEIGHTS
    detecting = Detecting() if ours else Detecting(detector=str(model))
    search = Search(load_detector(detecting, Linking(weights=Path(model) if ours else None)), detecting)
    found = []
    for image in labelled:
        found.append(detect_in(image, search))
        progress("images", len(found), len(labelled))
    return score_detections(labelled, found)


def detect_in(image: LabelledImage, search: Search) -> Boxes:
    view = open_view(image.path, image.path.stem)
    tiles = search.choose_tiles(view, 1, 1)
    size = search.frame_size(view, tiles)
    [boxes] = search([pixels for _, pixels in view.read([1], size)], [tiles])
    return replace(boxes, xyxy=boxes.xyxy * np.tile(np.divide(image.size, size), 2))


def score_detections(images: Sequence[LabelledImage], found: Sequence[Boxes]) -> DetectorScores:
    """Classes are compared as `track` reports them, so a van is a car. A nameless box may be of any."""
    labels = {name: label_of(name) for name in classes_in(images)}
    truth = [np.array([labels[name] for name in image.names], int) for image in images]

    def score(wanted: Sequence[int]) -> Scores:
        candidates = []
        for image, true, boxes in zip(images, truth, found, strict=True):
            boxes = boxes[np.isin(boxes.label, [UNKNOWN, *wanted])]
            overlap = iou(boxes.xyxy[:, None], image.xyxy[np.isin(true, wanted)])
            candidates.append(Detections(boxes.score, overlap, image.ignores(boxes.xyxy)))
        precisions = [average_precision(candidates, least) for least in OVERLAPS]
        targets = sum(image.overlap.shape[1] for image in candidates)
        return {"ap50": precisions[0], "ap": float(np.mean(precisions)), "targets": targets}

    names = names_by_label(labels)
    classes = {names[label]: score([label]) for label in sorted(set(labels.values()))}
    overall = {name: float(np.mean([row[name] for row in classes.values()])) for name in ("ap50", "ap")}
    vehicles = score([label_of(name) for name in VEHICLES])
    return DetectorScores(classes, vehicles, overall | {"targets": sum(map(len, truth))})
