"""From sets of labelled images to a job for the loop."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from mvtrack.classes import plain_name
from mvtrack.detect.device import cores
from mvtrack.errors import InputError
from mvtrack.fingerprint import fingerprint
from mvtrack.io.datasets.image_sets import read_held_out, read_split
from mvtrack.io.datasets.image_sets.labelled_image import LabelledImage, classes_in
from mvtrack.limits import IMAGE_SIZE_RANGE
from mvtrack.nets.design import Design
from mvtrack.progress import Progress
from mvtrack.train.images.crops import Crops
from mvtrack.train.images.objective import DetectionObjective
from mvtrack.train.job import Job
from mvtrack.train.recipe import Training
from mvtrack.train.split import split
from mvtrack.train.start import starting_network


def image_job(
    sets: Sequence[Path], validation: Sequence[Path], training: Training, progress: Progress
) -> Job:
    images = [image for path in sets for image in training_images(path)]
    checks = [i for path in validation for i in read_held_out(path)]
    checks = checks or [i for path in sets for i in read_split(path, "val")]
    classes = tuple({plain_name(name): name for name in classes_in(images)}.values())
    images, held = split(images, checks)
    check_pixels(images + held, progress)

    sizes = Crops(images, classes, training.image_size, training.upright).sizes
    short, long = np.median(np.sort(sizes), axis=0).clip(*IMAGE_SIZE_RANGE).round().astype(int).tolist()
    network = starting_network(Design(training.backbone, classes, (long, short), embedding=0), training)
    crops, held_out = (
        Crops(group, network.design.classes, training.image_size, training.upright)
        for group in (images, held)
    )
    labels = (part.tobytes() for i in images + held for part in (i.xyxy, i.names, i.ignored))
    return Job(
        DetectionObjective(network, training),
        partial(crops.training_batch, training.batch),
        partial(held_out.validation_batches, training.batch),
        np.maximum(sizes.prod(axis=1) / crops.side**2, 1).sum(),
        fingerprint(*(image.path for image in images + held), *labels),
    )


def training_images(path: Path) -> list[LabelledImage]:
    if not (images := read_split(path, "train")):
        raise InputError(f"{path} has no images to train on: it needs a split named train")
    return images


def check_pixels(images: Sequence[LabelledImage], progress: Progress) -> None:
    """A damaged file is named now, and not after hours."""
    with ThreadPoolExecutor(cores()) as pool:
        for done, _ in enumerate(pool.map(lambda image: image.pixels().size, images), 1):
            progress("decoding", done, len(images))
