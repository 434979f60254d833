"""GTA-Net's associator: targets are matched in single pairs of frames, as graphs drawn on the images."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from mvtrack.associate.graph.complement import promote
from mvtrack.associate.graph.encoders import Encoder, Still, load_encoder
from mvtrack.associate.graph.local import BATCH, local_match
from mvtrack.associate.graph.moments import choose_moments, frames_at, tracked_rows
from mvtrack.associate.graph.tally import MAPPED, Tally
from mvtrack.associate.graph.verdicts import Verdict, judge
from mvtrack.associate.runs import tracklet_count
from mvtrack.errors import InputError
from mvtrack.progress import Progress
from mvtrack.settings import Linking
from mvtrack.tables import Association, Edges, Observation


def associate(views: Sequence[Observation], settings: Linking, progress: Progress) -> Association:
    for view in views:
        if view.source is None:
            raise InputError(
                f"--associator graph needs images, and {view.name} has none: give each view's with --video"
            )
    tallies = {pair: Tally() for pair in combinations(range(len(views)), 2)}
    if len(moments := choose_moments(views)):
        _compare(views, moments, load_encoder(settings.weights, settings.device), tallies, progress)

    views, edges, links = list(views), [], []
    for (a, b), tally in tallies.items():
        first, second = views[a].name, views[b].name
        link, found = tally.close(
            first, second, settings.offsets.get(second, 0.0) - settings.offsets.get(first, 0.0)
        )
        links.append(link)
        edges.append(found)
        for own, other in [(a, b), (b, a)] if link.linked and link.model == MAPPED else []:
            views[own], started = promote(views[own], views[other], found, tracklet_count(views))
            edges.append(started)
    return Association(views, Edges.concatenate(edges), links)


def match_at(first: Observation, second: Observation, time: float, encoder: Encoder) -> Verdict | None:
    """What the two views' pixels say at one time, with `matches` as rows of their tracked boxes.

    None if either shows no target then.
    """
    a, b = (frames_at(view, np.array([time])) for view in (first, second))
    if not (a and b):
        return None
    [verdict] = judge(
        local_match(
            encoder, list(zip(_stills(first, a, encoder, 1), _stills(second, b, encoder, 1), strict=True))
        )
    )
    rows, columns = verdict.matches
    return replace(verdict, matches=(tracked_rows(first, a[0])[rows], tracked_rows(second, b[0])[columns]))


def _compare(
    views: Sequence[Observation],
    moments: np.ndarray,
    encoder: Encoder,
    tallies: dict[tuple[int, int], Tally],
    progress: Progress,
) -> None:
    """Gives each pair's tally its local matches, a few moments at a time."""
    step = max(2 * BATCH // len(views), 1) if encoder.device.type == "cuda" else 1
    streams = [
        _stills(view, frames[frames > 0], encoder, step)
        for view, frames in zip(views, moments.T, strict=True)
    ]
    for start in range(0, len(moments), step):
        progress("matching graphs", start, len(moments))
        jobs = []
        for frames in moments[start : start + step]:
            stills = {index: next(streams[index]) for index in np.flatnonzero(frames).tolist()}
            jobs += [(tallies[a, b], (stills[a], stills[b])) for a, b in combinations(stills, 2)]
        for (tally, (first, second)), pair in zip(
            jobs, local_match(encoder, [job[1] for job in jobs]), strict=True
        ):
            tally.add(pair, first.boxes.id, second.boxes.id)
    progress("matching graphs", len(moments), len(moments))


def _stills(view: Observation, frames: np.ndarray, encoder: Encoder, batch: int) -> Iterator[Still]:
    assert view.source is not None
    distinct, repeats = np.unique(frames, return_counts=True)  # a slow view's frame may stand for two moments
    images, counts = view.source.read(distinct.tolist(), encoder.input_size(view.size)), iter(repeats)
    while chunk := list(islice(images, batch)):
        boxes = [view.boxes[tracked_rows(view, frame)] for frame, _ in chunk]
        for still in encoder.stills([image for _, image in chunk], boxes, view.size):
            yield from [still] * next(counts)
