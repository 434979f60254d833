"""Observing views as their frames come: `update` takes a chunk of each, and gives its boxes and descriptors.

The chunks of several views go in together, so that the detector gets batches across views and time.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.detect import load_detector
from mvtrack.detect.search import Search
from mvtrack.fingerprint import fingerprint
from mvtrack.io.output.provenance import Provenance
from mvtrack.observe.camera_motion import rescale_motion
from mvtrack.observe.chunk import Chunk
from mvtrack.observe.describe import Describer, load_describers
from mvtrack.observe.examine import ChunkBoxes, Examiner, FromDetector, FromSupplied
from mvtrack.observe.journal import Journal, Record, Step
from mvtrack.observe.plan import Plan
from mvtrack.settings import Detecting, Linking
from mvtrack.tables import Observation

COLUMNS = [column.name for column in fields(Boxes)]


def load_stages(
    detecting: Detecting,
    linking: Linking,
    supplied: Mapping[str, Boxes] | None = None,
    provenance: Mapping[str, Provenance] | None = None,
) -> tuple[Examiner, list[Describer]]:
    """What finds the boxes, and what describes them."""
    if supplied is None:
        detector = load_detector(detecting, linking)
        return FromDetector(Search(detector, detecting)), load_describers(detector, linking)
    provenance = provenance or {}
    image_size = detecting.image_size or next((known.image_size for known in provenance.values()), None)
    network = load_detector(replace(detecting, image_size=image_size), linking) if linking.weights else None
    sides = {name: known.working_side for name, known in provenance.items()}
    return FromSupplied(supplied, network, sides), load_describers(network, linking, bool(provenance))


class Observer:
    def __init__(
        self,
        plans: Sequence[Plan],
        examiner: Examiner,
        describers: Sequence[Describer],
        store: Path | None = None,
        footage_key: str = "",
    ) -> None:
        """With a `store`, each stage keeps its work there under a key of its own, and does none twice."""
        self.plans, self.examiner, self.describers = plans, examiner, describers
        key = fingerprint(footage_key, examiner.key, *plans)
        self.journals = [Journal(store, key), *(Journal(store, fingerprint(key, d.key)) for d in describers)]
        self.latest: dict[int, ChunkBoxes] = {}  # in each view's last chunk

    def update(self, chunks: Sequence[Chunk], at_most: int | None = None) -> list[Observation]:
        """What each chunk's new frames show. Views may be left out, but not a view's frames.

        `at_most` limits the frames of each chunk on which the detector runs, those beside a cut apart.
        """
        return self.describe(chunks, self.examine(chunks, at_most))

    def examine(self, chunks: Sequence[Chunk], at_most: int | None = None) -> Step:
        """The first half of `update`, which finds the boxes."""
        step = self.journals[0].recall()
        if not step:
            parts = self._number(chunks)
            found = self.examiner.examine(chunks, [self.latest.get(part) for part in parts], at_most)
            step = self.journals[0].append(dict(zip(parts, map(_record, chunks, found), strict=True)))
        self._remember(step)
        return step

    def describe(self, chunks: Sequence[Chunk], found: Step) -> list[Observation]:
        """The second half, which another thread may do while the next chunks are examined."""
        described = [
            journal.recall() or journal.append(_describe(describer, self._number(chunks), found))
            for describer, journal in zip(self.describers, self.journals[1:], strict=True)
        ]
        return self._observations(found, described)

    def count_stored(self) -> int:
        """The updates that every stage has stored."""
        return min(len(journal.stored) for journal in self.journals)

    def replay(self) -> Iterator[list[Observation]]:
        """Their answers, which need no pixels."""
        while self.count_stored():
            found, *described = (journal.recall() for journal in self.journals)
            self._remember(found)
            yield self._observations(found, described)

    def _remember(self, found: Step) -> None:
        self.latest |= {part: ChunkBoxes(own["examined"], _boxes_in(own)) for part, own in found.items()}

    def _number(self, chunks: Sequence[Chunk]) -> dict[int, Chunk]:
        return {self.plans.index(chunk.plan): chunk for chunk in chunks}

    def _observations(self, found: Step, described: Sequence[Step]) -> list[Observation]:
        observations, examiner = [], self.examiner
        for part, record in found.items():
            boxes, plan = _boxes_in(record), self.plans[part]
            for step in described:
                boxes = replace(boxes, **step[part])
            frames = int(record["first"]), record["times"], record["examined"]
            seen = Observation(plan.name, plan.size, *frames, boxes, examiner.strong, record["camera_motion"])
            observations.append(replace(seen, working_size=plan.working_size, classes=examiner.classes))
        return observations


def _describe(describer: Describer, parts: Mapping[int, Chunk], found: Step) -> Step:
    tables = {part: _boxes_in(record) for part, record in found.items()}
    return {part: describer(parts[part], boxes) if len(boxes) else {} for part, boxes in tables.items()}


def _record(chunk: Chunk, found: ChunkBoxes) -> Record:
    """All that is kept of an examined chunk's new frames."""
    return {column: getattr(found.boxes, column) for column in COLUMNS} | {
        "first": np.array(chunk.first + chunk.new[0]),
        "times": np.array([chunk.frames[index].seconds for index in chunk.new], float),
        "examined": found.examined,
        "camera_motion": rescale_motion(chunk.camera_motion[chunk.new], chunk.plan.scale[:2]),
    }


def _boxes_in(record: Record) -> Boxes:
    return Boxes(*(record[column] for column in COLUMNS))
