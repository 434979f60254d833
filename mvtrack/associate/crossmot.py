"""The inference of CrossMOT and MVTL-UAV: each pair of frames is matched by appearance alone.

In the papers a link rests on one frame. Here each match is a vote, and the clustering adds the votes up.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from scipy.special import expit, softmax

from mvtrack.appearance.change_points import number_pieces
from mvtrack.assignment import assign
from mvtrack.associate.frame_pairs.explanation import score_likeness
from mvtrack.boxes import NO_ID, Boxes
from mvtrack.classes import kind
from mvtrack.errors import InputError
from mvtrack.joins import nearest
from mvtrack.progress import Progress
from mvtrack.settings import Linking
from mvtrack.tables import Association, Edges, Observation, PairLink
from mvtrack.track.numbering import number_tracklets, tracklet_count
from mvtrack.track.stitching import score_given_ids
from mvtrack.track_index import TrackIndex

GAMMA = EPSILON = 0.5  # of Eq. 24
CUT_OFF = 0.5  # the least probability of a match
EVEN = 0.25  # the cosine at which a match says nothing; against one column, the softmax passes any
RATE = 20.0  # log-odds for a second of matches whose cosine is 1 above that
RIVAL = 0.5  # the share of a match's vote that counts against either target's other partners
PENDING = 200  # steps whose votes are held before they are added up
# The link test works on the artanh of cosines, which is near to normal.
SPREAD = 0.4  # the least deviation among strangers: a few targets understate how alike others can be
SAME = 1.0  # by how much one target in two views stands above strangers
LINKED = 1.0  # log-odds
SAMPLES = 200  # steps, at most
UNLINKED = (
    "their targets are no more alike than strangers: "
    "if they show the same ground, give --points and leave out --associator"
)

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
    cut = number_tracklets(views, [number_pieces(view) for view in views])
    edges = [score_given_ids(view, whole.boxes.id) for view, whole in zip(cut, views, strict=True)]
    embedded = [_embed(view) for view in cut]
    averaged = {view.name: _average(view) for view in embedded}
    pairs, links = list(combinations(embedded, 2)), []
    for first, second in pairs:
        ours, theirs = averaged[first.name], averaged[second.name]
        evidence = (weigh_link(ours, theirs) + weigh_link(theirs, ours)) / 2
        linked = evidence > LINKED
        if linked:  # the softmax runs along rows, so each view has its turn as the rows
            edges += _votes(first, second, temperature), _votes(second, first, temperature)
        offset = settings.offsets.get(second.name, 0.0) - settings.offsets.get(first.name, 0.0)
        confidence, reason = float(expit(evidence - LINKED)), "" if linked else UNLINKED
        links.append(PairLink(first.name, second.name, linked, confidence, "appearance", offset, reason))
        progress("linking", len(links), len(pairs))
    return Association(cut, Edges.concatenate(edges), links)


associate_fixed = partial(associate, temperature=fixed_temperature)


def weigh_link(view: Observation, other: Observation) -> float:
    """The log-odds that two views show the same targets, since a softmax picks a best match among any.

    Targets that one view shows at once are strangers, and tell how alike strangers are here. Steps are
    averaged, not added: a chance double proves no more for being seen again.
    """
    steps = list(_steps(view, other, SAMPLES))
    if not steps:
        return -np.inf

    def compare(first: Boxes, second: Boxes) -> np.ndarray:
        return np.arctanh((first.embedding @ second.embedding.T).clip(-0.98, 0.98))

    sides = [boxes for step in steps for boxes in step[:2]]
    strangers = np.concatenate([compare(boxes, boxes)[np.triu_indices(len(boxes), 1)] for boxes in sides])
    mean, spread = (strangers.mean(), max(strangers.std(), SPREAD)) if len(strangers) else (0, SPREAD)
    alike = (SAME * (compare(rows, columns) - mean - SAME / 2) / spread**2 for rows, columns, _ in steps)
    return float(np.mean([score_likeness(step) for step in alike]))


def _average(view: Observation) -> Observation:
    """Each box with the mean embedding of its tracklet."""
    index = TrackIndex.of(view.boxes)
    if not len(index.ids):
        return view
    total = index.sum(view.boxes.embedding[index.rows].astype("f4"))
    mean = total / np.linalg.norm(total, axis=1, keepdims=True).clip(1e-6)
    return view.with_boxes(replace(view.boxes, embedding=mean[index.ids.searchsorted(view.boxes.id)]))


def centre_descriptors(boxes: Boxes) -> np.ndarray:
    """Unit descriptors less their mean, which is mostly the view's light and camera; zeros stay zeros."""
    known = boxes.descriptor.any(axis=1, keepdims=True)
    own = known * (boxes.descriptor - boxes.descriptor.sum(axis=0, dtype="f4") / max(known.sum(), 1))
    return own / np.linalg.norm(own, axis=1, keepdims=True).clip(1e-6)


def _embed(view: Observation) -> Observation:
    """The view's tracked boxes, with an `embedding`: without a network, their centred descriptor."""
    boxes = view.boxes[view.boxes.id != NO_ID]
    if len(boxes) and not boxes.embedding.shape[1]:
        boxes = boxes[boxes.descriptor.any(axis=1)]
        if not view.boxes.descriptor.shape[1]:
            raise InputError("--associator appearance needs pixels: give each view's --video, and --weights")
        boxes = replace(boxes, embedding=centre_descriptors(boxes))
    return view.with_boxes(boxes)


def _votes(view: Observation, other: Observation, temperature: Temperature) -> Edges:
    tables = []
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
    return Edges.concatenate(tables).between(each)


def _steps(
    view: Observation, other: Observation, most: int | None = None
) -> Iterator[tuple[Boxes, Boxes, float]]:
    """The boxes of each examined frame and of the other view's nearest, with the time that they stand for.

    With `most`, only so many, spread over the frames in which both have boxes.
    """
    ours, theirs = view.times[view.examined], other.times[other.examined]
    if not (len(ours) and len(theirs)):
        return
    seconds = np.gradient(ours) if len(ours) > 1 else np.ones(1)
    running = (ours > other.times[0] - seconds) & (ours < other.times[-1] + seconds)
    frames = (
        view.first + view.examined.nonzero()[0],
        other.first + other.examined.nonzero()[0][nearest(theirs, ours)],
    )
    both = running & np.isin(frames[0], view.boxes.frame) & np.isin(frames[1], other.boxes.frame)
    chosen = np.flatnonzero(both)[:: np.count_nonzero(both) // most + 1 if most else 1]
    for frame, opposite, span in zip(*(column[chosen] for column in (*frames, seconds)), strict=True):
        yield view.boxes[view.boxes.rows(frame)], other.boxes[other.boxes.rows(opposite)], span
