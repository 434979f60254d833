"""A run's videos and boxes: opened, checked against each other, and turned into observations."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from mvtrack import spool
from mvtrack.backends import ASSOCIATORS, TRACKERS, backend
from mvtrack.boxes import Boxes
from mvtrack.detect.device import choose_device
from mvtrack.errors import InputError
from mvtrack.geometry.frame_size import guess_size
from mvtrack.io.datasets.layouts import name_views
from mvtrack.io.mot.checked_rows import in_canonical_order
from mvtrack.io.mot.given import GivenBoxes, Supplied
from mvtrack.io.mot.read_as import parse_entries
from mvtrack.io.output.provenance import Provenance, read_provenance, recall_footage
from mvtrack.io.survey import Survey, check_units, read_survey, survey_files, warn_of_new_views
from mvtrack.io.view_names import check_view_names
from mvtrack.observe.spans import Span, spans_of
from mvtrack.observe.supplied import (
    OUTSIDE,
    as_detected,
    as_recorded,
    share_outside,
    warn_of_misfit,
    without_pixels,
)
from mvtrack.progress import Progress
from mvtrack.settings import ALL_VIEWS, DEFAULT_FPS, Detecting, Linking
from mvtrack.sources import Size
from mvtrack.tables import Observation

if TYPE_CHECKING:
    from mvtrack.io.video.view import View

logger = logging.getLogger(__name__)

CORNER = 0.7  # of each side: boxes of the next smaller frame size, such as 720p in 1080p, stay within it
MANY_BOXES = 200

Views = Path | str | Sequence[Path | str] | Mapping[str, Path | str | np.ndarray]
"""Videos or image folders, one folder that holds them, or by name a path or an array of RGB frames."""


@dataclass(frozen=True)
class Inputs:
    videos: Mapping[str, View]  # all views, or none
    boxes: Mapping[str, Boxes] | None  # None when a detector is to find them
    paths: Sequence[Path]  # what the output must not replace
    detecting: Detecting
    linking: Linking
    survey: Survey
    classes: tuple[str, ...]  # the names of the boxes' classes that are not built in
    provenance: Mapping[str, Provenance]  # by view, of boxes that an earlier run has found

    @classmethod
    def of(cls, views: Views, boxes: Supplied | None, detecting: Detecting, linking: Linking) -> Self:
        check_choices(linking)
        videos = _open(views, linking)
        paths = [video.path for video in videos.values() if video.files]
        paths += [Path(boxes)] if isinstance(boxes, str | Path) else []
        read = None if boxes is None else GivenBoxes.read(boxes, videos, linking, detecting.classes)
        given, classes = (read.views, read.classes) if read else (None, ())
        names = list(videos or given or ())
        check_names(names, linking)
        earlier = {name: run for name, run in read_provenance(boxes, linking).items() if name in names}
        linking = linking if videos else recall_footage(linking, earlier)
        sizes = {name: stated_size(name, videos[name].size if videos else None, linking) for name in names}
        survey = read_survey(linking, sizes)
        warn_of_new_views(survey.rig, names)
        paths += [*survey_files(linking, names), *filter(None, [linking.weights, linking.embedder])]
        inputs = cls(videos, given, paths, detecting, linking, survey, classes, earlier)
        inputs._check_boxes()
        inputs._warn_of_idle_options()
        return inputs

    @property
    def names(self) -> list[str]:
        return list(self.videos or self.boxes or ())

    def fps_of(self, name: str) -> float:
        """A view's mean rate."""
        if self.videos and len(times := self.videos[name].times) > 1:
            return float((len(times) - 1) / times[-1])
        return self.linking.fps_of(name) or DEFAULT_FPS

    def observe(self, store: Path | None, progress: Progress) -> list[Observation]:
        """Each view's detections over the chosen frames. Costly work is kept in `store`, to resume from."""
        clocks = {name: self._clock(name) for name in self.names}
        spans = spans_of(clocks, self.linking.frames, self.fps_of(self.names[0]), bool(self.videos))
        if self.linking.frames is None:
            for name, run in self.provenance.items():
                spans[name] = run.span_within(spans[name]) if self.videos else run.span
        boxes = {name: self._wanted(own, spans[name]) for name, own in (self.boxes or {}).items()}
        if self.videos:
            from mvtrack.observe.recorded import observe

            videos, settings = list(self.videos.values()), (self.detecting, self.linking)
            # Only files show whether they have changed, so nothing made from an array is kept.
            store = store if all(video.files for video in videos) else None
            views = observe(
                videos, list(spans.values()), *settings, boxes or None, store, progress, self.provenance
            )
        else:
            views = [
                without_pixels(name, boxes[name], spans[name], self.fps_of(name), self._size(name))
                for name in boxes
            ]
        check_units(self.survey, {view.name: view.boxes for view in views})
        return [self._complete(view) for view in views]

    def _complete(self, view: Observation) -> Observation:
        if self.boxes:
            run, min_score = self.provenance.get(view.name), self.detecting.min_score
            view = as_recorded(view, run, min_score) if run else as_detected(view, min_score)
        # A detector's boxes are put in order too, so that they give the same when they are read back.
        boxes, classes = in_canonical_order(view.boxes), view.classes or self.classes
        view = replace(view, boxes=boxes, classes=classes, rate_stated=self._is_rate_stated(view.name))
        return view.shifted(self.linking.offsets.get(view.name, 0))

    def _is_rate_stated(self, name: str) -> bool:
        return self.videos[name].rate_stated if self.videos else self.linking.fps_of(name) is not None

    def _known_size(self, name: str) -> tuple[int, int] | None:
        camera = self.survey.rig.cameras.get(name)
        return camera.size if camera else self.linking.size_of(name)

    def _size(self, name: str) -> tuple[int, int]:
        """Of a view without a video. If nothing states it, the likeliest that holds its boxes and points."""
        pixels = [(self.boxes or {})[name].xyxy[:, 2:], self.survey.points.get(name, np.zeros((0, 4)))[:, :2]]
        return self._known_size(name) or guess_size(np.vstack(pixels))

    def _check_boxes(self) -> None:
        for name, boxes in (self.boxes or {}).items():
            if self.videos:
                warn_of_misfit(boxes, self.videos[name])
            elif size := self._known_size(name):
                _check_frame(
                    name, spool.sample(boxes), size, "--size" if self.linking.size_of(name) else "--rig"
                )

    def _warn_of_idle_options(self) -> None:
        detecting, weights, supplied = self.detecting, self.linking.weights, self.boxes is not None
        idle = {
            "--detector": detecting.detector != Detecting.detector and (supplied or weights),
            "--image-size": detecting.image_size and supplied and not weights,
            "--tiles": detecting.tiles and supplied,
            "--detect-every": detecting.detect_every and supplied,
        }
        for option in filter(idle.get, idle):
            logger.warning(f"{option} has no effect with {'--detections' if supplied else '--weights'}")
        if weights and not self.videos:
            logger.warning("--weights has no effect without --video")

    def _clock(self, name: str) -> np.ndarray:
        """The seconds of each of a view's frames, with the offset that the user gave."""
        if self.videos:
            times = self.videos[name].times
        else:
            last = {view: own.frame[-1:].max(initial=1) for view, own in (self.boxes or {}).items()}
            # One frame alone would not tell the rate, at which the first view counts all views' steps.
            times = np.arange(max(last[name], min(max(last.values()), 2))) / self.fps_of(name)
        return times + self.linking.offsets.get(name, 0)

    def _wanted(self, boxes: Boxes, span: Span) -> Boxes:
        return spool.select(boxes[boxes.rows(*span)], lambda block: self.detecting.keeps(block.label))


def check_choices(linking: Linking) -> None:
    """Refuses at once what would otherwise fail after the costly work, or pass unnoticed."""
    parse_entries(linking.read_as)
    if linking.device == "cuda":
        choose_device(linking.device)
    if linking.weights and not linking.weights.is_file():
        raise InputError(f"--weights {linking.weights}: no such file")
    backend(TRACKERS, linking.tracker)
    backend(ASSOCIATORS, linking.associator)


def check_names(views: Sequence[str], linking: Linking) -> None:
    if not views:
        raise InputError("no views were given")
    named = {
        "--fps": linking.rates.keys() - {ALL_VIEWS},
        "--size": linking.sizes.keys() - {ALL_VIEWS},
        "--offset": linking.offsets.keys(),
    }
    for option, names in named.items():
        if unknown := sorted(names - set(views)):
            problem = f"there is no view '{unknown[0]}'" if unknown[0] else "say which view"
            value = "WxH" if option == "--size" else "NUMBER"
            raise InputError(f"{option}: {problem}; write VIEW={value} for one of {', '.join(views)}")


def stated_size(name: str, filmed: Size | None, linking: Linking) -> tuple[int, int] | None:
    size = linking.size_of(name)
    if filmed and size and tuple(size) != filmed:
        sizes = "--size {}x{}: {} is {}x{}".format(*size, name, *filmed)
        raise InputError(f"{sizes}. The option is for boxes without a video, and scales nothing")
    return filmed or size


def _check_frame(name: str, boxes: Boxes, size: tuple[int, int], option: str) -> None:
    """Without a video, only the boxes can show that `option` is for another frame size."""
    frame = "the {}x{} frame that {} gives".format(*size, option)
    remedy = "if they were found at another size, give it as --read-as FILE=WxH:{}x{}".format(*size)
    if (share := share_outside(boxes, size)) > OUTSIDE:
        raise InputError(f"{share:.0%} of the boxes of {name} lie outside {frame}: {remedy}")
    if len(boxes) >= MANY_BOXES and (boxes.xyxy[:, 2:].max(axis=0) < CORNER * np.array(size)).all():
        logger.warning(f"the boxes of {name} all lie in the top left of {frame}: {remedy}")


def _open(views: Views, linking: Linking) -> dict[str, View]:
    if not views:
        return {}
    from mvtrack.io.video.arrays import view_of  # a run on boxes alone does not load the video libraries
    from mvtrack.io.video.view import open_view

    if not isinstance(views, Mapping):
        views = name_views([Path(views)] if isinstance(views, str | Path) else [Path(v) for v in views])
    check_view_names(views)
    return {
        name: open_view(Path(source), name, linking.fps_of(name))
        if isinstance(source, str | Path)
        else view_of(np.asarray(source), name, linking.fps_of(name))
        for name, source in views.items()
    }
