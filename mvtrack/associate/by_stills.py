"""Where movement cannot link views from above, as in photographs and car parks, pixels may.

Frames are matched by landmarks on the ground and the boxes' descriptors, with no network.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from mvtrack.associate.crossmot import centre_descriptors
from mvtrack.associate.frame_pairs.explanation import FramePair, FrameTargets, rule_out_kinds
from mvtrack.associate.frame_pairs.global_match import MIN_MATCHES
from mvtrack.associate.frame_pairs.landmarks import SIDE, Landmarks, seed
from mvtrack.associate.frame_pairs.moments import choose_moments, order_pairs, tracked_rows
from mvtrack.associate.frame_pairs.tally import MAPPED, Tally
from mvtrack.boxes import NO_ID, Boxes
from mvtrack.geometry.ground_plane import is_eye_level
from mvtrack.progress import Progress
from mvtrack.resizing import fit
from mvtrack.tables import Association, Edges, Observation, linked_groups

MOMENTS = 6  # at most, since each looks much like the last
SLOPE = 4.0  # log-odds for each unit of the cosine of two descriptors
SURE = 0.99  # the least confidence, since the movement has already failed to link these views
# Any two car parks fit one map, and so does one on two days, so matched boxes must also resemble each other.
RESEMBLANCE = 0.25  # their mean log-odds, at the least
WITHOUT_LANDMARKS = 1.0  # the same, where the map was chosen for that very resemblance


@dataclass(frozen=True)
class Still:
    """One frame's targets, and the ground round them."""

    boxes: Boxes
    targets: FrameTargets
    landmarks: Landmarks


def match_stills(found: Association, progress: Progress) -> Association:
    """`found`, with matches between views of different groups, where a map bears them out."""
    views, group = [view for view in found.views if _suits(view)], linked_groups(found.views, found.links)
    pairs = [(a, b) for a, b in order_pairs(views) if group[views[a].name] != group[views[b].name]]
    if not pairs:
        return found
    moments = choose_moments(views)
    moments = moments[:: len(moments) // MOMENTS + 1]
    stills = [_read(view, frames) for view, frames in zip(views, moments.T, strict=True)]
    links, edges = {frozenset((link.first, link.second)): link for link in found.links}, [found.edges]
    for done, (a, b) in enumerate(pairs, 1):
        both = [(stills[a][f], stills[b][g]) for f, g in moments[:, [a, b]] if f and g]
        if match := _match(both):
            key, (confidence, matches) = frozenset((views[a].name, views[b].name)), match
            links[key] = replace(links[key], linked=True, confidence=confidence, model=MAPPED, reason="")
            edges.append(matches)
        progress("matching stills", done, len(pairs))
    return replace(found, edges=Edges.concatenate(edges), links=list(links.values()))


def _match(moments: Sequence[tuple[Still, Still]]) -> tuple[float, Edges] | None:
    """The confidence and the edges of two views' link, if they have one."""
    tally, pairs = Tally(), [_pair(*both) for both in moments]
    for pair, (first, second) in zip(pairs, moments, strict=True):
        tally.add(pair, first.boxes.id, second.boxes.id)
    link, edges = tally.close("", "", 0.0)
    if link.confidence < SURE or link.model != MAPPED:
        return None
    surplus = [
        pair.alike[found.matches] - (RESEMBLANCE if pair.leeway < 1 else WITHOUT_LANDMARKS)
        for pair, found in zip(pairs, tally.matched, strict=True)
        if found.mapped
    ]
    return (link.confidence, edges) if np.concatenate(surplus).sum() > 0 else None


def _suits(view: Observation) -> bool:
    """A map needs several targets at once, and their centres lie on one plane only when seen from above."""
    frames = view.boxes.frame[view.boxes.id != NO_ID]
    several = len(frames) > MIN_MATCHES * len(np.unique(frames))
    return view.source is not None and several and not is_eye_level(view)


def _read(view: Observation, frames: np.ndarray) -> dict[int, Still]:
    assert view.source is not None
    stills, size = {}, fit(view.size, min(SIDE, max(view.size)))
    for frame, image in view.source.read(np.unique(frames[frames > 0]).tolist(), size):
        boxes = view.boxes[tracked_rows(view, frame)]
        stills[frame] = Still(boxes, FrameTargets(boxes.xyxy, view.size), Landmarks.find(image, view.size))
    return stills


def _pair(first: Still, second: Still) -> FramePair:
    odds = SLOPE * centre_descriptors(first.boxes) @ centre_descriptors(second.boxes).T
    # Nearly all of these pairs are strangers, whose odds must average 1.
    alike = rule_out_kinds(odds - logsumexp(odds, b=1 / odds.size), first.boxes, second.boxes)
    homography = first.landmarks.map_to(second.landmarks)
    if homography is None:
        return FramePair(first.targets, second.targets, alike, (np.zeros(0, int), np.zeros(0, int)))
    return FramePair(first.targets, second.targets, alike, *seed(homography, first.targets, second.targets))
