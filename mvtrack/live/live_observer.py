"""Step 1 for frames as they come: makes each view's chunks, and has the observer examine them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.io.video.arrays import view_of
from mvtrack.live.feed import Feed
from mvtrack.observe.chunk import Chunk
from mvtrack.observe.observer import Observer, load_stages
from mvtrack.observe.plan import Plan
from mvtrack.settings import Detecting, Linking
from mvtrack.sources import Frame, Size
from mvtrack.tables import Observation


class LiveObserver:
    def __init__(
        self,
        detecting: Detecting,
        linking: Linking,
        supplied: Mapping[str, Boxes] | None = None,
        watcher: Callable[[Chunk, Observation], None] | None = None,
    ) -> None:
        self.plans: list[Plan] = []
        self.observer = Observer(self.plans, *load_stages(detecting, linking, supplied))
        self.supplied, self.chunks = supplied is not None, dict[str, Chunk]()  # the last of each view
        self.watcher = watcher

    def plan(self, feed: Feed, image: np.ndarray, first: int = 1) -> Size:
        """The size at which the view is to be examined, from a picture at its own."""
        examiner = self.observer.examiner
        self.plans.append(examiner.plan(view_of(image[None], feed.name, None), first, None))
        if not self.supplied:
            feed.stated_strong, feed.supplied = examiner.strong, False
        return self.plans[-1].working_size

    def examine(self, frames: Mapping[str, Sequence[Frame]], at_most: int | None = None) -> list[Observation]:
        """Each view's frames are successive, and any since its last were skipped. See `Observer.update`."""
        for plan in self.plans:
            if own := frames.get(plan.name):
                last, first = self.chunks.get(plan.name), own[0].number
                if last is None and first == plan.first:
                    self.chunks[plan.name] = Chunk(plan, own)
                else:
                    self.chunks[plan.name] = Chunk(
                        plan, [last.frames[-1] if last else own[0], *own], first - 1
                    )
        pieces = self.observer.update([self.chunks[name] for name in frames], at_most)
        for piece in pieces:
            if self.watcher:
                self.watcher(self.chunks[piece.name], piece)
        return pieces
