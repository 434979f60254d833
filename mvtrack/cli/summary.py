"""The lines with which a run closes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from mvtrack.cli.console import console

if TYPE_CHECKING:
    from mvtrack.tables import Result


def print_summary(result: Result, out: Path, quiet: bool) -> None:
    """Views that did not link are named even when quiet, because their ids mean nothing to each other."""
    ids = {name: set(boxes.id.tolist()) for name, boxes in result.tracks.items()}
    lines = [
        f"{view.name}: {len(view.times)} frames, {len(view.boxes)} boxes, {len(ids[view.name])} identities"
        for view in result.views
    ]
    for link in result.links:
        pair, shared = f"{link.first} and {link.second}", len(ids[link.first] & ids[link.second])
        if link.linked:
            lines.append(
                f"{pair}: linked ({link.model}), confidence {link.confidence:.2f}, "
                f"offset {link.offset:+.2f} s, {shared} shared identities"
            )
        elif shared:
            lines.append(f"{pair}: joined through other views, {shared} shared identities")
        else:
            console.print(f"warning: {pair} were not linked: {link.reason}", style="yellow")
    total = len(set().union(*ids.values()))
    lines.append(f"{total} identities in {sum(result.timings.values()):.1f} s; see {out / 'report.html'}")
    if not quiet:
        console.print("\n".join(lines))
