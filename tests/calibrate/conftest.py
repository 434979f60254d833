from dataclasses import replace

import numpy as np
import pytest

from mvtrack import api
from mvtrack.simulate.scene import Cast, Recording, walkers


@pytest.fixture(scope="session")
def square():
    """Three fixed cameras around six people, for ten seconds."""
    return walkers(920, Cast(people=6), Recording(seconds=10, fps=10, scale=2), ("fixed",) * 3)


@pytest.fixture(scope="session")
def saved(square, tmp_path_factory):
    return square.save(tmp_path_factory.mktemp("square"), videos=False)


@pytest.fixture(scope="session")
def link():
    """Associates a scene's detections, or other boxes of its views, told its rate and sizes."""

    def run(scene, boxes=None, **settings):
        boxes = boxes or scene.detections()
        size = {view: camera.size for view, camera in scene.cameras.items() if view in boxes}
        return api.associate(boxes, linking=api.Linking(**{"fps": scene.fps, "size": size} | settings))

    return run


@pytest.fixture(scope="session")
def turned():
    """A scene with one camera turned about the vertical."""

    def turn(scene, view, degrees):
        camera = scene.cameras[view]
        pose = camera.pose + np.radians(degrees) * np.eye(6)[3]
        return replace(scene, cameras=scene.cameras | {view: replace(camera, pose=pose)})

    return turn
