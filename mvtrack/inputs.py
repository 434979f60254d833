"""A run's videos and boxes: opened, checked against each other, and turned into observations."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from mvtrack.backends import ASSOCIATORS, TRACKERS, backend
from mvtrack.boxes import Boxes
from mvtrack.classes import CLASSES, UNKNOWN
from mvtrack.errors import InputError
from mvtrack.io.layouts import name_views, read_views
from mvtrack.io.mot import read_folder
from mvtrack.io.video import View, open_view
from mvtrack.progress import Progress
from mvtrack.settings import DEFAULT_FPS, Detecting, Linking
from mvtrack.tables import Observation
from mvtrack.track.strength import strong_score

logger = logging.getLogger(__name__)

Views = Path | str | Sequence[Path | str]
"""Videos or image folders, or one folder that holds them."""
Supplied = Path | str | Mapping[str, Boxes]
"""A folder of MOT files, or each view's boxes."""


@dataclass(frozen=True)
class Inputs:
    videos: Mapping[str, View]  # all views, or none
    boxes: Mapping[str, Boxes] | None  # None when a detector is to find them
    paths: Sequence[Path]  # what the output must not replace
    detecting: Detecting
    linking: Linking

    @classmethod
    def of(cls, views: Views, boxes: Supplied | None, detecting: Detecting, linking: Linking) -> Self:
        backend(TRACKERS, linking.tracker), backend(ASSOCIATORS, linking.associator)  # a typo fails early
        paths = [Path(views)] if isinstance(views, str | Path) else [Path(view) for view in views]
        named = name_views(paths) if paths else {}
        videos = {name: open_view(path, name, linking.fps_of(name)) for name, path in named.items()}
        if isinstance(boxes, str | Path):
            paths.append(folder := Path(boxes))
            boxes = (
                read_views(folder, list(videos), linking.read_as)
                if videos
                else read_folder(folder, linking.read_as)
            )
        inputs = cls(videos, boxes, paths, detecting, linking)
        inputs._check()
        return inputs

    @property
    def names(self) -> list[str]:
        return list(self.videos or self.boxes or ())

    def observe(self, store: Path | None, progress: Progress) -> list[Observation]:
        """Each view's detections over the chosen frames. Costly work is kept in `store`, and resumed from it."""
        spans = self._spans()
        supplied = None if self.boxes is None else {name: self._wanted(name, spans[name]) for name in spans}
        if self.videos:
            from mvtrack.track.observe import observe

            videos, settings = list(self.videos.values()), (self.detecting, self.linking)
            views = observe(videos, list(spans.values()), *settings, supplied, store, progress)
        else:
            views = [
                self._without_pixels(name, boxes, spans[name]) for name, boxes in (supplied or {}).items()
            ]
        if supplied is not None:
            given = self.detecting.min_score
            views = [
                replace(view, strong=strong_score(view.boxes) if given is None else given) for view in views
            ]
        return [view.shifted(self.linking.offsets.get(view.name, 0)) for view in views]

    def _check(self) -> None:
        if not self.names:
            raise InputError("no views were given")
        for option, names in (
            ("--fps", self.linking.fps.keys() - {""}),
            ("--offset", self.linking.offsets.keys()),
        ):
            for name in sorted(names - set(self.names)):
                raise InputError(
                    f"{option}: there is no view '{name}'; write VIEW=NUMBER with one of {', '.join(self.names)}"
                )
        for name, video in self.videos.items() if self.boxes is not None else ():
            if self.boxes is None or name not in self.boxes:
                raise InputError(f"{video.path}: no boxes were given for the view '{name}'")
            if (last := self.boxes[name].frame.max(initial=0)) > len(video.times):
                logger.warning(
                    "%s ends at frame %d: its boxes up to frame %d are left out",
                    video.path,
                    len(video.times),
                    last,
                )

    def _times(self, name: str) -> np.ndarray:
        """The seconds of each of a view's frames on its own clock."""
        if self.videos:
            return self.videos[name].times
        frames = (self.boxes or {})[name].frame.max(initial=1)
        return np.arange(frames) / (self.linking.fps_of(name) or DEFAULT_FPS)

    def _spans(self) -> dict[str, tuple[int, int]]:
        """Each view's first and last frame: all of them, or those taken while the first view took `frames`."""
        clocks = {name: self._times(name) + self.linking.offsets.get(name, 0) for name in self.names}
        if self.linking.frames is None:
            return {name: (1, len(times)) for name, times in clocks.items()}
        (first, last), lead = self.linking.frames, clocks[self.names[0]]
        if first > len(lead):
            raise InputError(f"--frames {first}:{last}: {self.names[0]} ends at frame {len(lead)}")
        slack = 0.49 * np.diff(lead).min(initial=1.0)
        bounds = [lead[first - 1] - slack, lead[last - 1] + slack if last <= len(lead) else np.inf]
        spans = {}
        for name, times in clocks.items():
            start, stop = np.searchsorted(times, bounds).tolist()
            if start == stop and self.videos:
                raise InputError(f"--frames {first}:{last}: {name} has no frame at that time")
            spans[name] = (start + 1, max(stop, start + 1))
        return spans

    def _wanted(self, name: str, span: tuple[int, int]) -> Boxes:
        boxes = (self.boxes or {})[name]
        boxes = boxes[boxes.rows(*span)]
        return boxes[np.isin(boxes.label, [UNKNOWN, *(CLASSES[name] for name in self.detecting.classes)])]

    def _without_pixels(self, name: str, boxes: Boxes, span: tuple[int, int]) -> Observation:
        first, last = span
        times = np.arange(first - 1, last) / (self.linking.fps_of(name) or DEFAULT_FPS)
        width, height = np.ceil(boxes.xyxy[:, 2:].max(axis=0, initial=1)).astype(int).tolist()
        return Observation(name, (width, height), first, times, np.ones(len(times), bool), boxes, 0.0)
