import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from mvtrack.finish.ground_paths import trace_paths
from mvtrack.io.output.writing import claim
from mvtrack.io.video.view import open_view
from mvtrack.io.zones import from_geojson
from mvtrack.report.outputs import Report
from mvtrack.simulate.scene import Recording, walkers
from mvtrack.tables import Observation, PairLink, Result
from mvtrack.zones.counting import count_zones

WALKERS = walkers(1, recording=Recording(seconds=4, fps=10, scale=0.4), kinds=("fixed", "fixed"))
ZONES = {
    "features": [
        {
            "properties": {"name": "gate"},
            "geometry": {"type": "LineString", "coordinates": [[0, -9], [0, 9]]},
        },
        {
            "properties": {"name": "=east"},
            "geometry": {"type": "Polygon", "coordinates": [[[0, -9], [9, -9], [9, 9], [0, 9]]]},
        },
    ]
}


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """Two small fixed views of eight people: 40 frames at 10 fps, with truth, detections, rig and zones."""
    folder = WALKERS.save(tmp_path_factory.mktemp("scene"))
    (folder / "zones.geojson").write_text(json.dumps(ZONES))
    return folder


@pytest.fixture(scope="session")
def finished(scene, tmp_path_factory):
    """An output folder, only to be read: the scene's true tracks, but person 2 is 9 from frame 21."""
    views, rig, times = [], WALKERS.rig(), np.arange(40) / 10
    for name, boxes in WALKERS.truth().items():
        boxes = replace(boxes, id=np.where((boxes.id == 2) & (boxes.frame > 20), 9, boxes.id))
        boxes, source = boxes[np.lexsort((boxes.id, boxes.frame))], open_view(scene / f"{name}.mp4", name)
        views.append(Observation(name, source.size, 1, times, np.ones(40, bool), boxes, 0.5, source=source))
    ground, links = trace_paths(views, rig), [PairLink("view1", "view2", True, 1.0, "upright")]
    counts = count_zones(from_geojson(ZONES), views, ground, rig)
    out = tmp_path_factory.mktemp("finished") / "it's done"
    with claim(out, list(rig.cameras), [], []) as output:
        Report(output, {}, False, False, print).write(
            Result(views, WALKERS.detections(), links, {}, rig, ground, counts)
        )
    return out


@pytest.fixture
def out(finished, tmp_path):
    """A copy of `finished`, without its videos, which makes it quick to edit."""
    copy = shutil.copytree(finished, tmp_path / "out")
    record = json.loads((copy / "run.json").read_text())
    record["views"] = [view | {"source": None} for view in record["views"]]
    (copy / "run.json").write_text(json.dumps(record))
    return copy


@pytest.fixture
def boxes(tmp_path):
    """Writes a folder of MOT files, given as text by view."""

    def write(**views):
        (folder := tmp_path / "boxes").mkdir()
        for name, text in views.items():
            (folder / f"{name}.txt").write_text(text)
        return folder

    return write
