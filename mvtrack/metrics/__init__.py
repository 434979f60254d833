"""Single-view and cross-view scores. They see boxes, never files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.metrics.clear import clear_scores, cvma
from mvtrack.metrics.hota import hota_score
from mvtrack.metrics.identity import identity_scores
from mvtrack.metrics.mda import mda_scores
from mvtrack.metrics.overlaps import Overlaps, ratio


@dataclass(frozen=True)
class Scores:
    """One scene's scores, as fractions but for `switches`. NaN means that there was nothing to measure."""

    overall: dict[str, float]  # cvma, cvidf1, cvidp, cvidr, mda, mdma, and the views' scores combined
    views: dict[str, dict[str, float]]  # hota, mota, idf1, switches, precision, recall


def score_scene(
    truth: Mapping[str, Boxes], result: Mapping[str, Boxes], frames: tuple[int, int] | None = None
) -> Scores:
    """Every score of one scene. `result` has each view of `truth`; `evaluate` checks the input first."""
    views, close = {}, []
    for name in sorted(truth):
        overlaps = Overlaps.of(in_frames(truth[name], frames), in_frames(result[name], frames))
        close.append(overlaps.close())
        views[name] = {
            "hota": hota_score(overlaps),
            "idf1": identity_scores(close[-1])["idf1"],
        } | clear_scores(close[-1])
        if not len(overlaps.truth):
            views[name] |= dict.fromkeys(("hota", "idf1"), float("nan"))
    scene = _interleaved(close)
    across = {"cvma": cvma(scene)} | {f"cv{name}": value for name, value in identity_scores(scene).items()}
    return Scores(across | mda_scores(close) | combined(views.values()), views)


def combined(scores: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """The unweighted mean of each score over those that have it, and the sum of the switches."""
    rows = list(scores)
    columns = {name: [row[name] for row in rows if not isnan(row[name])] for name in rows[0]}
    means = {name: ratio(sum(values), len(values)) for name, values in columns.items()}
    return means | {"switches": sum(columns["switches"])}


def in_frames(boxes: Boxes, frames: tuple[int, int] | None) -> Boxes:
    return (boxes[boxes.rows(*frames)] if frames else boxes).without_appearance()


def _interleaved(views: Sequence[Overlaps]) -> Overlaps:
    """The views as one clip, which shows each view's frame in turn before the next frame."""

    def merge(tables: Sequence[Boxes], rows: Sequence[np.ndarray]) -> tuple[Boxes, np.ndarray]:
        # The overlaps are known, so the corners need not be copied.
        steps = [
            replace(b, frame=b.frame * len(tables) + k, xyxy=b.xyxy[:, :0]) for k, b in enumerate(tables)
        ]
        merged = Boxes.concatenate(steps)
        moved = []
        for boxes, row in zip(steps, rows, strict=True):
            step = boxes.frame[row]
            moved.append(row - boxes.frame.searchsorted(step) + merged.frame.searchsorted(step))
        return merged, np.concatenate(moved)

    truth, true_row = merge([view.truth for view in views], [view.true_row for view in views])
    result, result_row = merge([view.result for view in views], [view.result_row for view in views])
    overlaps = Overlaps(truth, result, true_row, result_row, np.concatenate([view.iou for view in views]))
    return overlaps[np.argsort(true_row, kind="stable")]
