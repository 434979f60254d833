"""What a user is told about each pair of views: how well it linked, or why it did not."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from mvtrack.associate.stills import SHORT
from mvtrack.boxes import NO_ID
from mvtrack.calibrate.pairing import Pairings
from mvtrack.settings import Linking
from mvtrack.tables import Observation, PairLink, linked_groups


def described(
    views: Sequence[Observation], pairings: Pairings, delays: np.ndarray, settings: Linking
) -> list[PairLink]:
    """A link for each pair. Its offset is from the `delays` that were found and those that the user gave."""
    late, links = delays + [settings.offsets.get(view.name, 0.0) for view in views], {}
    for i, j in combinations(range(len(views)), 2):
        link = PairLink(views[i].name, views[j].name, False, 0.0, "none", float(late[j] - late[i]))
        if pairing := pairings.get((i, j)):
            verdict = pairing.verdict
            link = replace(
                link, linked=verdict.linked, confidence=verdict.confidence, model=pairing.pair.model
            )
        links[i, j] = link
    group = linked_groups(views, list(links.values()))
    for (i, j), link in links.items():
        if not link.linked:
            joined = group[link.first] == group[link.second]
            links[i, j] = replace(link, reason=_reason(views[i], views[j], joined, settings.max_offset))
    return list(links.values())


def _reason(first: Observation, second: Observation, joined: bool, limit: float) -> str:
    if empty := [view.name for view in (first, second) if (view.boxes.id == NO_ID).all()]:
        return f"no target was found in {empty[0]}"
    if joined:
        return "they share too few targets to link directly, and are joined through other views"
    if max(first.times[0], second.times[0]) > min(first.times[-1], second.times[-1]) + limit:
        return "they do not overlap in time; check --offset"
    if min(np.ptp(first.times), np.ptp(second.times)) < SHORT:
        return "the clip is too short for the targets' places to tell; try --associator graph on the videos"
    return (
        "no map explains their targets' places better than chance; check that they show the same ground "
        f"at the same frame rate, and give --offset if they started over {limit:g} s apart"
    )
