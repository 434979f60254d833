"""Whether a view's tall boxes of unknown class are people. From above, a car can be tall too."""

import numpy as np

from mvtrack.boxes import TALL, centres, sizes
from mvtrack.classes import PERSON, UNKNOWN
from mvtrack.geometry.camera import Camera
from mvtrack.geometry.places import locate
from mvtrack.geometry.solids import Solids, cut_edges
from mvtrack.tables import Observation
from mvtrack.track_index import TrackIndex

GIANT = 1.7  # the stature from which a tall box is no person
CAR = 2.4  # length over width
STUBBY = 1.6  # times narrower than a car that goes the same way, from which a box is none
SAMPLES = 300


def fit_people(view: Observation, camera: Camera) -> bool:
    """By their size under a camera that is known."""
    boxes = view.boxes.without_appearance()[:: len(view.boxes) // SAMPLES + 1]
    boxes = boxes[sizes(boxes.xyxy) @ [-1, 1] > 0]
    stature = locate(camera, Solids.of(boxes.frame, boxes.xyxy, np.ones(len(boxes)), view.size)).mean[:, 2]
    return not len(boxes) or bool(np.median(stature) < GIANT)


def move_like_people(view: Observation) -> bool:
    """By their classes, or their movement: a slim box that crosses the picture is no car."""
    boxes, index = view.boxes, TrackIndex.of(view.boxes)
    if np.mean(boxes.label == PERSON) > 0.5:
        return True
    size = sizes(boxes.xyxy[index.rows])
    whole = ~cut_edges(boxes.xyxy[index.rows], view.size).any(axis=1)
    slim = index.mean(whole * np.sign(size @ [-TALL, 1])) > 0
    # What all targets do is the camera's doing, unless they are few.
    before, after = index.neighbours()
    step = centres(boxes.xyxy[after])[:, 0] - centres(boxes.xyxy[before])[:, 0]
    frame = boxes.frame[after] - view.first
    step -= (np.bincount(frame, step) / (np.bincount(frame) + 1).clip(6))[frame]
    across = np.bincount(index.ids.searchsorted(boxes.id[after]), step, len(index.ids))
    across = np.abs(across) / index.mean(size[:, 1])
    return bool(slim.mean() > 0.6 and (across > 1) @ np.where(slim, 1, -3) > 0)


def are_no_cars(view: Observation) -> bool:
    """Whether the boxes that cross the picture are too narrow for cars, as are people from straight above."""
    boxes, index = view.boxes, TrackIndex.of(view.boxes)
    first, last = (index.rows[ends] for ends in index.window(max(round(0.3 / view.seconds_per_look), 1)))
    size, move = sizes(boxes.xyxy[index.rows]), centres(boxes.xyxy[last]) - centres(boxes.xyxy[first])
    across, along = np.abs(move).T
    crossing = (across > np.maximum(3 * along, 0.3 * size[:, 0])) & (boxes.label[index.rows] == UNKNOWN)
    crossing &= ~cut_edges(boxes.xyxy[index.rows], view.size).any(axis=1)
    narrow = STUBBY * size[:, 0] * (CAR * along + across) < size[:, 1] * (CAR * across + along)
    return bool(np.count_nonzero(crossing & narrow) > max(crossing.sum() / 2, 0.02 * len(crossing)))
