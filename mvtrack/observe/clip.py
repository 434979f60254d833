"""The part of a view that is observed, and the arrays into which each of its stretches is condensed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from mvtrack.appearance.colour_histogram import describe
from mvtrack.boxes import Boxes
from mvtrack.fingerprint import fingerprint
from mvtrack.io.video.view import Size, View
from mvtrack.observe.camera_motion import rescaled
from mvtrack.observe.chunk import STRETCH, Stretch, stretches
from mvtrack.observe.journal import Record
from mvtrack.tables import Observation

COLUMNS = [column.name for column in fields(Boxes)]


@dataclass(frozen=True)
class Clip:
    view: View
    first: int
    last: int
    size: Size  # at which frames are decoded; stretches and records are in these pixels
    tiles: int = 1
    supplied: Boxes | None = None

    @property
    def key(self) -> str:
        given = [] if self.supplied is None else [getattr(self.supplied, c).tobytes() for c in COLUMNS]
        return fingerprint(*self.view.footage.files, self.first, self.last, self.size, self.tiles, *given)

    @property
    def starts(self) -> range:
        """The first frame of each stretch."""
        return range(self.first, max(self.last, self.first + 1), STRETCH)

    @property
    def scale(self) -> np.ndarray:
        return np.divide(self.view.size, self.size)

    def read(self, step: int) -> Iterator[Stretch]:
        return stretches(self.view, self.starts[step:], self.last, self.size)

    def condense(self, stretch: Stretch) -> Record:
        """All that is kept of an examined stretch."""
        start = int(stretch.first > self.first)  # its first frame is the last one's last
        tables = []
        for index in sorted(stretch.found.keys() - range(start)):
            boxes = stretch.found[index]
            look = boxes.descriptor if boxes.descriptor.shape[1] else describe(stretch.images[index], boxes)
            tables.append(replace(boxes, frame=np.full(len(boxes), stretch.first + index), descriptor=look))
        boxes = Boxes.concatenate(tables)
        examined = np.isin(np.arange(start, stretch.last + 1), list(stretch.found))
        columns = {column: getattr(boxes, column) for column in COLUMNS}
        return {"examined": examined, "camera": stretch.camera[start:], **columns}

    def observation(self, records: Sequence[Record], strong: float) -> Observation:
        boxes = Boxes.concatenate([boxes_in(record) for record in records])
        if self.supplied is None:
            boxes = replace(boxes, xyxy=boxes.xyxy * np.tile(self.scale, 2))
        else:
            boxes = replace(self.supplied, descriptor=boxes.descriptor, embedding=boxes.embedding)
        examined, camera = (np.concatenate([r[name] for r in records]) for name in ("examined", "camera"))
        view, camera = self.view, rescaled(camera, self.scale)
        times = view.times[self.first - 1 : self.last]
        return Observation(view.name, view.size, self.first, times, examined, boxes, strong, camera, view)


def boxes_in(record: Record) -> Boxes:
    return Boxes(*(record[column] for column in COLUMNS))
