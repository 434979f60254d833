"""What the summary, the page and the video say alike."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mvtrack.geometry.rig import Rig
from mvtrack.tables import Result, linked_groups
from mvtrack.zones.events import FORWARD, Counts
from mvtrack.zones.shapes import Zone

NAMED = 6  # items of a list in a sentence
MODELS = {"upright": "eye level", "above": "from above", "mixed": "eye level and from above"}
SCALES = {
    "people": "people's height",
    "vehicles": "the size of vehicles",
    "points": "your points",
    "rig": "your rig",
}


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def listed(names: Sequence[str], between: str = ", ") -> str:
    more = f"{between}and {len(names) - NAMED} more" if len(names) > NAMED else ""
    return between.join(names[:NAMED]) + more


def clock(seconds: float) -> str:
    """Such as 0:07.5 or 1:02:03.0."""
    minutes, tenths = divmod(round(10 * abs(seconds)), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{'-' if seconds <= -0.05 else ''}{hours}:{tenths / 10:04.1f}"


def name_model(model: str) -> str:
    return MODELS.get(model, model)


def describe_scale(rig: Rig, group: int) -> str:
    scale = rig.scales[group]
    error = f", give or take {max(scale.error, 0.01):.0%}" if scale.error else ""
    return f"metres from {SCALES.get(scale.source, scale.source)}{error}"


def list_warnings(result: Result) -> list[str]:
    """What limits a result. Each cause stands once, with all the views that it concerns."""
    group, rig = linked_groups(result.views, result.links), result.rig
    apart = [link for link in result.links if group[link.first] != group[link.second]]
    pairs = _by_cause((f"{link.first} and {link.second}", link.reason) for link in apart)
    lines = [f"{listed(names, '; ')} were not linked, and share no ID: {why}" for why, names in pairs.items()]
    lines += [f"{listed(names)}: {note}" for note, names in _by_cause(rig.notes.items()).items()]
    on_ground = [zone for zone in result.counts.zones if zone.view is None]
    if idle := [zone.name or zone.role for zone in on_ground if not zone.groups(rig)]:
        lines.append(f"{listed(idle)}: no view's ground is known there; give --points, or draw it in a view")
    guessed = [z for z in on_ground if z.group is None and not all(map(rig.is_surveyed, z.groups(rig)))]
    if guessed:
        lines.append(
            f"{listed([zone.name or zone.role for zone in guessed])}: laid on axes that mvtrack chose. "
            "If the zones are on your own plan, give --points; the page's map shows where they lie"
        )
    reached = {view for zone in on_ground for group in zone.groups(rig) for view in rig.views_of(group)}
    if reached and (missed := [view.name for view in result.views if view.name not in reached]):
        lines.append(f"{listed(missed)}: not on the ground that the zones lie on, so they do not apply there")
    return lines


def _by_cause(named: Iterable[tuple[str, str]]) -> Mapping[str, list[str]]:
    names = defaultdict(list)
    for name, cause in named:
        names[cause].append(name)
    return names


@dataclass(frozen=True)
class Total:
    """What one line or area counted."""

    zone: Zone
    count: str  # such as "12 crossings"
    detail: str

    @classmethod
    def of_all(cls, counts: Counts) -> list[Self]:
        ways = Counter((crossing.zone, crossing.direction == FORWARD) for crossing in counts.crossings)
        visits = defaultdict(list)
        for visit in counts.visits:
            visits[visit.zone].append(visit)
        totals = []
        for zone in (zone for zone in counts.zones if not zone.role):
            if zone.is_line:
                forward, backward = ways[zone.name, True], ways[zone.name, False]
                detail = f"{forward:,} forward ({_heading(zone)}), {backward:,} backward"
                totals.append(cls(zone, counted(forward + backward, "crossing", "crossings"), detail))
            else:
                own = visits[zone.name]
                who = counted(len({visit.id for visit in own}), "identity", "identities")
                detail = (
                    f"by {who}, {np.mean([v.seconds for v in own]):.1f} s on average" if own else "by nobody"
                )
                totals.append(cls(zone, counted(len(own), "visit", "visits"), detail))
        return totals


def _heading(line: Zone) -> str:
    """Roughly which way is forward."""
    x, y = line.outlines[0][-1] - line.outlines[0][0]
    if not (x or y):
        return "to its right"
    way = 2 * (y < 0) if abs(y) >= abs(x) else 1 + 2 * (x < 0)
    if line.view is None:
        return f"towards {('+x', '-y', '-x', '+y')[way]}"
    return f"{('leftwards', 'downwards', 'rightwards', 'upwards')[way]} in {line.view}"
