"""Draws one view's tracks on its frames."""

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d

from mvtrack.boxes import Boxes, centres
from mvtrack.classes import PERSON
from mvtrack.report.style import Colour, colour, inferred
from mvtrack.tables import Observation

TRAIL = 2.0  # seconds
DASH, DASH_PERIOD = 4, 11  # pixels
FONT, FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45
PADDING = 2  # pixels round a label's text
BLACK, WHITE = (0, 0, 0), (255, 255, 255)


class Trails:
    """Where each identity has just been. Where the camera's motion is known, trails stay on the ground."""

    def __init__(self, view: Observation) -> None:
        self.view, self.frame = view, view.first - 1
        self.id, self.time, self.point = np.zeros(0, int), np.zeros(0), np.zeros((0, 2))

    def advance(self, frame: int) -> None:
        view = self.view
        if frame == self.frame:
            return
        if view.camera_motion is not None:
            for motion in view.camera_motion[self.frame + 1 - view.first : frame + 1 - view.first]:
                self.point = self.point @ motion[:, :2].T + motion[:, 2]
        boxes, now = view.boxes[view.boxes.rows(frame)], view.times[frame - view.first]
        point = centres(boxes.xyxy)
        point[:, 1] = np.where(boxes.label == PERSON, boxes.xyxy[:, 3], point[:, 1])
        kept = (self.time > now - TRAIL) & np.isin(self.id, boxes.id) & np.isfinite(self.point).all(1)
        self.id, self.point = np.r_[self.id[kept], boxes.id], np.r_[self.point[kept], point]
        self.time, self.frame = np.r_[self.time[kept], np.full(len(boxes), now)], frame

    def draw(self, image: np.ndarray) -> None:
        order = np.argsort(self.id, kind="stable")
        identities, starts = np.unique(self.id[order], return_index=True)
        points = self.point[order] * image.shape[1::-1] / self.view.size
        for identity, trail in zip(identities.tolist(), np.split(points, starts)[1:], strict=True):
            smooth = uniform_filter1d(trail, len(trail) // 8 * 2 + 1, axis=0, mode="nearest")  # boxes jitter
            cv2.polylines(image, [smooth.round().astype(np.int32)], False, colour(identity), 2, cv2.LINE_AA)


def draw_boxes(image: np.ndarray, boxes: Boxes, size: tuple[int, int]) -> None:
    """Draws the boxes of a frame of `size` on its `image`, which may be scaled."""
    shape = image.shape[1::-1]
    corners = (boxes.xyxy * np.tile(np.divide(shape, size), 2)).round().clip(0, np.tile(shape, 2) - 1)
    shown = list(zip(boxes.id.tolist(), corners.astype(int).tolist(), inferred(boxes), strict=True))
    for identity, (left, top, right, bottom), dashed in shown:
        outline = np.array(
            [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]], np.int32
        )
        thickness = 1 if max(right - left, bottom - top) < 24 else 2
        cv2.polylines(image, dashes(outline) if dashed else [outline], False, colour(identity), thickness)
    for identity, (left, top, _, _), _ in shown:
        draw_label(image, str(identity), left - 1, top, BLACK, colour(identity))


def dashes(outline: np.ndarray) -> list[np.ndarray]:
    marks = np.r_[0, np.abs(np.diff(outline, axis=0)).sum(1).cumsum()]
    ends = np.arange(0, marks[-1], DASH_PERIOD)[:, None] + [0, DASH]
    return list(np.dstack([np.interp(ends, marks, axis) for axis in outline.T]).astype(np.int32))


def draw_label(image: np.ndarray, text: str, left: int, bottom: int, ink: Colour, paper: Colour) -> None:
    """Text on a patch of `paper` whose lower left corner is given, moved as needed to stay in the image."""
    text = text.encode(errors="replace").decode()  # a file's name need not be valid Unicode
    (width, height), _ = cv2.getTextSize(text, FONT, FONT_SCALE, 1)
    width, height = width + 2 * PADDING, height + 2 * PADDING
    left, bottom = max(min(left, image.shape[1] - width), 0), max(bottom, height)
    cv2.rectangle(image, (left, bottom - height), (left + width, bottom), paper, cv2.FILLED)
    cv2.putText(image, text, (left + PADDING, bottom - PADDING - 1), FONT, FONT_SCALE, ink, 1, cv2.LINE_AA)
