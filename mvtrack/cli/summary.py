"""The lines with which a run closes."""

import logging
from pathlib import Path

import numpy as np

from mvtrack import spool
from mvtrack.cli.console import console
from mvtrack.io.file_names import MOSAIC, PAGE
from mvtrack.io.output.reading import run_record
from mvtrack.presence import Stretches
from mvtrack.report.wording import Total, counted, describe_scale, list_warnings, listed, name_model
from mvtrack.tables import Observation, Result, linked_groups

logger = logging.getLogger(__name__)

LISTED = 10  # pairs of views; the page has all


def print_summary(result: Result, out: Path, quiet: bool) -> None:
    """Views that did not link are named even when quiet, because their IDs mean nothing to each other."""
    ids = {name: set(spool.distinct(boxes.id).tolist()) for name, boxes in result.tracks.items()}
    if not quiet:
        views, rig = [_view_line(view) for view in result.views], result.rig
        grounds = [
            f"ground of {listed(rig.views_of(k))}: {describe_scale(rig, k)}" for k in sorted(rig.scales)
        ]
        console.print(*views, *_pair_lines(result, ids), *grounds, sep="\n")
    for line in list_warnings(result) if any(ids.values()) else [_nothing_tracked(result)]:
        logger.warning(line)
    if not quiet:
        print_totals(result, out, f"Tracked {{}} in {sum(result.timings.values()):.1f} s")


def print_totals(result: Result, out: Path, outcome: str) -> None:
    """`outcome` is a sentence with {} for the identities."""
    for total in Total.of_all(result.counts):
        console.print(f"{total.zone.name}: {total.count}, {total.detail}")
    count = len(np.unique(np.concatenate([spool.distinct(boxes.id) for boxes in result.tracks.values()])))
    shown = " and ".join(str(out / name) for name in (PAGE, MOSAIC) if name in run_record(out)["files"])
    console.print(f"{outcome.format(_identities(count))}. See {shown}")


def _view_line(view: Observation) -> str:
    seen = Stretches.of(view)
    examined = "" if view.examined.all() else f" ({view.examined.sum():,} examined)"
    assumed = "" if view.rate_stated else " (assumed; give --fps)"
    filled = f" ({count:,} filled)" if (count := seen.inferred.sum()) else ""
    frames = f"frames {view.first} to {view.first + len(view.times) - 1} at {1 / view.interval:.4g} fps"
    boxes = counted(len(view.boxes), "box", "boxes")
    return f"{view.name}: {frames}{assumed}{examined}, {boxes}{filled}, {_identities(len(seen))}"


def _pair_lines(result: Result, ids: dict[str, set[int]]) -> list[str]:
    group, lines = linked_groups(result.views, result.links), []
    for link in sorted(result.links, key=lambda link: not link.linked):
        if group[link.first] == group[link.second]:
            offset = f"offset {link.offset + 0.0:+.2f} s"
            how = f"({name_model(link.model)}, confidence {link.confidence:.2f}, {offset})"
            shared = _identities(len(ids[link.first] & ids[link.second]))
            lines.append(
                f"{link.first} and {link.second}: linked {how if link.linked else 'through other views'}, "
                f"{shared} in both"
            )
    return lines if len(lines) <= LISTED else [*lines[:LISTED], f"and {len(lines) - LISTED} more such pairs"]


def _nothing_tracked(result: Result) -> str:
    scores = [boxes.score for boxes in result.detections.values() if len(boxes)]
    if not scores:
        return "nothing was tracked: there is no box of the chosen classes in these frames"
    zones = " and the areas in --zones" if any(zone.role for zone in result.counts.zones) else ""
    highest = max(block.max() for column in scores for block in spool.blocks(column))
    best = f"the best of {sum(map(len, scores)):,} boxes scores {highest:.3g}"
    return f"nothing was tracked: {best}; see --min-score{zones}"


def _identities(count: int) -> str:
    return counted(count, "identity", "identities")
