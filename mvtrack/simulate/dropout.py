"""How association stands up to missed detections: GTA-Net's Figure 5, for any boxes and any associator."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mvtrack.backends import ASSOCIATORS, backend
from mvtrack.errors import InputError
from mvtrack.evaluation import Reference
from mvtrack.evaluation.scenes import Tracks, pair_scenes
from mvtrack.inputs import Inputs, Supplied, Views
from mvtrack.io.file_names import natural_order
from mvtrack.io.mot.files import write_mot
from mvtrack.io.output.folder import check_writable, locked, own_files, publish, read_among, read_record
from mvtrack.io.output.sheet import write_csv
from mvtrack.pipeline import link
from mvtrack.progress import Progress, silent
from mvtrack.settings import Detecting, Linking
from mvtrack.simulate.damage import Damaged, damage_view
from mvtrack.simulate.settings import Damage

PLOTTED = ("mda", "mdma", "cvidf1")
TABLE, PLOT = "dropout.csv", "dropout.png"


def simulate_dropout(
    boxes: Supplied,
    truth: Tracks | None,
    out: Path | str | None = None,
    damage: Damage = Damage(),
    associators: Sequence[str] = (Linking.associator,),
    videos: Views = (),
    linking: Linking = Linking(),
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """One row for each associator and rate: both names, the boxes left, and the scores against all the truth.

    With no `associators`, it only writes the damaged boxes to `out`.
    """
    for name in associators:
        backend(ASSOCIATORS, name)  # a typo fails early
    if associators and truth is None:
        raise InputError("give the truth with --gt, or ask for the damaged boxes alone with --write-only")
    inputs = Inputs.of(videos, boxes, Detecting(), linking)
    reference = None if truth is None else _reference(truth, inputs)
    damaged = _damaged(inputs, reference, damage)
    writers: dict[str, Callable[[Path], None]] = {
        f"rate-{rate:g}/{name}.txt": partial(_write_boxes, view, rate)
        for rate in damage.rates
        for name, view in damaged.items()
    }
    with nullcontext() if out is None else locked(Path(out)):
        if out is not None:
            read = [*inputs.paths, *(reference.files.values() if reference else ())]
            _check_folder(Path(out), [*writers, TABLE, PLOT], read)
        rows = []
        if reference and associators:
            runs = _runs(inputs, damaged, reference, damage.rates, list(dict.fromkeys(associators)), progress)
            rows = sorted(runs, key=lambda row: associators.index(row["associator"]))
            writers[TABLE] = partial(write_csv, header=list(rows[0]), rows=[row.values() for row in rows])
            writers[PLOT] = partial(_plot, rows, damage.mode)
        if out is not None:
            publish(Path(out), writers, {"damage": asdict(damage), "settings": asdict(linking)})
    return rows


def _reference(truth: Tracks, inputs: Inputs) -> Reference:
    """The truth, once the undamaged boxes have been seen to belong to it."""
    numbered = {name: boxes.with_ids(np.arange(len(boxes))) for name, boxes in (inputs.boxes or {}).items()}
    [(true, supplied)] = pair_scenes(truth, numbered).values()
    reference = Reference.read(true, inputs.linking.frames, inputs.linking.read_as)
    reference.check(supplied)
    return reference


def _damaged(inputs: Inputs, reference: Reference | None, damage: Damage) -> dict[str, Damaged]:
    dark = damage.dark_view or max(inputs.names, key=lambda name: natural_order(Path(f"{name}.txt")))
    if dark not in inputs.names:
        raise InputError(f"--dark-view: there is no view '{dark}'; choose from {', '.join(inputs.names)}")
    views = {}
    for index, (name, boxes) in enumerate(sorted((inputs.boxes or {}).items())):
        truth = reference.truth[name].counted if reference and name in reference.truth else None
        rng = np.random.default_rng([damage.seed, index])
        views[name] = damage_view(boxes, truth, inputs.fps_of(name), name == dark, damage, rng)
    return {name: views[name] for name in inputs.names}


def _runs(
    inputs: Inputs,
    damaged: Mapping[str, Damaged],
    reference: Reference,
    rates: Sequence[float],
    associators: Sequence[str],
    progress: Progress,
) -> Iterator[dict[str, Any]]:
    done, total = 0, len(rates) * len(associators)
    progress("linking at each rate", done, total)
    for rate in sorted(rates):
        # Each rate is observed afresh, so that nothing is learnt from a box that was dropped.
        boxes = {name: view.at(rate) for name, view in damaged.items()}
        views = replace(inputs, boxes=boxes).observe(None, silent)
        left = sum(len(view.boxes) for view in views)
        for associator in associators:
            tracks = link(views, replace(inputs.linking, associator=associator)).tracks
            scores = reference.score(reference.select(tracks)).overall
            yield {"associator": associator, "rate": rate, "boxes": left, **scores}
            progress("linking at each rate", done := done + 1, total)


def _check_folder(out: Path, names: Sequence[str], inputs: Sequence[Path]) -> None:
    if "views" in (read_record(out) or {}):
        raise InputError(f"{out} holds tracks, which would be lost: choose another output folder")
    if lost := read_among(out, own_files(out), inputs):
        raise InputError(f"{out / lost[0]} is an input and would be replaced: choose another output folder")
    check_writable(out, names)


def _write_boxes(view: Damaged, rate: float, path: Path) -> None:
    write_mot(path, view.at(rate), labels=True)


def _plot(rows: Sequence[Mapping[str, Any]], mode: str, path: Path) -> None:
    from mvtrack.report.plots import write_plot  # matplotlib is slow to import

    def curve(associator: str, score: str) -> tuple[list[float], list[float]]:
        own = [row for row in rows if row["associator"] == associator]
        return [row["rate"] for row in own], [row[score] for row in own]

    names = dict.fromkeys(row["associator"] for row in rows)
    panels = {score.upper(): {name: curve(name, score) for name in names} for score in PLOTTED}
    write_plot(path, panels, f"dropout rate ({mode})", limits=(-0.02, 1.02))
