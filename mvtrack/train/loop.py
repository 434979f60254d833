"""The training loop, for any objective."""

import math
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mvtrack.progress import Progress
from mvtrack.train.batches import training_batches, validation_batches
from mvtrack.train.data import Footage
from mvtrack.train.objective import Objective
from mvtrack.train.precision import mixed_precision
from mvtrack.train.settings import Training
from mvtrack.train.state import State
from mvtrack.train.team import Team

WARM_UP = 0.02  # of the run
DROP = 2 / 3  # the paper divides the rate by ten after epoch 20 of 30
MAX_GRADIENT = 10.0
VALIDATIONS = 10  # a run
POINTS = 100  # of a loss curve
SAVE_INTERVAL = 60.0  # seconds


def rate_factor(done: float) -> float:
    """The schedule, by the share of the run that is done, so that a time budget goes through all of it."""
    return min(0.1 + done / WARM_UP, 1.0) if done < DROP else 0.1


class Loop:
    def __init__(self, objective: Objective, training: Training, team: Team, state: State) -> None:
        self.objective, self.training, self.team, self.state = objective, training, team, state
        objective.to(team.device).to(memory_format=torch.channels_last)
        self.precision = mixed_precision(objective, team.device)
        self.learned = [parameter for parameter in objective.parameters() if parameter.requires_grad]
        self.optimizer = torch.optim.Adam(self.learned, fused=True)
        self.scaler = torch.amp.GradScaler(enabled=team.device.type == "cuda")
        self.parts: list[Any] = [objective, self.optimizer, self.scaler]
        for part, stored in zip(self.parts, state.parts, strict=False):
            part.load_state_dict(stored)
        self.reserve = 0.0  # seconds of a time budget that the last validation will need

    def run(
        self, footage: Footage, held_out: Footage | None, steps: int, work: Path, progress: Progress
    ) -> None:
        """Trains to the end of the schedule, saving the state in `work`. Only the leader has `held_out`."""
        state, model = self.state, self.team.share(self.objective.train())
        start, last_saved = time.monotonic() - state.seconds, state.seconds
        recent: list[dict[str, Tensor]] = []
        done, minutes = self.done(steps), self.training.minutes
        task, total = ("training, seconds", math.ceil(60 * minutes)) if minutes else ("training", steps)
        seed = self.training.seed, self.team.rank
        batches = training_batches(footage, self.training.batch, self.objective.crowding, seed, state.step)
        with closing(batches):
            while done < 1:
                with self.precision:
                    losses = model(next(batches).to(self.team.device))
                self.descend(losses["loss"], done)
                recent.append({name: value.detach() for name, value in losses.items()})
                state.step, state.seconds = state.step + 1, time.monotonic() - start
                before, done = done, self.done(steps)
                if int(done * POINTS) > int(before * POINTS):
                    self.record(recent)
                if held_out and int(done * VALIDATIONS) > int(before * VALIDATIONS):
                    self.validate(held_out)
                if self.team.leads and done < 1 and state.seconds - last_saved >= SAVE_INTERVAL:
                    state.parts, last_saved = [part.state_dict() for part in self.parts], state.seconds
                    state.save(work)
                progress(task, int(done * total + 1e-6), total)

    def done(self, steps: int) -> float:
        if not self.training.minutes:
            return self.state.step / steps
        return self.team.agree(min((self.state.seconds + self.reserve) / (60 * self.training.minutes), 1.0))

    def descend(self, loss: Tensor, done: float) -> None:
        self.optimizer.param_groups[0]["lr"] = self.objective.learning_rate * rate_factor(done)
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
    def validate(self, held_out: Footage) -> None:
        state, start = self.state, time.monotonic()
        self.objective.eval()
        batches = validation_batches(held_out, self.training.batch)
        score = float(np.mean([self.objective.score(batch.to(self.team.device)) for batch in batches]))
        self.objective.train()
        state.record("validation", score)
        if score >= state.best_score or not state.best:
            state.best_step, state.best_score = state.step, score
            state.best = {
                key: value.to("cpu", copy=True) for key, value in self.objective.state_dict().items()
            }
        self.reserve = max(self.reserve, time.monotonic() - start)
