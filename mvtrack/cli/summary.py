"""The lines with which a run closes."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mvtrack.cli.console import console
from mvtrack.io.names import MOSAIC, PAGE
from mvtrack.report.style import counted, inferred, interval
from mvtrack.tables import Observation, Result, linked_groups

logger = logging.getLogger(__name__)

LISTED = 10  # pairs of views; the page has all


def print_summary(result: Result, out: Path, rendered: bool, quiet: bool) -> None:
    """Views that did not link are named even when quiet, because their IDs mean nothing to each other."""
    ids = {name: set(np.unique(boxes.id).tolist()) for name, boxes in result.tracks.items()}
    group = linked_groups(result.views, result.links)
    joined, apart = [], []
    for link in result.links:
        pair = f"{link.first} and {link.second}"
        shared = f"{_identities(len(ids[link.first] & ids[link.second]))} in both"
        if link.linked:
            how = f"{link.model}, confidence {link.confidence:.2f}, offset {link.offset + 0.0:+.2f} s"
            joined.append(f"{pair}: linked ({how}), {shared}")
        elif group[link.first] == group[link.second]:
            joined.append(f"{pair}: linked through other views, {shared}")
        else:
            apart.append(f"{pair} were not linked, and share no ID: {link.reason}")

    total = len(set().union(*ids.values()))
    if not quiet:
        console.print(*(_view_line(v, len(ids[v.name])) for v in result.views), *_few(joined), sep="\n")
    for line in _few(apart) if total else [_nothing_tracked(result)]:
        logger.warning(line)
    if not quiet:
        shown = " and ".join(str(out / name) for name in (PAGE, MOSAIC)[: 1 + rendered])
        console.print(f"Tracked {_identities(total)} in {sum(result.timings.values()):.1f} s. See {shown}")


def _view_line(view: Observation, identities: int) -> str:
    examined = "" if view.examined.all() else f" ({view.examined.sum():,} examined)"
    filled = f" ({count:,} filled)" if (count := inferred(view.boxes).sum()) else ""
    frames = f"frames {view.first} to {view.first + len(view.times) - 1} at {1 / interval(view):.4g} fps"
    boxes = counted(len(view.boxes), "box", "boxes")
    return f"{view.name}: {frames}{examined}, {boxes}{filled}, {_identities(identities)}"


def _nothing_tracked(result: Result) -> str:
    scores = np.concatenate([boxes.score for boxes in result.detections.values()])
    if not len(scores):
        return "nothing was tracked: there is no box of the chosen classes in these frames"
    return (
        f"nothing was tracked: the best of {len(scores):,} boxes scores {scores.max():.3g}; see --min-score"
    )


def _identities(count: int) -> str:
    return counted(count, "identity", "identities")


def _few(lines: Sequence[str]) -> Sequence[str]:
    return lines if len(lines) <= LISTED else [*lines[:LISTED], f"and {len(lines) - LISTED} more such pairs"]
