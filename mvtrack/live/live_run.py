"""A live run from its sources to its steps, with the folder and the page that it keeps up to date."""

from __future__ import annotations

import logging
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.errors import InputError
from mvtrack.inputs import Inputs, check_choices, check_names, stated_size
from mvtrack.io.mot.checked_rows import in_canonical_order
from mvtrack.live import DEFAULT_DELAY
from mvtrack.live.capture.arguments import Sources
from mvtrack.live.capture.replay import replay_boxes, replay_frames
from mvtrack.live.recorder import Recorder, open_recorder
from mvtrack.live.session import Session, check_live
from mvtrack.live.steps import Step
from mvtrack.progress import silent
from mvtrack.settings import Detecting, Linking
from mvtrack.sources import Size
from mvtrack.tables import Observation
from mvtrack.track.frame_rate import settle_rates

if TYPE_CHECKING:
    from mvtrack.io.video.view import View
    from mvtrack.live.browser.viewer import Viewer

logger = logging.getLogger(__name__)


def run_live(
    sources: Sequence[str],
    out: Path | None = None,
    detecting: Detecting = Detecting(),
    linking: Linking = Linking(),
    delay: float = DEFAULT_DELAY,
    fast: bool = False,
    port: int | None = None,
    blur: bool = False,
    stop: Event | None = None,
) -> Generator[Step, None, None]:
    """Each step of the sources, once it is in `out`, until they end or `stop` is set."""
    check_choices(linking)
    check_live(linking, delay)
    given = Sources.parse(sources)
    _check_options(given, detecting, linking, fast)
    with ExitStack() as stack:
        recorder = stack.enter_context(open_recorder(out)) if out else None
        viewer = _serve(stack, port, blur, detecting)
        run = _Run(stack, detecting, linking, delay, fast, stop or Event(), recorder, viewer)
        session, steps = run.boxes(given.boxes) if given.boxes else run.pictures(given)
        for step in steps:
            if recorder:
                recorder.write(step, session.positions.rig)
            if viewer:
                viewer.update(step, session)
            yield step


def _check_options(given: Sources, detecting: Detecting, linking: Linking, fast: bool) -> None:
    for option, used in {
        "--fast": fast,
        "--frames": linking.frames,
        "--detections": detecting.detections,
    }.items():
        if used and given.streams:
            raise InputError(f"{option} is for files, and {next(iter(given.streams))} is a stream")
    if given.boxes and detecting.detections:
        raise InputError(f"--detections is for videos, and {given.boxes} holds boxes already")


def _serve(stack: ExitStack, port: int | None, blur: bool, detecting: Detecting) -> Viewer | None:
    if port is None:
        if blur:
            logger.warning("--blur has no effect without --serve, as nothing else holds pictures")
        return None
    from mvtrack.live.browser.server import serving  # loads the drawing libraries
    from mvtrack.live.browser.viewer import Viewer
    from mvtrack.report.outputs import check_blur

    if blur:
        check_blur(detecting.classes)
    stack.enter_context(serving(viewer := Viewer(blur), port))
    return viewer


@dataclass
class _Run:
    stack: ExitStack
    detecting: Detecting
    linking: Linking
    delay: float
    fast: bool
    stop: Event
    recorder: Recorder | None
    viewer: Viewer | None

    def boxes(self, folder: Path) -> tuple[Session, Iterator[Step]]:
        views = settle_rates(Inputs.of((), folder, self.detecting, self.linking).observe(None, silent))
        session = self._session({view.name: self.linking.size_of(view.name) for view in views})
        # A view's last box is not the end of its recording.
        end = max(view.times[-1] for view in views)
        return session, replay_boxes(
            session, [_extend(view, end) for view in views], not self.fast, self.stop
        )

    def pictures(self, given: Sources) -> tuple[Session, Iterator[Step]]:
        from mvtrack.live.capture.playback import Playback
        from mvtrack.live.capture.realtime import Player
        from mvtrack.live.capture.streams import connect
        from mvtrack.live.live_observer import LiveObserver  # these load the video libraries

        linking, stop = self.linking, self.stop
        check_names(given.names, linking)
        videos, supplied, classes = self._open(given.recordings)
        files, streams = Playback.of_all(videos, linking), connect(given.streams, linking)
        sources = {name: files.get(name) or streams[name] for name in given.names}
        session = self._session({name: stated_size(name, own.size, linking) for name, own in sources.items()})
        session.name_classes(classes)
        player = self.stack.enter_context(closing(Player(session, stop)))
        earliest = min([0.0, *linking.offsets.values()])
        for name, stream in streams.items():  # from now on, lest frames pile up while the detector loads
            player.receive(name, stream.play(stop), linking.offsets.get(name, 0.0) - earliest)

        observer = LiveObserver(self.detecting, linking, supplied, self.viewer.add if self.viewer else None)
        sizes = {
            name: observer.plan(session.feeds[name], own.picture, files[name].span[0] if name in files else 1)
            for name, own in sources.items()
        }
        if self.fast:
            frames = {name: (own.read(sizes[name]), own.fps) for name, own in files.items()}
            return session, replay_frames(session, observer, frames, stop)
        player.origin = time.monotonic() - min((own.start for own in files.values()), default=0)
        for name, stream in streams.items():
            stream.working_size = sizes[name]
        for name, own in files.items():
            player.read(name, own.play(sizes[name], player.origin, stop))
        return session, player.play(observer)

    def _open(
        self, paths: Mapping[str, Path]
    ) -> tuple[Mapping[str, View], dict[str, Boxes] | None, Sequence[str]]:
        """The recordings, with any boxes that are given for them and the names of those boxes' classes."""
        if not paths:
            return {}, None, ()
        # What names a stream is checked later.
        rates = {name: fps for name in paths if (fps := self.linking.fps_of(name))}
        linking = replace(self.linking, fps=rates, offsets={}, size=None, rig=None, points=())
        inputs = Inputs.of(paths, self.detecting.detections, self.detecting, linking)
        boxes = {
            n: in_canonical_order(own[self.detecting.keeps(own.label)])
            for n, own in (inputs.boxes or {}).items()
        }
        return inputs.videos, boxes or None, inputs.classes

    def _session(self, sizes: Mapping[str, Size | None]) -> Session:
        linking, last_id = self.linking, 0
        if self.recorder:
            self.recorder.begin(list(sizes))
            linking, last_id = (
                replace(linking, rig=linking.rig or self.recorder.saved_rig),
                self.recorder.last_id,
            )
        session = Session(sizes, linking, self.delay, not self.fast, last_id)
        for feed in session.feeds.values():
            feed.stated_strong = self.detecting.min_score
        return session


def _extend(view: Observation, end: float) -> Observation:
    period = view.seconds_per_frame
    times = np.append(
        view.times, view.times[-1] + period * np.arange(1, int((end - view.times[-1]) / period + 0.5) + 1)
    )
    return replace(view, times=times, examined=np.ones(len(times), bool))
