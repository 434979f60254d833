"""One view's recent frames. Each is announced, then observed, then tracked, and at last forgotten."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter

import numpy as np

from mvtrack.boxes import NO_ID, Boxes
from mvtrack.classes import kind
from mvtrack.finish.interpolate import may_be_labels
from mvtrack.geometry.frame_size import guess_size
from mvtrack.geometry.ground_plane import is_eye_level
from mvtrack.observe.strong_score import strong_score
from mvtrack.observe.supplied import examined_frames
from mvtrack.settings import DEFAULT_FPS
from mvtrack.sources import Size
from mvtrack.tables import Observation
from mvtrack.track import kalman
from mvtrack.track.box_shape import outline_noise
from mvtrack.track.motion import MotionTracker
from mvtrack.track.online import FrameBoxes, OnlineTracker

NODES = 1 << 44  # numbers that each view, and each ground tracker, has for its nodes
OUTAGE = 1.0  # seconds without a frame, and several frames' time, after which a view was away
SAMPLE = 20.0  # seconds from which the habits of a view's boxes are learnt
STILL = np.eye(2, 3)  # the camera's motion over a frame that was skipped
SECONDS = attrgetter("seconds")
NO_BOXES, NO_NODES = Boxes.of([], []), np.zeros(0, int)


@dataclass(slots=True)
class FrameState:
    """What is known of one frame."""

    number: int
    seconds: float  # on the view's own clock
    known: float = np.inf  # the time of the latest frame on which its detections depend
    examined: bool = False
    camera_motion: np.ndarray | None = None
    detections: Boxes = NO_BOXES
    boxes: Boxes = NO_BOXES  # those that the zones let through
    tracklets: np.ndarray = field(default_factory=NO_NODES.view)
    nodes: np.ndarray = field(default_factory=NO_NODES.view)  # see `identity_table`


class Feed:
    def __init__(self, name: str, index: int, tracker: OnlineTracker) -> None:
        self.name, self.index, self.tracker = name, index, tracker
        self.stated_size: Size | None = None  # either is learnt from the boxes as they come, if not stated
        self.stated_strong: float | None = None
        self._extent, self._size, self._strong = np.ones(2), (1, 1), 0.0
        self.period = 1 / DEFAULT_FPS  # seconds between frames
        self.people = True  # see `Excerpt`
        self.skips = False  # whether supplied boxes lie on keyframes, so that an empty frame is no miss
        self.labelled = True  # see `may_be_labels`
        self.offset = 0.0  # seconds from its own clock to the shared one
        self.began = np.inf  # the time of its first frame
        self.frames: list[FrameState] = []
        self.tracked = 0  # how many of `frames`
        self.keyframes: list[FrameState] = []  # the tracked ones that were examined
        self.nodes: dict[int, int] | None = None  # by tracklet, on the ground; None if each is its own
        self.pixels, self.supplied = False, True  # whether it has any, and the boxes are the user's
        self._boxes = self._learnt = 0  # how many it has had: in all, and when it last learnt from them

    @property
    def size(self) -> Size:
        return self.stated_size or self._size

    @property
    def strong(self) -> float:
        return self._strong if self.stated_strong is None else self.stated_strong

    def time_of(self, frame: FrameState) -> float:
        return frame.seconds + self.offset

    def index_of(self, number: int) -> int:
        return number - self.frames[0].number

    def is_outage(self, seconds: float) -> bool:
        return seconds > OUTAGE + 2 * self.period

    def announce(self, number: int, seconds: float) -> None:
        """Frames come in order, and none is left out."""
        self.began = min(self.began, seconds)
        self.frames.append(FrameState(number, seconds))
        if len(self.frames) > 1 and (len(self.frames) < 10 or number % 32 == 0):
            self.period = float(np.median(np.diff([frame.seconds for frame in self.frames[-10:]])))

    def observe(self, piece: Observation, together: bool) -> None:
        """Takes the boxes of announced frames, perhaps found `together`. Earlier ones were skipped."""
        self.pixels = piece.camera_motion is not None
        start, numbers = self.index_of(piece.first), range(piece.first, piece.first + len(piece.times) + 1)
        bounds, last = piece.boxes.frame.searchsorted(numbers).tolist(), self.index_of(numbers[-2])
        for index in range(max(start, 0), last + 1):
            frame, own = self.frames[index], index - start
            frame.known = self.frames[last if together else index].seconds
            frame.examined = bool(piece.examined[own])
            frame.detections = piece.boxes[bounds[own] : bounds[own + 1]]
            frame.camera_motion = None if piece.camera_motion is None else piece.camera_motion[own]
        for frame in self.frames[self.tracked : max(start, 0)]:
            frame.known = min(frame.known, frame.seconds)

    def is_observed(self, time: float) -> bool:
        """Whether all its frames up to this time have their boxes."""
        index = bisect_left(self.frames, time - self.offset, key=SECONDS)
        return index < len(self.frames) and self.frames[max(index - 1, 0)].known < np.inf

    def track(self, until: float, allowed: Callable[["Feed", Boxes], Boxes]) -> None:
        """Tracks the frames whose boxes depend on none after `until`."""
        while self.tracked < len(self.frames) and self.frames[self.tracked].known + self.offset <= until:
            frame = self.frames[self.tracked]
            frame.boxes = boxes = allowed(self, frame.detections)
            frame.examined &= len(frame.detections) > 0 or not self.skips
            self.tracked, self._boxes = self.tracked + 1, self._boxes + len(boxes)
            if not self.stated_size and len(boxes):
                self._extent = np.maximum(self._extent, boxes.xyxy[:, 2:].max(axis=0))
            learning = self._boxes > self._learnt + min(self._learnt, 5000)
            if learning and self.stated_strong is None:
                self._strong = strong_score(Boxes.concatenate([r.boxes for r in self.recent(SAMPLE)]))
            measured, weak = kalman.measure(boxes.xyxy), boxes.score < self.strong
            when = frame.number, frame.seconds, frame.examined, self._motion_into(self.tracked - 1)
            ids = self.tracker.update(
                FrameBoxes(*when, boxes.xyxy, measured, kind(boxes.label), weak, boxes.descriptor)
            )
            frame.tracklets = np.where(ids == NO_ID, NO_ID, ids + self.index * NODES)
            frame.nodes = self.nodes_of(frame.tracklets)
            self.keyframes += [frame] * frame.examined
            if learning:
                self._learn()

    def nodes_of(self, tracklets: np.ndarray) -> np.ndarray:
        if self.nodes is None:
            return tracklets
        return np.array([self.nodes.get(tracklet, NO_ID) for tracklet in tracklets.tolist()], int)

    def recent(self, seconds: float) -> list[FrameState]:
        """The frames of so many seconds up to the last that was tracked."""
        return self.tracked_between(self.frames[self.tracked - 1].seconds - seconds) if self.tracked else []

    def tracked_between(self, start: float, end: float = np.inf) -> list[FrameState]:
        """By the view's own clock."""
        first = bisect_left(self.frames, start, key=SECONDS)
        return self.frames[first : bisect_right(self.frames, end, hi=self.tracked, key=SECONDS)]

    def window(self, frames: Sequence[FrameState]) -> Observation:
        """Successive frames as a clip on the shared clock. Its boxes have the ids that the user gave."""
        motion = [STILL if r.camera_motion is None else r.camera_motion for r in frames if self.pixels]
        return Observation(
            self.name,
            self.size,
            frames[0].number,
            np.array([frame.seconds for frame in frames]) + self.offset,
            np.array([frame.examined for frame in frames]),
            Boxes.concatenate([frame.boxes for frame in frames]),
            self.strong,
            np.array(motion) if self.pixels else None,
        )

    def tracklet_window(self, seconds: float) -> Observation:
        view = self.window(frames := self.recent(seconds) or [FrameState(1, 0.0)])
        tracklets = np.concatenate([frame.tracklets for frame in frames])
        ids = np.where(tracklets == NO_ID, NO_ID, np.unique(tracklets, return_inverse=True)[1])
        return view.with_boxes(view.boxes.without_appearance().with_ids(ids))

    def frames_after(self, number: int, until: float = np.inf) -> list[FrameState]:
        """The announced frames after one, up to a time."""
        start = max(self.index_of(number) + 1, 0) if self.frames else 0
        return self.frames[start : bisect_right(self.frames, until, start, key=self.time_of)]

    def keyframe_after(self, time: float) -> int:
        """An index of `keyframes`, or their number."""
        return bisect_left(self.keyframes, time - self.offset, key=SECONDS)

    def boxes_at(self, time: float) -> tuple[FrameState, Boxes] | None:
        """The nearest examined frame, and its boxes moved on to `time`, with tracklets for ids."""
        after = self.keyframe_after(time)
        around = self.keyframes[max(after - 1 - (after == len(self.keyframes)), 0) : after + 1]
        around.sort(key=lambda frame: abs(self.time_of(frame) - time))
        if not around or self.is_outage(abs(ahead := time - self.time_of(near := around[0]))):
            return None
        xyxy = near.boxes.xyxy
        if len(around) > 1 and abs(ahead) > 1e-3:
            other, xyxy = around[1], xyxy.copy()
            ours, theirs = np.nonzero(
                (near.tracklets[:, None] == other.tracklets) & (other.tracklets != NO_ID)
            )
            share = np.clip(ahead / (other.seconds - near.seconds), -1, 1)
            move = share * (other.boxes.xyxy[theirs] - xyxy[ours])
            xyxy[ours] += np.tile((move[:, :2] + move[:, 2:]) / 2, 2)
        return near, replace(near.boxes, id=near.tracklets, xyxy=xyxy)

    def forget(self, before: float) -> None:
        """Drops the tracked frames before a time, but for the last."""
        count = bisect_left(self.frames, before - self.offset, key=SECONDS)
        count = max(min(count, self.tracked - 1), 0)
        del self.frames[:count], self.keyframes[: self.keyframe_after(before)]
        self.tracked -= count
        if self.nodes:
            current = {tracklet for frame in self.recent(2 * OUTAGE) for tracklet in frame.tracklets.tolist()}
            self.nodes = {tracklet: node for tracklet, node in self.nodes.items() if tracklet in current}

    def _motion_into(self, index: int) -> np.ndarray | None:
        """An outage is a cut."""
        if index and self.is_outage(self.frames[index].seconds - self.frames[index - 1].seconds):
            return np.full((2, 3), np.nan)
        return self.frames[index].camera_motion

    def _learn(self) -> None:
        """What `track` reads from a whole clip."""
        view, self._learnt = self.tracklet_window(SAMPLE), self._boxes
        self._size = guess_size(np.vstack([view.boxes.xyxy[:, 2:], self._extent]))
        view = replace(view, size=self.size)
        if isinstance(self.tracker, MotionTracker):
            self.tracker.noise = outline_noise(view)
        if (view.boxes.id != NO_ID).any():
            self.people = is_eye_level(view)
        self.labelled = may_be_labels(view)
        self.skips = self.supplied and not examined_frames(view).all()
