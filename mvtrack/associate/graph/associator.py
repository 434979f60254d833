"""The graph associator: local and global matches at some moments, then complementing."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from mvtrack.associate.frame_pairs.moments import choose_moments, order_pairs, tracked_rows
from mvtrack.associate.frame_pairs.tally import MAPPED, Tally
from mvtrack.associate.graph.complement import promote
from mvtrack.associate.graph.encoders import EncodedFrame, Encoder, load_encoder
from mvtrack.associate.graph.local_match import BATCH, match_locally
from mvtrack.errors import InputError
from mvtrack.progress import Progress
from mvtrack.settings import Linking
from mvtrack.tables import Association, Edges, Observation, PairLink
from mvtrack.track.numbering import tracklet_count


def associate(views: Sequence[Observation], settings: Linking, progress: Progress) -> Association:
    for view in views:
        if view.source is None:
            raise InputError(
                f"--associator graph needs images, and {view.name} has none: give each view's with --video"
            )
    compared = _compare(views, choose_moments(views), settings, progress)
    views, edges = list(views), []
    for (a, b), (link, found) in compared.items():
        edges.append(found)
        if link.linked and link.model == MAPPED:
            for own, other in (a, b), (b, a):
                views[own], started = promote(views[own], views[other], found, tracklet_count(views))
                edges.append(started)
    return Association(views, Edges.concatenate(edges), [link for link, _ in compared.values()])


def _compare(
    views: Sequence[Observation], moments: np.ndarray, settings: Linking, progress: Progress
) -> dict[tuple[int, int], tuple[PairLink, Edges]]:
    """What the pixels at some moments say of each two views, and of their tracklets."""
    tallies = {pair: Tally() for pair in order_pairs(views)}
    if len(moments):
        encoder = load_encoder(settings.weights, settings.device)
        step = max(2 * BATCH // len(views), 1) if encoder.device.type == "cuda" else 1  # moments at a time
        streams = [_encode(view, moments[:, k], encoder, step) for k, view in enumerate(views)]
        for start in range(0, len(moments), step):
            progress("matching graphs", start, len(moments))
            jobs = []
            for frames in moments[start : start + step]:
                encoded = {k: next(streams[k]) for k in np.flatnonzero(frames).tolist()}
                jobs += [
                    (tallies[a, b], (encoded[a], encoded[b])) for a, b in tallies if frames[a] and frames[b]
                ]
            pairs = match_locally(encoder, [both for _, both in jobs])
            for (tally, (first, second)), pair in zip(jobs, pairs, strict=True):
                tally.add(pair, first.boxes.id, second.boxes.id)
        progress("matching graphs", len(moments), len(moments))
    late = [settings.offsets.get(view.name, 0.0) for view in views]
    return {
        (a, b): tally.close(views[min(a, b)].name, views[max(a, b)].name, late[max(a, b)] - late[min(a, b)])
        for (a, b), tally in tallies.items()
    }


def _encode(view: Observation, frames: np.ndarray, encoder: Encoder, batch: int) -> Iterator[EncodedFrame]:
    """One for each frame but 0. A slow view's frame may stand for several moments."""
    assert view.source is not None
    distinct, repeats = np.unique(frames[frames > 0], return_counts=True)
    images, counts = view.source.read(distinct.tolist(), encoder.input_size(view.size)), iter(repeats)
    while chunk := list(islice(images, batch)):
        boxes = [view.boxes[tracked_rows(view, frame)] for frame, _ in chunk]
        for encoded in encoder.encode([image for _, image in chunk], boxes, view.size):
            yield from [encoded] * next(counts)
