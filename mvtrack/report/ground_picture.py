"""The ground as the cameras see it: their frames, less the targets, laid on a map."""

import cv2
import numpy as np

from mvtrack.geometry.camera import Camera
from mvtrack.report.ground_map import GroundMap
from mvtrack.resizing import fit, resize
from mvtrack.tables import Observation

FRAMES = 6  # of each view
SIDE = 1280  # pixels along a frame's long side, at most
COARSE = 6  # pixels of the map between the points that are projected; those between are interpolated
SHARPNESS = 4  # the power of a view's resolution by which it is preferred
GRAZING = (0.03, 0.12)  # the sines of the angles between which ground that is seen edge on fades in
UNSEEN, SEEN = 24, 46  # the greys of ground that no camera sees, and that one sees but has no picture of


def choose_frames(view: Observation, camera: Camera) -> list[int]:
    """A few that are spread over the clip, and quick to decode."""
    if view.source is None:
        return []
    entries = view.source.entries
    quick = entries[(entries >= view.first) & (entries < view.first + len(view.times))]
    if len(quick) < (FRAMES if camera.moves else 2):
        quick = view.first + np.arange(min(len(view.times), 250))
    return np.unique(quick[np.linspace(0, len(quick) - 1, FRAMES).astype(int)]).tolist()


class GroundPicture:
    """Each place is taken mostly from the view that sees it largest."""

    def __init__(self, ground: GroundMap, width: int) -> None:
        self.ground, self.size = ground, (width, max(round(width / ground.aspect), 1))
        columns, rows = (max(side // COARSE, 2) for side in self.size)
        pixels = (np.mgrid[:rows, :columns][::-1].transpose(1, 2, 0) + 0.5) / [columns, rows] * self.size
        self.points = np.insert(ground.to_metres(pixels, width), 2, 0, axis=2)
        self.sums = np.zeros((*self.size[::-1], 3), np.float32)
        self.weights, self.opacity = np.zeros((2, *self.size[::-1]), np.float32)

    def add(self, view: Observation, frame: int, image: np.ndarray) -> None:
        if max(image.shape) > SIDE:
            image = resize(image, fit(view.size, SIDE))
        camera, shape = self.ground.cameras[view.name], np.array(image.shape[1::-1])
        pixels = camera.project(self.points, frame)[0]
        steps = np.stack(np.gradient(pixels, axis=(0, 1)), axis=-1) / COARSE
        finest = np.linalg.norm(steps, axis=(2, 3)) + 1e-9
        coarsest = abs(np.linalg.det(steps)) / finest  # a slanting view smears the ground in one direction
        inside = (np.minimum(pixels, camera.size - pixels).min(axis=2) / max(camera.size) * 25).clip(0, 1)
        inside *= camera.shows(self.points, frame)
        weight = coarsest.clip(1e-3, 1e2) ** SHARPNESS * inside**2
        opacity = np.interp(coarsest / finest, GRAZING, [0, 1]) * (4 * inside).clip(0, 1)

        clear = np.ones(image.shape[:2], np.float32)
        boxes = view.boxes.xyxy[view.boxes.rows(frame)] * np.tile(shape / view.size, 2)
        for left, top, right, bottom in (boxes + np.array([-3, -3, 4, 4])).clip(0).astype(int).tolist():
            clear[top:bottom, left:right] = 0
        where = cv2.resize((pixels * shape / camera.size - 0.5).clip(-1e4, 1e4).astype(np.float32), self.size)
        clear = _sample(clear, where)
        weight, opacity = (
            cv2.resize(grid.astype(np.float32), self.size) * clear for grid in (weight, opacity)
        )
        self.sums += _sample(image, where, cv2.BORDER_REPLICATE) * weight[..., None]
        self.weights += weight
        self.opacity = np.maximum(self.opacity, opacity)

    def finish(self) -> np.ndarray:
        """RGB, subdued so that paths stand out."""
        fixed = [camera for camera in self.ground.cameras.values() if not camera.moves]
        seen = sum((camera.shows(self.points) for camera in fixed), np.zeros(self.points.shape[:2]))
        grey = UNSEEN + (SEEN - UNSEEN) * np.sqrt(cv2.resize(seen, self.size)[..., None].clip(0, 6))
        picture = 0.62 * self.sums / np.maximum(self.weights[..., None], 1e-30) + 12
        return (grey + self.opacity[..., None] * (picture - grey)).astype(np.uint8)


def _sample(image: np.ndarray, where: np.ndarray, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    return cv2.remap(image, where[..., 0], where[..., 1], cv2.INTER_LINEAR, borderMode=border)
