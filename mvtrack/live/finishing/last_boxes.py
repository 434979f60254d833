"""A view's boxes on each frame. Where no later frame has been examined yet, they are carried on."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from mvtrack.assignment import assign
from mvtrack.boxes import FILLED_SCORE, RECOVERED_SCORE, SAME_BOX, iou
from mvtrack.finish.interpolate import MAX_GAP, MAX_LONE_GAP
from mvtrack.live.feed import Feed, FrameState
from mvtrack.live.finishing.lookahead import Shown
from mvtrack.live.identity_table import Identity, IdentityTable
from mvtrack.live.linking.online_associator import PROVEN

STAYED, RETURN = 0.3, 3.0  # the IoU of one who stayed through an outage, and for how many seconds after it
INFERRED = (FILLED_SCORE, RECOVERED_SCORE)
MIDDLE = np.array([1, 1j, 1, 1j]) / 2  # from a box to its centre
INERTIA = 0.3  # seconds over which a box's velocity is averaged
CARRY = 2.0  # seconds for which a box is carried on while no frame is examined


@dataclass(slots=True)
class LastBox:
    """An identity's last box in a view."""

    seconds: float
    xyxy: np.ndarray
    score: float
    centre: complex
    velocity: complex = 0j  # pixels a second
    missed: bool = False

    def at(self, seconds: float) -> np.ndarray:
        move = (seconds - self.seconds) * self.velocity
        return self.xyxy + [move.real, move.imag] * 2

    def follow(self, before: "LastBox") -> None:
        seconds = self.seconds - before.seconds
        error = self.centre - before.centre - seconds * before.velocity
        self.velocity = before.velocity + error / (seconds + INERTIA)


class Carrier:
    def __init__(self, feed: Feed, identities: IdentityTable) -> None:
        self.feed, self.identities = feed, identities
        self.last_boxes: dict[Identity, LastBox] = {}
        self.read = 0  # the last frame whose boxes are in `last_boxes`
        self._seconds = np.inf  # of that frame
        self._before_outage: dict[Identity, LastBox] = {}  # when the view went away
        self._returned = -np.inf

    def read_to(self, frame: FrameState, associated: float) -> None:
        """Takes in the tracked frames up to this one. A slow detector's come after they have been shown.

        A tracklet that began after the time `associated` has no identity yet.
        """
        if any(identity.merged_into for identity in self.last_boxes):
            last_boxes = sorted(self.last_boxes.items(), key=lambda item: item[1].seconds)
            self.last_boxes = {identity.current: last for identity, last in last_boxes}
        start, stop = self.feed.index_of(self.read + 1), self.feed.index_of(frame.number + 1)
        for own in self.feed.frames[max(start, 0) : min(stop, self.feed.tracked)]:
            if self.feed.is_outage(own.seconds - self._seconds):
                self._before_outage, self._returned, self.last_boxes = self.last_boxes, own.seconds, {}
            self.read, self._seconds = own.number, own.seconds
            if own.examined or len(own.boxes):
                self._read(own, self.feed.time_of(own) > associated - PROVEN)

    @property
    def seen(self) -> set[Identity]:
        """Those on its last examined frame."""
        return {identity for identity, last in self.last_boxes.items() if not last.missed}

    def show(self, frame: FrameState, finished: Shown, confirmed: Collection[Identity]) -> Shown:
        """What was `finished` may be some steps old, so whose a detection is, is decided here.

        A missed target that another view has `confirmed` is carried briefly, unless the boxes are labels.
        """
        finished = {identity.current: box for identity, box in finished.items()}
        shown = {own: box for own, box in finished.items() if not frame.examined or box[1] in INFERRED}
        for identity, last in self.last_boxes.items():
            if last.seconds == frame.seconds:
                shown[identity.current] = finished.get(identity, (last.xyxy,))[0], last.score
            elif identity not in shown:
                held = identity in confirmed and not self.feed.labelled
                if frame.seconds - last.seconds > (MAX_LONE_GAP * held if last.missed else CARRY):
                    continue
                left, top, right, bottom = xyxy = last.at(frame.seconds)
                if 0 < left + right < 2 * self.feed.size[0] and 0 < top + bottom < 2 * self.feed.size[1]:
                    shown[identity.current] = xyxy, FILLED_SCORE if last.missed else last.score
        return shown

    def _read(self, frame: FrameState, early: bool) -> None:
        boxes, now, identities = frame.boxes, frame.seconds, self.identities.by_node
        scores, labels = boxes.score.tolist(), boxes.label.tolist()
        rows: dict[Identity, int] = {}
        for row, identity in enumerate(map(identities.get, frame.nodes.tolist())):
            if identity and scores[row] >= scores[rows.get(identity, row)]:
                rows[identity] = row
        if now - self._returned < RETURN:
            rows = self._recognise(frame, rows)
        if early:
            rows |= self._adopt(frame, rows)
        corners, middles = list(boxes.xyxy), (boxes.xyxy @ MIDDLE).tolist()
        for identity, row in rows.items():
            last = LastBox(now, corners[row], scores[row], middles[row])
            if identity in self.last_boxes:
                last.follow(self.last_boxes[identity])
            self.last_boxes[identity] = last
            identity.vote(labels[row])
        for identity in self.last_boxes.keys() - rows.keys():
            self.last_boxes[identity].missed |= frame.examined
            if now - self.last_boxes[identity].seconds > CARRY:
                del self.last_boxes[identity]

    def _adopt(self, frame: FrameState, rows: dict[Identity, int]) -> dict[Identity, int]:
        """The boxes without an identity that lie where one is missing."""
        now, free = frame.seconds, sorted(set(range(len(frame.boxes))) - set(rows.values()))
        lacking = [
            own for own, t in self.last_boxes.items() if own not in rows and now - t.seconds <= MAX_GAP
        ]
        if not (lacking and free):
            return {}
        expected = np.array([self.last_boxes[identity].at(now) for identity in lacking])
        matches = assign(1 - iou(expected[:, None], frame.boxes.xyxy[free]), 1 - SAME_BOX)
        return {lacking[ours]: free[theirs] for ours, theirs in zip(*matches, strict=True)}

    def _recognise(self, frame: FrameState, rows: dict[Identity, int]) -> dict[Identity, int]:
        """Whoever stands where one stood before an outage, and whom no view has shown since, is that one."""
        new = [identity for identity in rows if not identity.id]
        lost = [
            own
            for own, t in self._before_outage.items()
            if not own.merged_into and own not in rows and own.last < t.seconds + self.feed.offset + CARRY
        ]
        if new and lost:
            before = np.array([self._before_outage[identity].xyxy for identity in lost])
            overlap = iou(before[:, None], frame.boxes.xyxy[[rows[identity] for identity in new]])
            for ours, theirs in zip(*assign(1 - overlap, 1 - STAYED), strict=True):
                self.identities.merge(lost[ours], new[theirs])
        return {identity.current: row for identity, row in rows.items()}
