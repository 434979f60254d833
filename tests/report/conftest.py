import numpy as np
import pytest

from mvtrack.boxes import Boxes
from mvtrack.io.video.view import open_view
from mvtrack.report.encode import write_video
from mvtrack.tables import Observation


@pytest.fixture
def view(tmp_path):
    """Makes a view's observation; with `images`, it has a video."""

    def make(name="a", boxes=None, frames=10, fps=10, start=0.0, size=(320, 180), first=1, images=None):
        source = None
        if images is not None:
            write_video(tmp_path / f"{name}.mp4", images, fps)
            source = open_view(tmp_path / f"{name}.mp4", name)
        boxes = Boxes.of([], []) if boxes is None else boxes
        times = start + np.arange(frames) / fps
        return Observation(name, size, first, times, np.ones(frames, bool), boxes, 0.5, source=source)

    return make
