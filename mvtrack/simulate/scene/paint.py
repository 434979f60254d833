"""Draws one camera's frame: the ground, the skyline, then the targets from far to near."""

from dataclasses import replace

import cv2
import numpy as np

from mvtrack.classes import PERSON
from mvtrack.simulate.scene.recorders import MIN_DEPTH, VirtualRecorder
from mvtrack.simulate.scene.scenery import SIDE, SUBPIXEL, Scenery, fixed_point
from mvtrack.simulate.scene.silhouettes import Shape, person, vehicle
from mvtrack.simulate.scene.targets import Targets, place

SKY = (190, 212, 235)
BAND = 24  # rows of the frame that are drawn from one level of the ground's map


class Painter:
    """Paints through a pinhole, on a canvas wide enough to be bent by the lens afterwards."""

    def __init__(self, camera: VirtualRecorder, scenery: Scenery, targets: Targets) -> None:
        self.scenery, self.targets, self.camera, self.lens = scenery, targets, camera, None
        if camera.distortion:
            straight = camera.undistort(np.dstack(np.meshgrid(*map(np.arange, camera.size))) + 0.5)
            width, height = (2 * np.ceil(straight.max((0, 1)) + 1)).astype(int).tolist()
            field = 2 * np.arctan(width / 2 / camera.focal)
            self.camera = replace(camera, size=(width, height), field=field, distortion=0.0)
            self.lens = (straight + np.array([width - 1, height - 1]) / 2).astype(np.float32)

    def __call__(self, time: float) -> np.ndarray:
        pinhole = self.camera.pinhole(np.array([time]))
        (rotation, eye), project = pinhole.pose(), pinhole.project

        def in_view(points: np.ndarray) -> np.ndarray:
            pixels, depth = project(points)
            meets = ((pixels.max(1) > 0) & (pixels.min(1) < self.camera.size)).all(1)
            return np.flatnonzero(meets & (depth.min(1) > MIN_DEPTH))

        fronts, colours = self.scenery.skyline
        shapes: list[Shape] = []
        for front in in_view(fronts * [1, 1, 20]):
            shapes.append((project(fronts[front] * [1, 1, 20])[0], np.array(SKY)))
        shapes += [(project(fronts[front])[0], colours[front]) for front in in_view(fronts)]
        pose, later = self.targets.at(np.array([time, time + 0.1]))
        hulls = place(pose, self.targets.hull)
        shown = in_view(hulls)
        for row in shown[np.argsort(-np.linalg.norm(pose[shown, :2] - eye[:2], axis=1))]:
            colours = self.targets.colours[row]
            if self.targets.label[row] == PERSON:
                pace = np.fmin(10 * np.linalg.norm((later - pose)[row, :2]), 1)
                stride = pace * np.sin(5.5 * time + row)
                height = self.targets.size[row, 2]
                shapes += person(pose[row], height, stride, colours, eye, project, self.camera.focal)
            else:
                shapes += vehicle(hulls[row], colours[0], eye, project)
        image = self._ground(eye, rotation)
        for outline, colour in shapes:
            cv2.fillConvexPoly(image, fixed_point(outline), colour.tolist(), cv2.LINE_AA, SUBPIXEL)
        return image if self.lens is None else cv2.remap(image, self.lens, None, cv2.INTER_LINEAR)

    def _ground(self, eye: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        (width, height), focal, maps = self.camera.size, self.camera.focal, self.scenery.maps
        image = np.empty((height, width, 3), np.uint8)
        for top in range(0, height, BAND):
            band = image[top : top + BAND]
            rays = rotation.T @ [[1, 0, (1 - width) / 2], [0, 1, top + (1 - height) / 2], [0, 0, focal]]
            if max(rays[2] @ [[0, width], [BAND, BAND], [1, 1]]) > 0 and rays[2] @ [width / 2, BAND, 1] > 0:
                band[:] = SKY
                continue
            # Metres of ground under one pixel: the mean of its width and its foreshortened depth.
            ray = rays @ [width / 2, BAND / 2, 1]
            fall = max(-ray[2], 1)
            footprint = eye[2] / fall * np.sqrt(np.linalg.norm(ray) / fall)
            level = int(np.clip(np.log2(footprint * self.scenery.scale) + 0.5, 0, len(maps) - 1))
            scale, middle = self.scenery.scale / 2**level, SIDE / 2 ** (level + 1) - 0.5
            to_ground = np.array([[-eye[2], 0, eye[0]], [0, -eye[2], eye[1]], [0, 0, 1]]) @ rays
            to_map = np.array([[scale, 0, middle], [0, scale, middle], [0, 0, 1]]) @ to_ground
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            cv2.warpPerspective(maps[level], to_map, band.shape[1::-1], band, flags, cv2.BORDER_WRAP)
        return image
