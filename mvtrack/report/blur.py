"""Hides the people that were detected, whether or not they got an ID."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import cv2
import numpy as np

from mvtrack.boxes import Boxes, centres, sizes
from mvtrack.classes import CLASSES
from mvtrack.tables import Observation, Result

Hidden = Callable[[int], np.ndarray]  # the boxes (N, 4) to blur in a frame

UNHIDDEN = [CLASSES[name] for name in ("car", "bus", "truck")]  # any other box may show a person
MARGIN = 0.12  # of a box's longer side, around it
CELLS = 5  # along the longer side of the largest box: all that is left of it
HOLD = 0.25  # seconds before and after a detection for which its place stays hidden
LONGEST_SKIP = 2.0  # seconds between examined frames over which a target is followed
STRIDE = 2.0  # box sizes that it may move meanwhile


def hide(image: np.ndarray, xyxy: np.ndarray, size: tuple[int, int]) -> None:
    """Blurs the boxes of a frame of `size` in its `image`, which may be scaled."""
    if not len(xyxy):
        return
    shape = np.array(image.shape[1::-1])
    corners = xyxy * np.tile(shape / size, 2)
    sides = sizes(corners).max(axis=1, keepdims=True)
    corners = (corners + (MARGIN * sides + 1) * [-1, -1, 1, 1]).round().clip(0, np.tile(shape, 2))
    # Whole cells are averaged, so the detail is gone, and not merely spread.
    cells = np.maximum(shape // max(sides.max() / CELLS, 4), 1).astype(int).tolist()
    smooth = cv2.resize(cv2.resize(image, cells, interpolation=cv2.INTER_AREA), shape.tolist())
    for left, top, right, bottom in corners.astype(int).tolist():
        image[top:bottom, left:right] = smooth[top:bottom, left:right]


def find_people(view: Observation, detections: Boxes, frame: int) -> np.ndarray:
    """The boxes (N, 4) to hide in a frame: its tracks, and the detections around it in time.

    A detection that joined no track exists only on examined frames. Between two of those, all the way from
    it to the nearest detection of the other is hidden.
    """
    now = view.time_of(np.array(frame))
    first, last, earliest, latest = view.frame_at(now + np.array([-HOLD, HOLD, -LONGEST_SKIP, LONGEST_SKIP]))
    around = _people(detections[detections.rows(earliest, latest)])
    before = around.xyxy[around.rows(around.frame[around.frame <= frame].max(initial=0))]
    after = around.xyxy[around.rows(around.frame[around.frame >= frame].min(initial=latest + 1))]
    parts = [_people(view.boxes[view.boxes.rows(frame)]).xyxy, around.xyxy[around.rows(first, last)]]
    return np.vstack([*parts, _reach(before, after), _reach(after, before)])


def choose_hidden(result: Result) -> dict[str, Hidden]:
    """By view. The tracks are those from before any edit, so that dropping an identity uncovers nobody."""
    tracks = result.unedited or result.tracks
    return {
        view.name: partial(find_people, view.with_boxes(tracks[view.name]), result.detections[view.name])
        for view in result.views
    }


def read_frames(
    view: Observation, hidden: Hidden | None, frames: Iterable[int], size: tuple[int, int] | None = None
) -> Iterator[tuple[int, np.ndarray]]:
    """The view's frames, to draw on. What `hidden` finds in them is blurred."""
    for frame, decoded in view.source.read(frames, size) if view.source else ():
        image = decoded.copy()
        if hidden is not None:
            hide(image, hidden(frame), view.size)
        yield frame, image


def _people(boxes: Boxes) -> Boxes:
    return boxes[~np.isin(boxes.label, UNHIDDEN)]


def _reach(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each box, widened to hold the nearest of the others if that may be the same target."""
    if not len(others):
        return boxes
    distance = np.linalg.norm(centres(boxes)[:, None] - centres(others), axis=2)
    near = distance.min(axis=1) < STRIDE * sizes(boxes).max(axis=1)
    other = np.where(near[:, None], others[distance.argmin(axis=1)], boxes)
    return np.hstack([np.minimum(boxes, other)[:, :2], np.maximum(boxes, other)[:, 2:]])
