"""Observing recorded views: a loop over an `Observer`, which a run stores and resumes from.

Views advance together, a chunk at a time. While the detector works on one chunk of each, other threads decode
the next and describe the boxes of the last.
"""

from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes
from mvtrack.fingerprint import fingerprint
from mvtrack.io.output.provenance import Provenance
from mvtrack.io.video.view import View
from mvtrack.observe.chunk import CHUNK, Chunk
from mvtrack.observe.journal import Journal, discard_others
from mvtrack.observe.observer import Observer, load_stages
from mvtrack.observe.plan import Plan
from mvtrack.progress import Progress
from mvtrack.settings import Detecting, Linking
from mvtrack.sources import Frame
from mvtrack.tables import Observation

FORMAT = 7  # of the stored work: raise it whenever a change alters what is observed
PIXEL_BUDGET = 256e6  # bytes in one chunk of each of the views that advance together


def observe(
    views: Sequence[View],
    spans: Sequence[tuple[int, int]],
    detecting: Detecting,
    linking: Linking,
    supplied: Mapping[str, Boxes] | None,
    store: Path | None,
    progress: Progress,
    provenance: Mapping[str, Provenance] | None = None,
) -> list[Observation]:
    """Each view's boxes, appearance and camera motion, from the first frame of its span to the last."""
    if supplied is None:
        progress("loading the detector", 0, 1)  # the first time, this downloads and exports it
    examiner, describers = load_stages(detecting, linking, supplied, provenance)
    if supplied is None:
        progress("loading the detector", 1, 1)
    plans = [examiner.plan(view, *span) for view, span in zip(views, spans, strict=True)]
    together = max(int(PIXEL_BUDGET / max(3 * CHUNK * np.prod(plan.working_size) for plan in plans)), 1)
    done, total = 0, sum(last - first + 1 for first, last in spans)

    collected = {view.name: Collected() for view in views}
    journals: list[Journal] = []
    for group in (slice(start, start + together) for start in range(0, len(views), together)):
        # The times count too, as keyframes depend on them and `--fps` changes them.
        key = fingerprint(FORMAT, *(part for v in views[group] for part in (*v.files, v.times.tobytes())))
        observer = Observer(plans[group], examiner, describers, store, key)
        for update in _updates(observer, views[group]):
            for piece in update:
                collected[piece.name].add(piece)
                done += len(piece.times)
            progress("frames", done, total)
        journals += observer.journals
    discard_others(store, journals)
    return [collected[view.name].join(view) for view in views]


def _updates(observer: Observer, views: Sequence[View]) -> Iterator[list[Observation]]:
    """Each step: first those that an earlier run has stored, and then the rest."""
    stored = observer.count_stored()
    yield from observer.replay()
    readers = [read_chunks(view, plan, stored) for view, plan in zip(views, observer.plans, strict=True)]
    with closing(_decode_ahead(readers)) as steps, ThreadPoolExecutor(1) as describing:
        last = describing.submit(list[Observation])
        for chunks in steps:
            found = observer.examine(chunks)
            yield last.result()
            last = describing.submit(observer.describe, chunks, found)
        yield last.result()


def read_chunks(view: View, plan: Plan, skipped: int = 0) -> Iterator[Chunk]:
    """The view's chunks, but for so many at the start."""
    numbers = range(plan.first + skipped * CHUNK, (plan.last or len(view.times)) + 1)
    if len(numbers) <= bool(skipped):
        return
    frames = (Frame(n, view.times[n - 1], image) for n, image in view.read(numbers, plan.working_size))
    originals = view.read(numbers)  # decodes nothing unless it is asked

    def reread(number: int) -> np.ndarray:
        return next(image for n, image in originals if n == number)

    yield (chunk := Chunk(plan, list(islice(frames, CHUNK + 1)), numbers[0] if skipped else None, reread))
    while more := list(islice(frames, CHUNK)):
        yield (chunk := chunk.followed_by(more))


def _decode_ahead(readers: Sequence[Iterator[Chunk]]) -> Generator[list[Chunk], None, None]:
    """The next chunk of each reader that has one, while the ones after it are being decoded."""
    with ThreadPoolExecutor(len(readers)) as pool:
        coming = [pool.submit(next, reader, None) for reader in readers]
        while chunks := [chunk for future in coming if (chunk := future.result())]:
            coming = [pool.submit(next, reader, None) for reader in readers]
            yield chunks


class Collected:
    """One view's consecutive observations, on their way to being one. A long clip's go to files."""

    def __init__(self) -> None:
        self.first: Observation | None = None
        self.spools = {name: spool.Spool[Any]() for name in ("times", "examined", "boxes", "camera_motion")}

    def add(self, piece: Observation) -> None:
        self.first = self.first or piece
        for name, parts in self.spools.items():
            parts.append(getattr(piece, name))

    def join(self, view: View) -> Observation:
        assert self.first
        whole = replace(
            self.first, source=view, **{name: parts.close() for name, parts in self.spools.items()}
        )
        return replace(whole, times=spool.load(whole.times), examined=spool.load(whole.examined))
