"""The targets calibrate the camera: from a view's boxes to places on its ground.

A target's size in pixels falls with its depth, so its ray divided by its size is its position in the camera's
frame. Those positions lie on a plane, and coordinates in that plane make any two views nearly congruent.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mvtrack.boxes import NO_ID, TALL, areas, centres, sizes
from mvtrack.classes import PERSON, UNKNOWN
from mvtrack.geometry.solids import cut_edges
from mvtrack.tables import Observation

PERSON_SIZE = 0.6  # the root of a standing person's box area, in heights; it is the unit on the ground
HIGH = 12.0  # the camera height, in ground units, from which people no longer count as seen from eye level
POSITION_NOISE = 0.13  # of a box's size
STATURE_NOISE = 0.06  # the relative error of a depth that is taken from a person's height
VEHICLE_STATURE = 0.3  # the same from a vehicle's
VEHICLE_DEPTH = 0.4  # from its near side to its middle, in its sizes
FOOT_NOISE = 0.06  # ground units
CUT_NOISE = 0.15  # the relative error of the depth of a box that is cut by the frame, or of someone who sits
LEAST = 1.0  # ground units: smaller targets are not placed more exactly
OWN_CHANGE = 6.0  # how much more alike in size one target is to itself than to others
FIT_SAMPLES = 4000


@dataclass(frozen=True)
class GroundPlane:
    eye_level: bool  # people are read by their feet and height; otherwise targets by their centre and area
    lift: np.ndarray  # (3, 3) from a pixel to (x s, y s, s), where s is the size expected there
    trust: float  # from 0 to 1: how much the expected size counts against the measured one

    @classmethod
    def of(cls, view: Observation, eye_level: bool) -> Self:
        rows = np.flatnonzero(view.boxes.id != NO_ID)
        whole = rows[~cut_by_frame(view)[rows].any(axis=1)]
        rows = whole if len(whole) > len(rows) / 4 else rows
        if eye_level and (people := standing(view)[rows]).any():
            rows = rows[people]
        rows = rows[:: len(rows) // FIT_SAMPLES + 1]
        anchor, size = anchor_boxes(view.boxes.xyxy[rows], eye_level)
        # The focal length is a guess. The map between two views makes up for its error.
        rays = np.array([[1, 0, -view.size[0] / 2], [0, 1, -view.size[1] / 2], [0, 0, 0.9 * max(view.size)]])
        plane, error = _size_plane(anchor, size, view.boxes.id[rows], eye_level, rays[2, 2])
        down = np.linalg.solve(rays.T, plane)
        height, down = 1 / np.linalg.norm(down), down / np.linalg.norm(down)
        right = np.array([1, 0, 0]) - down[0] * down
        right /= np.linalg.norm(right)
        plane_variance = max(error**2 - STATURE_NOISE**2, (FOOT_NOISE / height) ** 2)
        trust = STATURE_NOISE**2 / (STATURE_NOISE**2 + plane_variance) if eye_level else 1.0
        return cls(eye_level, np.array([right @ rays, np.cross(down, right) @ rays, plane]), trust)

    @property
    def height(self) -> float:
        """Of the camera above the ground."""
        return float(np.linalg.norm(self.lift[0, :2]) / (np.linalg.norm(self.lift[2, :2]) + 1e-9))

    def pixel(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where places on the ground are in the image, and the size expected there."""
        ray = np.column_stack([xy, np.ones(len(xy))]) @ np.linalg.inv(self.lift).T
        size = 1 / np.maximum(ray[:, 2], 1e-5)
        return ray[:, :2] * size[:, None], size

    def relative_size(self, xyxy: np.ndarray) -> np.ndarray:
        """Each box's size over that expected where it is."""
        anchor, size = anchor_boxes(xyxy, self.eye_level)
        return size / np.maximum(anchor @ self.lift[2, :2] + self.lift[2, 2], size / 5)

    def place(self, view: Observation) -> np.ndarray:
        """For each box: x, y, the covariance's xx, xy and yy, and the log of its size on the ground."""
        xyxy, cut = view.boxes.xyxy, cut_by_frame(view)
        anchor, size = anchor_boxes(xyxy, self.eye_level)
        lifted = anchor @ self.lift[:, :2].T + self.lift[:, 2]
        expected = np.clip(lifted[:, 2], size / 5, size * 5)
        # A vehicle's height says less of its depth than a person's, and its box's foot is its near side.
        vehicle = self.eye_level & _vehicles(view)
        stature = np.where(vehicle, VEHICLE_STATURE, STATURE_NOISE)
        trust = self.trust / (self.trust + (1 - self.trust) * (STATURE_NOISE / stature) ** 2)
        scale = size * (expected / size) ** trust
        position, extent = lifted[:, :2] / scale[:, None], np.sqrt(areas(xyxy)) / scale
        distance = np.linalg.norm(position, axis=1) + 1e-9
        x, y = (position / distance[:, None]).T
        position *= (1 + vehicle * VEHICLE_DEPTH * extent / distance)[:, None]

        depth_noise = stature * np.sqrt(1 - trust)
        if self.eye_level:
            depth_noise = np.where(cut[:, 1] | ~(standing(view) | vehicle), CUT_NOISE, depth_noise)
        along = (depth_noise * distance) ** 2
        if not self.eye_level:  # a slanted view stretches the ground
            along += (POSITION_NOISE * extent * distance * np.linalg.norm(self.lift[2, :2])) ** 2
        around = (POSITION_NOISE * np.maximum(extent, LEAST) * (1 + cut.any(axis=1) + vehicle)) ** 2
        return np.column_stack(
            [position, around + along * x * x, along * x * y, around + along * y * y, np.log(extent)]
        )


def is_eye_level(view: Observation) -> bool:
    """Whether the view shows mostly standing people, from low enough for their height to give their depth."""
    tracked = view.boxes.id != NO_ID
    return bool(standing(view)[tracked].mean() > 0.4) and GroundPlane.of(view, eye_level=True).height < HIGH


def standing(view: Observation) -> np.ndarray:
    width, height = sizes(view.boxes.xyxy).T
    label = view.boxes.label
    return np.where(label == PERSON, height > width, (label == UNKNOWN) & (height > TALL * width))


def _vehicles(view: Observation) -> np.ndarray:
    width, height = sizes(view.boxes.xyxy).T
    lying = (width > height) & ~cut_by_frame(view)[:, 1]
    return np.where(view.boxes.label == UNKNOWN, lying, view.boxes.label != PERSON)


def cut_by_frame(view: Observation) -> np.ndarray:
    """(N, 2) whether a box touches a side of the frame, and whether it touches the top or the bottom."""
    edges = cut_edges(view.boxes.xyxy, view.size)
    return edges[:, :2] | edges[:, 2:]


def anchor_boxes(xyxy: np.ndarray, eye_level: bool) -> tuple[np.ndarray, np.ndarray]:
    """The pixel at which each target stands, and its size in pixels."""
    if eye_level:
        return np.column_stack([centres(xyxy)[:, 0], xyxy[:, 3]]), PERSON_SIZE * sizes(xyxy)[:, 1]
    return centres(xyxy), np.sqrt(areas(xyxy))


def _size_plane(
    anchor: np.ndarray, size: np.ndarray, tracklet: np.ndarray, eye_level: bool, focal: float
) -> tuple[np.ndarray, float]:
    """Size as a linear function of the pixel, and the typical relative error of that.

    Where the boxes leave the slope open, a camera is taken to be level, and at head height or looking down.
    From above, a bus and a walker are not comparable, so what counts most is how each changes as it moves.
    """
    middle, typical = np.median(anchor, axis=0), np.median(size)
    terms = np.column_stack([anchor - middle, np.ones(len(size))])
    usual = np.array([0, 0.5 if eye_level else 0, typical])
    prior = np.diag(np.array([2, 0.3, 0]) if eye_level else np.array([0.15, 0.03, 0]) * focal / typical) ** 2
    which, count = np.unique(tracklet, return_inverse=True, return_counts=True)[1:]
    plane, weight, expected = usual, np.ones(len(size)), np.full(len(size), typical)
    for _ in range(6):
        rows = np.column_stack([terms / expected[:, None], np.log(size / expected) + 1])
        if not eye_level:
            means = np.column_stack([np.bincount(which, column) / count for column in rows.T])[which]
            rows = means + OWN_CHANGE * (rows - means)
        normal = (rows.T * weight / weight.sum()) @ rows
        plane = np.linalg.solve(normal[:3, :3] + prior, normal[:3, 3] + prior @ usual)
        expected = np.clip(terms @ plane, size / 5, size * 5)
        weight = 1 / (
            1 + ((rows[:, 3] - rows[:, :3] @ plane) / (2 * STATURE_NOISE if eye_level else 0.5)) ** 2
        )
    error = 1.48 * float(np.median(np.abs(np.log(size / expected))))
    return np.array([*plane[:2], plane[2] - plane[:2] @ middle]), error
