"""From labelled scenes to a job for the loop."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mvtrack.backends import backend
from mvtrack.boxes import areas
from mvtrack.classes import names_by_label
from mvtrack.errors import InputError
from mvtrack.fingerprint import fingerprint
from mvtrack.nets.design import COARSEST, DLA, PAPER_SIZE, Design, padded
from mvtrack.nets.light import LightTrunk
from mvtrack.progress import Progress, silent
from mvtrack.train.job import Job
from mvtrack.train.process_group import ProcessGroup
from mvtrack.train.recipe import MODELS, Training
from mvtrack.train.scenes.frame_store import FrameStore, LabelledView, moments_of
from mvtrack.train.scenes.labelled_views import read_labelled_views
from mvtrack.train.scenes.pairs import training_batch, validation_batches
from mvtrack.train.split import split
from mvtrack.train.start import starting_network

SMALL_TARGET = 40.0  # pixels: the root of the area that all but the smallest targets keep
SMALLEST = 0.05
PAPER_EMBEDDING = 512


def scene_job(
    scenes: Sequence[Path],
    labels: Path | None,
    validation: Sequence[Path],
    training: Training,
    processes: ProcessGroup,
    scratch: Path,
    progress: Progress,
) -> Job:
    views = read_labelled_views(scenes, labels, training.frames, training.read_as)
    checks = read_labelled_views(validation, None, None, training.read_as)
    moments, held = split(moments_of(views), moments_of(checks))
    if len(moments) < processes.size:
        raise InputError(f"{len(moments)} labelled frames are too few for {processes.size} processes")
    network = starting_network(design_for(views, training), training)
    if isinstance(network.trunk, LightTrunk) and (training.pretrained or training.weights):
        network.trunk.freeze_stem()
    # Each process decodes only its own share.
    store = FrameStore(views, moments[processes.rank :: processes.size], network.design, scratch, progress)
    held_out = (
        FrameStore(checks or views, held, network.design, scratch, silent) if processes.is_main else store
    )
    objective = backend(MODELS, training.model)(network, store, training)
    return Job(
        objective,
        partial(training_batch, store, training.batch, objective.crowding),
        partial(validation_batches, held_out, training.batch),
        sum(map(len, moments)),
        fingerprint(*(view.key() for view in views + checks)),
    )


def design_for(views: Sequence[LabelledView], training: Training) -> Design:
    names = names_by_label(name for view in views for name in view.classes)
    labels = np.unique(np.concatenate([view.boxes.label for view in views]))
    size = input_size(views, training.image_size)
    design = Design(training.backbone, tuple(names[label] for label in labels), size)
    if training.backbone == DLA:
        return replace(design, size=size if training.image_size else PAPER_SIZE, embedding=PAPER_EMBEDDING)
    return design


def input_size(views: Sequence[LabelledView], long_side: int | None) -> tuple[int, int]:
    """By default the least size at which small targets stay plain, up to the frames' own and the paper's."""
    own = max(max(view.source.size) for view in views)
    if long_side is None:
        shares = np.concatenate([np.sqrt(areas(view.boxes.xyxy)) / max(view.source.size) for view in views])
        long_side = padded(min(SMALL_TARGET / np.quantile(shares, SMALLEST), own, PAPER_SIZE[0]))
    short = max(min(view.source.size) for view in views) * long_side / own
    return long_side, min(max(round(short / COARSEST), 1) * COARSEST, long_side)
