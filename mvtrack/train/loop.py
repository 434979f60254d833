"""The training loop, for any job."""

import math
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mvtrack.progress import Progress
from mvtrack.train.checkpoint import Checkpoint
from mvtrack.train.job import Job
from mvtrack.train.precision import mixed_precision
from mvtrack.train.prefetch import prefetch
from mvtrack.train.process_group import ProcessGroup
from mvtrack.train.recipe import Training

WARM_UP = 0.02  # of the run
MAX_GRADIENT = 10.0
VALIDATIONS = 10  # a run
POINTS = 100  # of a loss curve
SAVE_INTERVAL = 60.0  # seconds


class Loop:
    def __init__(self, job: Job, training: Training, processes: ProcessGroup, state: Checkpoint) -> None:
        self.job, self.training, self.processes, self.state = job, training, processes, state
        self.objective = job.objective.to(processes.device).to(memory_format=torch.channels_last)
        self.precision, self.scaler = mixed_precision(self.objective, processes.device)
        self.learned = [parameter for parameter in self.objective.parameters() if parameter.requires_grad]
        self.optimizer = torch.optim.AdamW(self.objective.parameter_groups(), fused=True)
        self.rates = [group["lr"] for group in self.optimizer.param_groups]
        self.parts: list[Any] = [self.objective, self.optimizer, self.scaler]
        for part, stored in zip(self.parts, state.parts, strict=False):
            part.load_state_dict(stored)
        self.reserve = 0.0  # seconds of a time budget that the last validation will need

    def run(self, steps: int, work: Path, progress: Progress) -> None:
        """Trains to the end of the schedule, saving the checkpoint in `work`."""
        state, model = self.state, self.processes.distribute(self.objective.train())
        start, last_saved = None, state.seconds
        recent: list[dict[str, Tensor]] = []
        done, minutes = self.done(steps), self.training.minutes
        task, total = ("training, seconds", math.ceil(60 * minutes)) if minutes else ("training", steps)
        make = partial(self.job.training_batch, (self.training.seed, self.processes.rank))
        with closing(prefetch(make, state.step, self.processes.device)) as batches:
            while done < 1:
                with self.precision:
                    losses = model(next(batches).to(self.processes.device))
                self.descend(losses["loss"], done)
                recent.append({name: value.detach() for name, value in losses.items()})
                if start is None:  # a GPU's first step prepares its kernels, and would use up the warm-up
                    start = time.monotonic() - state.seconds
                state.step, state.seconds = state.step + 1, time.monotonic() - start
                before, done = done, self.done(steps)
                if int(done * POINTS) > int(before * POINTS):
                    self.record(recent)
                if self.processes.is_main and int(done * VALIDATIONS) > int(before * VALIDATIONS):
                    self.validate()
                if self.processes.is_main and done < 1 and state.seconds - last_saved >= SAVE_INTERVAL:
                    state.parts, last_saved = [part.state_dict() for part in self.parts], state.seconds
                    state.save(work)
                progress(task, int(done * total + 1e-6), total)

    def done(self, steps: int) -> float:
        if not self.training.minutes:
            return self.state.step / steps
        return self.processes.broadcast(
            min((self.state.seconds + self.reserve) / (60 * self.training.minutes), 1.0)
        )

    def descend(self, loss: Tensor, done: float) -> None:
        factor = min(0.1 + done / WARM_UP, self.objective.rate_factor(done))
        for group, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
            group["lr"] = rate * factor
        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimizer)
        torch.nn.utils.clip_grad_norm_(self.learned, MAX_GRADIENT)
        self.scaler.step(self.optimizer)
        self.scaler.update()

    def record(self, recent: list[dict[str, Tensor]]) -> None:
        for name in recent[0]:
            self.state.record(name, float(torch.stack([losses[name] for losses in recent]).mean()))
        recent.clear()

    @torch.no_grad()
    def validate(self) -> None:
        state, start = self.state, time.monotonic()
        self.objective.eval()
        batches = self.job.validation_batches()
        score = float(np.mean([self.objective.score(batch.to(self.processes.device)) for batch in batches]))
        self.objective.train()
        state.record("validation", score)
        if score >= state.best_score or not state.best:
            state.best_step, state.best_score = state.step, score
            state.best = {
                key: value.to("cpu", copy=True) for key, value in self.objective.state_dict().items()
            }
        self.reserve = max(self.reserve, time.monotonic() - start)
