"""What the page of a live run shows: each view's last examined frame, and the state of the map."""

import json
from collections import defaultdict, deque
from dataclasses import dataclass

import cv2
import numpy as np

from mvtrack.boxes import Boxes
from mvtrack.live.session import Session
from mvtrack.live.steps import Step
from mvtrack.observe.chunk import Chunk
from mvtrack.report.blur import UNHIDDEN, hide
from mvtrack.report.colours import colour_by_number
from mvtrack.report.draw import draw_boxes, draw_zone
from mvtrack.report.panels import BLANK
from mvtrack.report.text import Labels
from mvtrack.resizing import fit, resize, size_of
from mvtrack.sources import Size
from mvtrack.tables import Observation
from mvtrack.zones.events import Crossing, Visit
from mvtrack.zones.shapes import Zone

SIDE = 960  # pixels along a picture's longer side, at most
SPACING = 0.08  # seconds between the frames that are kept to be shown
REMEMBERED = 100  # steps of boxes, for a frame that the detector is slow with
HELD = 2  # examined frames before its own, whose people stay hidden in a picture


@dataclass(frozen=True)
class Picture:
    frame: int
    size: Size  # the view's own
    image: np.ndarray | None
    tracks: Boxes
    people: np.ndarray  # (N, 4) all that were detected, with or without an ID


class Viewer:
    """`add` is called by the detector's thread, `update` by the tracker's, and the rest by the server's."""

    def __init__(self, blur: bool) -> None:
        self.blur, self.pictures = blur, dict[str, Picture]()
        self._step: tuple[Step, Session] | None = None
        self._coming: dict[str, deque[tuple[int, np.ndarray, np.ndarray]]] = defaultdict(deque)
        self._people: dict[str, deque[np.ndarray]] = defaultdict(lambda: deque(maxlen=HELD + 1))
        self._tracks: dict[str, deque[Boxes]] = defaultdict(lambda: deque(maxlen=REMEMBERED))
        self._added: dict[str, float] = defaultdict(lambda: -np.inf)
        self._counts: dict[str, int] = defaultdict(int)

    def add(self, chunk: Chunk, piece: Observation) -> None:
        """Only examined frames are shown, since only in those is it known whom to hide."""
        for index in np.flatnonzero(piece.examined).tolist():
            boxes, name = piece.boxes[piece.boxes.rows(piece.first + index)], piece.name
            self._people[name].append(boxes.xyxy[~np.isin(boxes.label, UNHIDDEN)])
            if piece.times[index] >= self._added[name] + SPACING:
                image, self._added[name] = chunk.images[chunk.new[index]], piece.times[index]
                image = resize(image, fit(size_of(image), min(SIDE, max(size_of(image)))))
                self._coming[name].append((piece.first + index, image, np.vstack(self._people[name])))

    def update(self, step: Step, session: Session) -> None:
        for name, frame in step.frames.items():
            feed, coming, shown = session.feeds[name], self._coming[name], None
            self._tracks[name].append(step.tracks[name])
            while coming and coming[0][0] <= frame:
                shown = coming.popleft()
            if shown or not feed.pixels:
                number, image, people = shown or (frame, None, np.zeros((0, 4)))
                tracks = Boxes.concatenate(
                    [b for b in self._tracks[name] if len(b) and b.frame[0] <= number <= b.frame[-1]]
                )
                self.pictures[name] = Picture(number, feed.size, image, tracks[tracks.rows(number)], people)
        for event in step.events:
            if isinstance(event, Crossing) or (isinstance(event, Visit) and event.left is None):
                self._counts[event.zone] += 1
        self._step = step, session

    def draw(self, name: str) -> bytes:
        """As a JPEG."""
        picture, zones = self.pictures[name], self._step[1].zones if self._step else ()
        size, tracks = picture.size, picture.tracks
        blank = np.full((*fit(size, SIDE // 2)[::-1], 3), BLANK, np.uint8)
        image = (blank if picture.image is None else picture.image).copy()
        if self.blur:
            hide(image, np.vstack([picture.people, tracks.xyxy[~np.isin(tracks.label, UNHIDDEN)]]), size)
        for zone in (zone for zone in zones if zone.view == name):
            draw_zone(
                image, zone, [line * size_of(image) / size for line in zone.outlines], self._caption(zone)
            )
        draw_boxes(image, tracks, size, Labels(colour_by_number))
        return cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()

    def describe(self) -> bytes:
        """As JSON."""
        if not self._step:
            return b"{}"
        step, session = self._step
        rig, groups = session.positions.rig, session.groups
        views = [
            {
                "name": name,
                "frame": getattr(self.pictures.get(name), "frame", None),
                "running": name in step.frames,
            }
            for name in session.feeds
        ]
        maps = [
            {
                "group": group,
                "cameras": [
                    {
                        "name": name,
                        "xy": own.centre[-1, :2],
                        "ahead": own.rotation[-1, 2, :2] - own.rotation[-1, 1, :2],
                    }
                    for name, own in rig.cameras.items()
                    if rig.groups[name] == group
                ],
                "zones": [
                    {"caption": self._caption(zone), "role": zone.role, "outlines": zone.outlines}
                    for zone in session.zones
                    if group in zone.groups(session.positions.zoned)
                ],
                "targets": [
                    {"id": own.id, "xy": [own.x, own.y], "colour": colour_by_number(own.id)}
                    for own in step.targets
                    if own.group == group
                ],
            }
            for group in sorted(set(rig.groups.values()))
        ]
        state = {"seconds": step.seconds, "targets": len(step.targets), "groups": groups, "blur": self.blur}
        return json.dumps(
            state | {"views": views, "maps": maps}, default=lambda array: array.tolist()
        ).encode()

    def _caption(self, zone: Zone) -> str:
        return "" if zone.role else f"{zone.name}: {self._counts.get(zone.name, 0)}"
