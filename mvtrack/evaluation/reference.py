"""One scene's truth, and what of a result is held against it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.evaluation.checks import Side, check_scene
from mvtrack.evaluation.scenes import Views, views_for
from mvtrack.evaluation.scope import close_gaps, is_labelled, off_distractors, outside_regions, usual_step
from mvtrack.io.mot.checked_rows import in_canonical_order
from mvtrack.io.mot.conventions import read_tables
from mvtrack.io.mot.files import as_boxes
from mvtrack.io.mot.truth import Truth, read_truth
from mvtrack.metrics import Scores, in_frames, score_scene


@dataclass(frozen=True)
class Reference:
    truth: dict[str, Truth]
    files: dict[str, Path]  # empty for truth that was given as boxes
    frames: tuple[int, int] | None  # that are scored

    @classmethod
    def read(cls, views: Views, frames: tuple[int, int] | None, read_as: Sequence[str]) -> Self:
        given = {view: Truth.of(boxes) for view, boxes in _boxes(views).items()}
        return cls(read_truth(_files(views), read_as) | given, _files(views), frames)

    @cached_property
    def counted(self) -> dict[str, Boxes]:
        return {
            view: outside_regions(in_frames(truth.counted, self.frames), truth.regions)
            for view, truth in self.truth.items()
        }

    @cached_property
    def labelled(self) -> dict[str, np.ndarray]:
        """The frames of each view that have truth. One with too few to show a pattern takes the scene's."""
        own = {view: np.union1d(t.counted.frame, t.others.frame) for view, t in self.truth.items()}
        scene = np.unique(np.concatenate([np.zeros(0, int), *own.values()]))
        return {
            view: frames if usual_step(frames) > usual_step(scene) == 1 else scene
            for view, frames in own.items()
        }

    def score(self, reported: dict[str, Boxes]) -> Scores:
        """Of boxes from `select` or `check`."""
        truth, result = close_gaps(self.counted, reported)
        return score_scene(truth, result)

    def select(self, result: Mapping[str, Boxes]) -> dict[str, Boxes]:
        """The reported boxes that count."""
        scored = {}
        for view, boxes in views_for(self.truth, result, "the result").items():
            truth, boxes = self.truth[view], in_canonical_order(in_frames(boxes, self.frames))
            if usual_step(self.labelled[view]) > 1:
                boxes = boxes[is_labelled(boxes.frame, self.labelled[view])]
            scored[view] = outside_regions(off_distractors(boxes, truth), truth.regions)
        return scored

    def check(self, result: Views, read_as: Sequence[str] = ()) -> dict[str, Boxes]:
        """Like `select`, for a result that has yet to be seen to belong to this truth."""
        files = _files(result)
        reported = self.select(as_boxes(read_tables(files, read_as), "ignore") | _boxes(result))
        sides = [
            (
                Side(boxes, f"the truth of {view}", self.files.get(view)),
                Side(reported[view], f"view {view}", files.get(view)),
            )
            for view, boxes in self.counted.items()
        ]
        check_scene(sides, self.frames)
        if (step := max(map(usual_step, self.labelled.values()))) > 1:
            logging.getLogger(__name__).warning(
                f"the truth has one frame in {step}, and only those are scored"
            )
        return reported


def _files(views: Views) -> dict[str, Path]:
    return {view: path for view, path in views.items() if isinstance(path, Path)}


def _boxes(views: Views) -> dict[str, Boxes]:
    return {view: boxes for view, boxes in views.items() if isinstance(boxes, Boxes)}
