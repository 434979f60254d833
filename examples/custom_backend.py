"""Adds an associator for cameras that you have calibrated: python examples/custom_backend.py"""

from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np

from mvtrack import api
from mvtrack.simulate.scene import Recording, walkers

EVEN = 0.7  # metres apart at which two boxes are as likely one person as two
WEIGHT = 20.0  # log-odds for each second and metre

# A rendered scene, and its calibration: four marks on the ground, in each view's pixels and in metres.
SCENE = walkers(seed=1, recording=Recording(seconds=4), kinds=("fixed", "fixed"))
MARKS = np.array([[[-2.0, -2, 0], [2, -2, 0], [2, 2, 0], [-2, 2, 0]]])
TO_GROUND = {
    view: cv2.findHomography(camera.project(np.zeros(1), MARKS)[0], MARKS[..., :2])[0]
    for view, camera in SCENE.cameras.items()
}


def ground(view: api.Observation, boxes: api.Boxes) -> np.ndarray:
    """Where each box stands, in metres."""
    feet = np.column_stack([boxes.xyxy[:, ::2].mean(axis=1), boxes.xyxy[:, 3], np.ones(len(boxes))])
    places = feet @ TO_GROUND[view.name].T
    return places[:, :2] / places[:, 2:]


def calibrated(
    views: Sequence[api.Observation], settings: api.Linking, progress: api.Progress
) -> api.Association:
    """Two tracklets are one person if they keep standing in one place."""
    edges, links = [], []
    for first, second in combinations(views, 2):
        ours, theirs = (view.boxes[view.boxes.id != api.NO_ID] for view in (first, second))
        for frame, rows in ours.by_frame():
            a, b = ours[rows], theirs[theirs.rows(second.frame_at(first.time_of(frame)))]
            apart = np.linalg.norm(ground(first, a)[:, None] - ground(second, b), axis=2)
            log_odds = WEIGHT * first.seconds_per_look * (EVEN - apart).clip(-EVEN)
            edges.append(api.Edges(a.id.repeat(len(b)), np.tile(b.id, len(a)), log_odds.ravel()))
        links.append(api.PairLink(first.name, second.name, linked=True, confidence=1.0, model="calibrated"))
    return api.Association(views, api.Edges.concatenate(edges), links)


api.ASSOCIATORS["calibrated"] = calibrated
result = api.associate(SCENE.detections(), linking=api.Linking(associator="calibrated", fps=SCENE.fps))
print(f"CVIDF1: {api.evaluate(SCENE.truth(), result).overall['cvidf1']:.3f}")
