"""The inference of CrossMOT and MVTL-UAV: each pair of frames is matched by appearance alone.

In the papers a link rests on one frame. Here each match is a vote, and the clustering adds the votes up.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from scipy.special import softmax

from mvtrack.appearance.change_points import pieces
from mvtrack.assignment import assign
from mvtrack.boxes import NO_ID, Boxes
from mvtrack.classes import kind
from mvtrack.errors import InputError
from mvtrack.progress import Progress
from mvtrack.settings import Linking
from mvtrack.tables import Association, Edges, Observation, PairLink
from mvtrack.track.numbering import number_tracklets, tracklet_count
from mvtrack.track.stitching import given_tracks

GAMMA = EPSILON = 0.5  # of Eq. 24
CUT_OFF = 0.5  # the least probability of a match
EVEN = 0.25  # the cosine at which a match says nothing; against one column, the softmax passes any
RATE = 20.0  # log-odds for a second of matches whose cosine is 1 above that
RIVAL = 0.5  # the share of a match's vote that counts against either target's other partners
PENDING = 200  # steps whose votes are held before they are added up
UNLINKED = "no targets looked alike: train on this scene, or try --associator geometry"

Temperature = Callable[[np.ndarray], float]


def fixed_temperature(cosines: np.ndarray) -> float:
    """CrossMOT's, which depends on the number of columns alone."""
    return 2 * np.log(cosines.shape[1])


def adaptive_temperature(cosines: np.ndarray) -> float:
    """MVTL-UAV Eq. 24 and 25: the more alike the targets are, the sharper the softmax."""
    crowding = cosines.shape[1] ** ((cosines.mean() + 1) * (np.median(cosines) + 1))
    return np.log((GAMMA * (crowding - 1) + 1) / (1 - GAMMA)) / EPSILON


def match_probabilities(cosines: np.ndarray, temperature: Temperature) -> np.ndarray:
    """Eq. 23, on the cosines of Eq. 22."""
    return softmax(temperature(cosines) * cosines, axis=1)


def match(cosines: np.ndarray, temperature: Temperature) -> tuple[np.ndarray, np.ndarray]:
    probabilities = match_probabilities(cosines, temperature)
    # The cosine only breaks ties, such as the one between all rows when there is one column.
    return assign(np.where(probabilities >= CUT_OFF, 1 - probabilities - 1e-6 * cosines, 2), 1)


def associate(
    views: Sequence[Observation],
    settings: Linking,
    progress: Progress,
    temperature: Temperature = adaptive_temperature,
) -> Association:
    cut = number_tracklets(views, [pieces(view) for view in views])
    edges = [given_tracks(view, whole.boxes.id) for view, whole in zip(cut, views, strict=True)]
    pairs, links = list(combinations(map(_described, cut), 2)), []
    for first, second in pairs:
        # The softmax runs along rows, so each view has its turn as the rows.
        forth, share = _votes(first, second, temperature)
        back, share_back = _votes(second, first, temperature)
        edges += forth, back
        linked = any((votes.log_odds > 0).any() for votes in (forth, back))
        offset = settings.offsets.get(second.name, 0.0) - settings.offsets.get(first.name, 0.0)
        confidence, reason = (share + share_back) / 2, "" if linked else UNLINKED
        links.append(PairLink(first.name, second.name, linked, confidence, "appearance", offset, reason))
        progress("linking", len(links), len(pairs))
    return Association(cut, Edges.concatenate(edges), links)


associate_fixed = partial(associate, temperature=fixed_temperature)


def _described(view: Observation) -> Observation:
    """The view's tracked boxes, with an `embedding`: without a network, their look less its mean."""
    boxes = view.boxes[view.boxes.id != NO_ID]
    if len(boxes) and not boxes.embedding.shape[1]:
        boxes = boxes[boxes.descriptor.any(axis=1)]
        if not view.boxes.descriptor.shape[1]:
            raise InputError("--associator appearance needs pixels: give each view's --video, and --weights")
        look = boxes.descriptor - boxes.descriptor.sum(axis=0, dtype="f4") / max(len(boxes), 1)
        boxes = replace(boxes, embedding=look / np.linalg.norm(look, axis=1, keepdims=True).clip(1e-6))
    return view.with_boxes(boxes)


def _votes(view: Observation, other: Observation, temperature: Temperature) -> tuple[Edges, float]:
    """The evidence, and the share of possible matches that were made."""
    tables, made, possible = [], 0, 0
    each = np.arange(tracklet_count([view, other]))
    for rows, columns, seconds in _steps(view, other):
        cosines = (rows.embedding.astype("f4") @ columns.embedding.astype("f4").T).astype(float)
        a, b = match(cosines, temperature)
        akin = kind(rows.label[a]) * kind(columns.label[b]) >= 0
        vote = RATE / 2 * seconds * (cosines[a, b] - EVEN) * akin
        log_odds = np.zeros(cosines.shape)
        log_odds[a] -= RIVAL / 2 * vote.clip(0)[:, None]
        log_odds[:, b] -= RIVAL / 2 * vote.clip(0)
        log_odds[a, b] = vote
        a, b = log_odds.nonzero()
        tables.append(Edges(rows.id[a], columns.id[b], log_odds[a, b]))
        if len(tables) > PENDING:
            tables = [Edges.concatenate(tables).between(each)]
        made, possible = made + int((vote > 0).sum()), possible + min(cosines.shape)
    return Edges.concatenate(tables).between(each), made / max(possible, 1)


def _steps(view: Observation, other: Observation) -> Iterator[tuple[Boxes, Boxes, float]]:
    """The boxes of each examined frame and of the other view's nearest, with the time that they stand for."""
    ours, theirs = view.times[view.examined], other.times[other.examined]
    if not (len(ours) and len(theirs)):
        return
    seconds = np.gradient(ours) if len(ours) > 1 else np.ones(1)
    nearest = np.searchsorted((theirs[1:] + theirs[:-1]) / 2, ours)
    running = (ours > other.times[0] - seconds) & (ours < other.times[-1] + seconds)
    frames = view.first + view.examined.nonzero()[0], other.first + other.examined.nonzero()[0][nearest]
    for frame, opposite, span in zip(*(column[running] for column in (*frames, seconds)), strict=True):
        rows, columns = view.boxes[view.boxes.rows(frame)], other.boxes[other.boxes.rows(opposite)]
        if len(rows) and len(columns):
            yield rows, columns, span
