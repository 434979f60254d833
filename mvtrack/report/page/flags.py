"""Signs that an identity is a fragment, a part of another, or two targets. They only guide the eye."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from mvtrack import spool
from mvtrack.boxes import centres, sizes
from mvtrack.classes import PERSON
from mvtrack.joins import spread
from mvtrack.presence import Stretches
from mvtrack.report.wording import clock
from mvtrack.tables import Result

BRIEF = 1.0  # seconds, in a clip at least five times as long
ABSENCE = 5.0  # seconds after which a target has to be recognised, and cannot just be followed
NEARBY = 1.5  # box sizes between where one identity ends and the next begins
EDGE = 0.02  # of the frame's side: a box this near to its edge may just be leaving
SPRINT = 11.0  # metres a second
SAMPLED = 200_000  # positions that are tried against the cameras

Flags = Iterator[tuple[int, str]]


def find_flags(result: Result, whole: Sequence[Stretches]) -> dict[int, list[str]]:
    """By identity. `whole` has each view's stretches, one for each identity."""
    stretches = _stretches(result)
    found = defaultdict(list)
    for identity, flag in (
        *_handed_on(result, whole, stretches),
        *_interrupted(result, stretches),
        *_unconfirmed(result),
    ):
        found[identity].append(flag)
    return found


def _stretches(result: Result) -> dict[int, list[list[float]]]:
    """By identity, the first and last second of each stretch in which some view detected it."""
    parts: list[tuple[int, float, float]] = []
    for view in result.views:
        seen = Stretches.of(view, ABSENCE, detected=True)
        parts += zip(seen.id.tolist(), *view.time_of(seen.frames.T).tolist(), strict=True)
    stretches: dict[int, list[list[float]]] = defaultdict(list)
    for identity, start, end in sorted(parts):
        if (own := stretches[identity]) and start - own[-1][1] <= ABSENCE:
            own[-1][1] = max(own[-1][1], end)
        else:
            own.append([start, end])
    return dict(stretches)


def _interrupted(result: Result, stretches: dict[int, list[list[float]]]) -> Flags:
    long_clip = max(view.times[-1] - view.times[0] for view in result.views) >= 5 * BRIEF
    for identity, own in stretches.items():
        if long_clip and own[-1][1] - own[0][0] < BRIEF:
            yield identity, "seen for under a second"
        if len(own) > 1:
            gap, back = max((after[0] - before[1], after[0]) for before, after in pairwise(own))
            yield identity, f"back at {clock(back)} after {gap:.0f} s unseen"


def _handed_on(result: Result, whole: Sequence[Stretches], stretches: dict[int, list[list[float]]]) -> Flags:
    """One identity ends for good in the middle of a picture, and another begins there soon after."""
    successors: dict[int, int] = {}
    for view, seen in zip(result.views, whole, strict=True):
        spans = [stretches.get(identity, [[np.nan, np.nan]]) for identity in seen.id.tolist()]
        begins, ends = np.array([(own[0][0], own[-1][1]) for own in spans]).reshape(-1, 2).T
        order = np.argsort(begins)
        old, k = spread(begins[order].searchsorted(ends, "right"), begins[order].searchsorted(ends + ABSENCE))
        last, first = seen.xyxy[old, 1], seen.xyxy[order[k], 0]
        apart = np.linalg.norm(centres(last) - centres(first), axis=1) / sizes(last).max(axis=1)
        inside = (np.hstack([last[:, :2], view.size - last[:, 2:]]) > EDGE * max(view.size)).all(axis=1)
        for pair in sorted(np.flatnonzero(inside & (apart < NEARBY)), key=apart.__getitem__):
            successors.setdefault(int(seen.id[old[pair]]), int(seen.id[order[k[pair]]]))
    for before, after in successors.items():
        yield before, f"may go on as {after}"
    for after, before in {after: before for before, after in successors.items()}.items():
        yield after, f"may be {before} again"


def _unconfirmed(result: Result) -> Flags:
    """What the ground speaks against."""
    paths, rig = result.ground, result.rig
    sprints = spool.transform(paths, lambda own: own.id[(own.label == PERSON) & (own.speed > SPRINT)])
    for identity in np.unique(sprints).tolist():
        yield identity, "moves faster than anyone runs"
    paths = spool.sample(paths, SAMPLED)
    cover = np.zeros(len(paths), int)
    for view in result.views:
        if camera := rig.cameras.get(view.name):
            on = (paths.group == rig.groups[view.name]) & (paths.seconds >= view.times[0])
            on &= paths.seconds <= view.times[-1]
            cover[on] += camera.shows(np.insert(paths.xy[on], 2, 0, axis=1), view.frame_at(paths.seconds[on]))
    ids, which = np.unique(paths.id, return_inverse=True)
    for identity in ids[
        np.bincount(which, (cover > 1) & (paths.views == 1)) > 0.8 * np.bincount(which)
    ].tolist():
        yield identity, "in one view, though others look there"
