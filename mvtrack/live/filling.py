"""A view's boxes on each frame: the detected ones, and those of targets that it skipped or missed there."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from mvtrack.assignment import assign
from mvtrack.boxes import FILLED_SCORE, centres, iou
from mvtrack.finish.interpolate import MAX_GAP, MAX_LONE_GAP
from mvtrack.geometry.planar import as_complex
from mvtrack.live.associator import PROVEN
from mvtrack.live.feed import Feed, Record
from mvtrack.live.ledger import Identity, Ledger

SAME_BOX = 0.5  # IoU from which a box without an identity goes on with one that the frame lacks
STAYED, RETURN = 0.3, 3.0  # the same across an outage, and the seconds after it for which that holds
INERTIA = 0.3  # seconds over which a box's velocity is averaged
CARRY = 2.0  # seconds for which a box is carried on while no frame is examined

Shown = dict[Identity, tuple[np.ndarray, float]]
"""Boxes as left, top, right and bottom, with their scores."""


@dataclass(slots=True)
class Trail:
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

    def follow(self, before: "Trail") -> None:
        seconds = self.seconds - before.seconds
        error = self.centre - before.centre - seconds * before.velocity
        self.velocity = before.velocity + error / (seconds + INERTIA)


class Filler:
    def __init__(self, feed: Feed, ledger: Ledger, fill: bool) -> None:
        self.feed, self.ledger, self.fill = feed, ledger, fill
        self.trails: dict[Identity, Trail] = {}
        self.read = 0  # the last frame whose boxes are in `trails`
        self._seconds = np.inf  # of that frame
        self._stranded: dict[Identity, Trail] = {}  # when the view went away
        self._returned = -np.inf

    def read_to(self, record: Record, associated: float) -> None:
        """Takes in the tracked frames up to this one. A slow detector's come after they have been shown.

        A tracklet that began after the time `associated` has no identity yet.
        """
        if any(identity.heir for identity in self.trails):
            trails = sorted(self.trails.items(), key=lambda item: item[1].seconds)
            self.trails = {identity.current: trail for identity, trail in trails}
        start, stop = self.feed.index_of(self.read + 1), self.feed.index_of(record.number + 1)
        for own in self.feed.records[max(start, 0) : min(stop, self.feed.tracked)]:
            if self.feed.is_outage(own.seconds - self._seconds):
                self._stranded, self._returned, self.trails = self.trails, own.seconds, {}
            self.read, self._seconds = own.number, own.seconds
            if own.examined or len(own.boxes):
                self._read(own, self.feed.time_of(own) > associated - PROVEN)

    def seen(self) -> Iterator[Identity]:
        return (identity for identity, trail in self.trails.items() if not trail.missed)

    def show(self, record: Record, seen: Collection[Identity], recovered: Shown) -> Shown:
        """`seen` are the identities that some view has found on its last examined frame."""
        now = record.seconds
        shown = {own: (trail.xyxy, trail.score) for own, trail in self.trails.items() if trail.seconds == now}
        lacking = {
            own: t for own, t in self.trails.items() if own not in shown and (self.fill or not t.missed)
        }
        coming = self._find_next(record, lacking) if lacking else {}
        for identity, trail in lacking.items():
            age, score = now - trail.seconds, FILLED_SCORE if trail.missed else trail.score
            if identity in coming:
                seconds, xyxy = coming[identity]
                gap, longest = seconds - trail.seconds, MAX_GAP if identity in seen else MAX_LONE_GAP
                if not trail.missed or gap <= longest + self.feed.period:
                    shown[identity] = trail.xyxy + (xyxy - trail.xyxy) * age / gap, score
            elif not trail.missed and age <= CARRY:
                left, top, right, bottom = xyxy = trail.at(now)
                if 0 < left + right < 2 * self.feed.size[0] and 0 < top + bottom < 2 * self.feed.size[1]:
                    shown[identity] = xyxy, score
        return {identity.current: box for identity, box in (recovered | shown).items()}

    def _read(self, record: Record, early: bool) -> None:
        boxes, now, identities = record.boxes, record.seconds, self.ledger.identities
        scores, labels = boxes.score.tolist(), boxes.label.tolist()
        rows: dict[Identity, int] = {}
        for row, node in enumerate(record.nodes.tolist()):
            if (identity := identities.get(node)) and scores[row] >= scores[rows.get(identity, row)]:
                rows[identity] = row
        if now - self._returned < RETURN:
            rows = self._recognise(record, rows)
        if early:
            rows |= self._adopt(record, rows)
        middles = as_complex(centres(boxes.xyxy)).tolist()
        for identity, row in rows.items():
            trail = Trail(now, boxes.xyxy[row], scores[row], middles[row])
            if identity in self.trails:
                trail.follow(self.trails[identity])
            self.trails[identity] = trail
            identity.vote(labels[row])
        for identity in self.trails.keys() - rows.keys():
            self.trails[identity].missed |= record.examined
            if now - self.trails[identity].seconds > CARRY:
                del self.trails[identity]

    def _adopt(self, record: Record, rows: dict[Identity, int]) -> dict[Identity, int]:
        """The boxes without an identity that lie where one is missing."""
        now, free = record.seconds, sorted(set(range(len(record.boxes))) - set(rows.values()))
        lacking = [own for own, t in self.trails.items() if own not in rows and now - t.seconds <= MAX_GAP]
        if not (lacking and free):
            return {}
        expected = np.array([self.trails[identity].at(now) for identity in lacking])
        matches = assign(1 - iou(expected[:, None], record.boxes.xyxy[free]), 1 - SAME_BOX)
        return {lacking[ours]: free[theirs] for ours, theirs in zip(*matches, strict=True)}

    def _recognise(self, record: Record, rows: dict[Identity, int]) -> dict[Identity, int]:
        """Whoever stands where one stood before an outage, and whom no view has shown since, is that one."""
        new = [identity for identity in rows if not identity.id]
        lost = [
            own
            for own, t in self._stranded.items()
            if not own.heir and own not in rows and own.last < t.seconds + self.feed.delay + CARRY
        ]
        if new and lost:
            before = np.array([self._stranded[identity].xyxy for identity in lost])
            overlap = iou(before[:, None], record.boxes.xyxy[[rows[identity] for identity in new]])
            for ours, theirs in zip(*assign(1 - overlap, 1 - STAYED), strict=True):
                self.ledger.merge(lost[ours], new[theirs])
        return {identity.current: row for identity, row in rows.items()}

    def _find_next(
        self, record: Record, wanted: Collection[Identity]
    ) -> dict[Identity, tuple[float, np.ndarray]]:
        """Each one's next box, among the frames that the delay has let it track."""
        found: dict[Identity, tuple[float, np.ndarray]] = {}
        for later in self.feed.records[self.feed.index_of(record.number) + 1 : self.feed.tracked]:
            for row, node in enumerate(later.nodes.tolist()):
                identity = self.ledger.identities.get(node)
                if identity and identity in wanted and identity not in found:
                    found[identity] = later.seconds, later.boxes.xyxy[row]
            if len(found) == len(wanted) or later.seconds - record.seconds > CARRY:
                break
        return found
