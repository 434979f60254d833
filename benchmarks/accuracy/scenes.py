"""The real scenes, and the input that a benchmark makes of each."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.speed.measure import DATA
from mvtrack import api
from mvtrack.boxes import NO_ID, Boxes

Views = Mapping[str, Boxes]

PEOPLE = [DATA / f"boxes/people/mvmhat-{number}" for number in (1, 3, 5, 7, 10, 12, 14)]
DRONES = [DATA / f"boxes/drones/mdmt-{number}" for number in (26, 31, 48, 55, 57, 59, 61, 71)]
VIDEOS = PETS, TERRACE = DATA / "video/pets2009", DATA / "video/terrace"
CMC1, CMC3, WILDTRACK = (DATA / "rigs" / name for name in ("cmc1", "cmc3", "wildtrack"))
BASKETBALL = DATA / "video/basketball"
# What a user would state of the scenes that are run without their videos.
STATED = {
    CMC1: {"fps": 4, "size": (1920, 1024)},
    CMC3: {"fps": 4, "size": (1920, 1024)},
    WILDTRACK: {"fps": 2, "size": (1920, 1080)},
    BASKETBALL: {"fps": 5, "size": {"left": (1920, 1080), "right": (1920, 1080), "wide": (3840, 2160)}},
}
read = cache(api.read_folder)


def anonymous(views: Views, keep: float = 1.0) -> dict[str, Boxes]:
    """A random share of the boxes, without their ids or classes, shuffled within each frame."""
    random, result = np.random.default_rng(0), {}
    for name, boxes in views.items():
        rows = random.permutation(len(boxes))[: round(keep * len(boxes))]
        result[name] = Boxes.of(boxes.frame[rows], boxes.xyxy[rows], NO_ID, boxes.score[rows])
    return result


def supplied(scene: Path) -> dict[str, Boxes]:
    """Detections, a peer's boxes, or else the true ones. MIA-Net copies its first frame from the truth."""
    views = anonymous(read(next(scene / part for part in ("det", "peer", "gt") if (scene / part).is_dir())))
    return {name: boxes[boxes.frame > (scene in DRONES)] for name, boxes in views.items()}


@cache
def run(scene: Path, **settings: object) -> api.Result:
    linking = api.Linking(**STATED.get(scene, {}) | settings)
    return api.associate(supplied(scene), videos=scene if scene in VIDEOS else (), linking=linking)
