"""What a user is told about each pair of views: how well it linked, or why it did not."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from mvtrack.boxes import NO_ID
from mvtrack.calibrate.calibration import Calibration
from mvtrack.tables import MODELS, PairLink, linked_groups

SHARED = 5  # sightings from which two cameras of one group count as linked directly
SHORT = 2.0  # seconds
POINTS = "give --points for each view, or a --rig"
EMPTY = "no target was found in {}"
THROUGH_OTHERS = "they share too few targets to link directly, and are joined through other views"
NEVER_TOGETHER = "they do not overlap in time; check --offset"
AMBIGUOUS = f"their targets match in more than one way, as in a queue or a car park; {POINTS}"
TOO_SHORT = f"the clip is too short for the targets' places to tell; {POINTS}"
UNRELATED = (
    "no cameras explain their targets' places better than chance; if they show one ground at one time, "
    f"check --fps, give --offset if they started over {{:g}} s apart, or {POINTS}"
)


def describe_links(calibration: Calibration, offsets: Mapping[str, float], limit: float) -> list[PairLink]:
    """A link for each pair of views. The user gave the `offsets`, and `limit` on any more."""
    views, links = calibration.views, {}
    late = calibration.delays + [offsets.get(view.name, 0.0) for view in views]
    for i, j in combinations(calibration.order, 2):
        pair = min(i, j), max(i, j)
        linked, confidence = _verdict(calibration, pair)
        known = all((views[k].boxes.id != NO_ID).any() for k in pair)
        model = MODELS[sum(calibration.excerpts[k].eye_level for k in pair)] if known else "none"
        links[pair] = PairLink(
            views[i].name, views[j].name, linked, confidence, model, float(late[j] - late[i])
        )
    group = linked_groups(views, list(links.values()))
    for pair, link in links.items():
        if not link.linked:
            joined = group[link.first] == group[link.second]
            links[pair] = replace(
                link, reason=THROUGH_OTHERS if joined else _reason(calibration, pair, limit)
            )
    return list(links.values())


def _verdict(calibration: Calibration, pair: tuple[int, int]) -> tuple[bool, float]:
    """Cameras of one group stand or fall with the least sure of the links that joined it."""
    layout, fit = calibration.layout, calibration.fits.get(pair)
    if pair[1] in (group := layout.members(pair[0])):
        joins = [f.confidence for (i, _), f in calibration.fits.items() if f and f.linked and i in group]
        given = all(view in layout.given or view in layout.points for view in pair)
        if given or (fit and fit.linked) or calibration.shared.get(pair, 0) >= SHARED:
            return True, 1.0 if given else min(joins, default=1.0)
        return False, 0.0
    if pairing := calibration.maps.get(pair):
        return pairing.score.linked, pairing.score.confidence
    return False, fit.confidence if fit else 0.0


def _reason(calibration: Calibration, pair: tuple[int, int], limit: float) -> str:
    first, second = (calibration.views[view] for view in pair)
    if empty := [view.name for view in (first, second) if (view.boxes.id == NO_ID).all()]:
        return EMPTY.format(empty[0])
    if max(first.times[0], second.times[0]) > min(first.times[-1], second.times[-1]) + limit:
        return NEVER_TOGETHER
    if (fit := calibration.fits.get(pair)) and fit.ambiguous:
        return AMBIGUOUS
    return TOO_SHORT if min(np.ptp(first.times), np.ptp(second.times)) < SHORT else UNRELATED.format(limit)
