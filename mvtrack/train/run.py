"""`mvtrack train`: from labelled scenes to a weights file."""

import math
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import torch

from mvtrack.backends import backend
from mvtrack.detect.device import choose_device
from mvtrack.errors import InputError
from mvtrack.fingerprint import fingerprint
from mvtrack.io.output.folder import locked
from mvtrack.nets import weights
from mvtrack.nets.design import is_ours
from mvtrack.progress import Progress, silent
from mvtrack.report.plots import write_plot
from mvtrack.train.data import Footage, moments_of, split
from mvtrack.train.labels import read_clips
from mvtrack.train.loop import Loop
from mvtrack.train.settings import MODELS, Training
from mvtrack.train.start import starting_network
from mvtrack.train.state import State
from mvtrack.train.team import joining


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
    clips = read_clips(scenes, labels, training.frames, training.read_as)
    checks = read_clips(validation, None, None, training.read_as)
    moments, held = split(moments_of(clips), moments_of(checks))
    work, plot = out.with_name(f"{out.name}.training"), out.with_name(f"{out.name}.losses.png")

    with joining(device) as team, locked(work) if team.leads else nullcontext():
        if len(moments) < team.size:
            raise InputError(f"{len(moments)} labelled frames are too few for {team.size} processes")
        progress = progress if team.leads else silent
        torch.manual_seed(training.seed)
        network = starting_network(clips, training)
        out.parent.mkdir(parents=True, exist_ok=True)
        # Each process decodes only its own share.
        footage = Footage(clips, moments[team.rank :: team.size], network.design, out.parent, progress)
        held_out = Footage(checks or clips, held, network.design, out.parent, silent) if team.leads else None
        objective = backend(MODELS, training.model)(network, footage, training)

        job = fingerprint(training, training.weights, team.size, device, *(c.key() for c in clips + checks))
        state = team.agree(State.resume(work, job) if team.leads else State(job))
        epoch = math.ceil(sum(map(len, moments)) / training.batch / team.size)
        steps = training.steps or training.epochs * epoch
        Loop(objective, training, team, state).run(footage, held_out, steps, work, progress)
        if not team.leads:
            return None
        objective.load_state_dict(state.best)
        weights.save(out, network, objective.heads)
        curves = {name: {name: (list(curve), list(curve.values()))} for name, curve in state.curves.items()}
        write_plot(plot, curves, "step", out.name)
        State.forget(work)
    with suppress(OSError):  # the lock removes only a folder that it made, and a resumed run finds one
        work.rmdir()
    return Trained(state.step, state.seconds, state.best_step, state.best_score, plot)
