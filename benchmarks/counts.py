"""Counts and dwell times against exact truth, on rendered scenes: python -m benchmarks.counts [SCENE...]

Each run is `associate` on a scene's noisy detections, with one view's points, a line and an area. The truth
is worked out here from the true paths, by the rules in docs/zones.md but without mvtrack's counter.
"""

import argparse
import json
import logging
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from shapely import LineString, box

from mvtrack import api
from mvtrack.simulate.scene import CASES
from mvtrack.zones.counting import CLEAR, PATIENCE
from mvtrack.zones.geojson import to_geojson

# The area's half width and half height in metres. The line runs up its middle, across all who pass.
SCENES = {"two-way": (3, 3), "one-way": (3, 3), "children": (3, 9), "crossing": (12, 9)}
TOLERANCE = 0.5  # seconds


def true_events(paths: api.GroundPaths, half: np.ndarray, fps: float) -> tuple[Counter, np.ndarray]:
    """The crossings by direction, and when each visit began and ended."""
    crossings, visits = Counter(), []
    for identity in np.unique(paths.id):
        own = paths[paths.id == identity]
        for part in np.split(np.arange(len(own)), np.flatnonzero(np.diff(own.seconds) > PATIENCE) + 1):
            xy, seconds = own.xy[part], own.seconds[part]
            clear = abs(xy[:, 0]) > CLEAR
            clear[[0, -1]] = clear.any()
            ways = np.diff((xy[clear, 0] > 0).astype(int))
            crossings.update({"forward": int((ways > 0).sum()), "backward": int((ways < 0).sum())})
            outside = np.linalg.norm(np.maximum(abs(xy) - half, 0), axis=1)
            times, trips = seconds[outside == 0], np.cumsum(outside > CLEAR)[outside == 0]
            stays = np.split(times, np.flatnonzero((np.diff(trips) > 0) | (np.diff(times) > PATIENCE)) + 1)
            visits += [(stay[0] - 0.5 / fps, stay[-1] + 0.5 / fps) for stay in stays if len(stay)]
    return +crossings, np.reshape(visits, (-1, 2))


def measure(name: str, seed: int, survey: str) -> tuple[Counter, Counter, np.ndarray]:
    """True and counted crossings, and each visit's error in seconds. A missed or false one is all error."""
    scene, (x, y) = CASES[name](seed), SCENES[name]
    zones = [api.Zone("line", LineString([(0, -y), (0, y)])), api.Zone("area", box(-x, -y, x, y))]
    with tempfile.TemporaryDirectory() as temporary:
        folder = scene.save(Path(temporary), videos=False)
        (folder / "zones.geojson").write_text(json.dumps(to_geojson(zones)))
        given = {"points": [min((folder / "points").iterdir())], "rig": folder / "rig.json"}[survey]
        sizes = {view: camera.size for view, camera in scene.cameras.items()}
        linking = api.Linking(fps=scene.fps, size=sizes, zones=folder / "zones.geojson", **{survey: given})
        counts = api.associate(folder / "det", linking=linking).counts
    crossings, true = true_events(scene.ground_paths(), np.array([x, y]), scene.fps)
    found = np.reshape([(visit.entered, visit.left) for visit in counts.visits], (-1, 2))
    i, j = linear_sum_assignment(np.minimum(abs(true[:, None] - found).sum(axis=2), 10))
    true, found = np.diff(true).ravel(), np.diff(found).ravel()
    errors = np.concatenate([abs(true[i] - found[j]), np.delete(true, i), np.delete(found, j)])
    return crossings, Counter(crossing.direction for crossing in counts.crossings), errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=list(SCENES), help=", ".join(SCENES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--survey", choices=["points", "rig"], default="points")
    options = parser.parse_args()
    logging.getLogger("mvtrack").setLevel(logging.ERROR)
    print(
        "| scene | runs with exact counts | crossings: true, counted | visits within 0.5 s | median error |"
    )
    print("|---|---|---|---|---|")
    for name in options.scenes:
        seeds = range(options.first, options.first + options.seeds)
        true, counted, errors = zip(*(measure(name, seed, options.survey) for seed in seeds), strict=True)
        wrong = [seed for seed, a, b in zip(seeds, true, counted, strict=True) if a != b]
        exact = f"{len(seeds) - len(wrong)} of {len(seeds)}" + (f" (not seeds {wrong})" if wrong else "")
        totals, error = [sum(map(Counter.total, side)) for side in (true, counted)], np.concatenate(errors)
        within = f"{np.mean(error <= TOLERANCE):.1%} of {len(error)}"
        print(
            f"| {name} | {exact} | {totals[0]}, {totals[1]} | {within} | {np.median(error):.2f} s |",
            flush=True,
        )


if __name__ == "__main__":
    main()
