"""`mvtrack train`: from labelled scenes or images to a weights file."""

import math
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import torch

from mvtrack.detect.device import choose_device
from mvtrack.errors import InputError
from mvtrack.fingerprint import fingerprint
from mvtrack.io.datasets.image_sets import is_image_set
from mvtrack.io.output.folder import locked
from mvtrack.nets import weights
from mvtrack.nets.design import is_ours
from mvtrack.progress import Progress, silent
from mvtrack.report.plots import write_plot
from mvtrack.train.checkpoint import Checkpoint
from mvtrack.train.images.job import image_job
from mvtrack.train.loop import Loop
from mvtrack.train.process_group import join_process_group
from mvtrack.train.recipe import Training
from mvtrack.train.scenes.job import scene_job


@dataclass(frozen=True)
class Trained:
    steps: int
    seconds: float
    best_step: int
    score: float  # on validation, at that step
    curves: Path


def train(
    scenes: Sequence[Path],
    out: Path,
    training: Training = Training(),  # noqa: B008 (frozen)
    labels: Path | None = None,
    validation: Sequence[Path] = (),
    progress: Progress = silent,
) -> Trained | None:
    """Writes the network that validated best to `out`. Under `torchrun`, only the first process answers."""
    device = choose_device(training.device)
    if out.exists() and not is_ours(out):
        raise InputError(f"{out} exists and is not a network from `mvtrack train`: choose another file name")
    sets = [path for path in (*scenes, *validation) if is_image_set(path)]
    if others := sets and [path for path in (*scenes, *validation) if path not in sets]:
        raise InputError(f"{sets[0]} is a set of labelled images, and {others[0]} is not: give one kind")
    if sets and (labels or training.frames or training.model != Training.model):
        raise InputError(f"{sets[0]} is a set of labelled images: --labels, --frames and --model need scenes")
    work, plot = out.with_name(f"{out.name}.training"), out.with_name(f"{out.name}.losses.png")

    with join_process_group(device) as processes, locked(work) if processes.is_main else nullcontext():
        progress = progress if processes.is_main else silent
        torch.manual_seed(training.seed)
        out.parent.mkdir(parents=True, exist_ok=True)
        if sets:
            job = image_job(scenes, validation, training, progress)
        else:
            job = scene_job(scenes, labels, validation, training, processes, out.parent, progress)
        key = fingerprint(training, training.weights, processes.size, device, job.key)
        state = processes.broadcast(Checkpoint.resume(work, key) if processes.is_main else Checkpoint(key))
        steps = training.steps or training.epochs * math.ceil(job.epoch / training.batch / processes.size)
        Loop(job, training, processes, state).run(steps, work, progress)
        if not processes.is_main:
            return None
        job.objective.load_state_dict(state.best)
        weights.save(out, job.objective.network, dict(job.objective.heads.items()))
        curves = {name: {name: (list(curve), list(curve.values()))} for name, curve in state.curves.items()}
        write_plot(plot, curves, "step", out.name)
        Checkpoint.forget(work)
    with suppress(OSError):  # the lock removes only a folder that it made, and a resumed run finds one
        work.rmdir()
    return Trained(state.step, state.seconds, state.best_step, state.best_score, plot)
