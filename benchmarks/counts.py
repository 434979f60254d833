"""Counts and dwell times against exact truth, on rendered scenes: python -m benchmarks.counts [SCENE...]

Each run is `associate` on a scene's noisy detections, with one view's points, a line and an area. The truth
is worked out here from the true paths, by the rules in docs/ground.md but without mvtrack's counter.
"""

import argparse
import json
import logging
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from shapely import LineString, box

from mvtrack import api
from mvtrack.io.zones import to_geojson
from mvtrack.simulate.scene import CASES
from mvtrack.zones.counting import PATIENCE
from mvtrack.zones.crossing_rules import CLEAR

# The area's half width and half height in metres. The line runs up its middle, across all who pass.
SCENES = {"two-way": (3, 3), "one-way": (3, 3), "children": (3, 9), "crossing": (12, 9)}
TOLERANCE = 0.5  # seconds
ENDS = 0.2  # seconds at either end of the clip, in which a crossing is a matter of centimetres


def true_events(paths: api.GroundPaths, half: np.ndarray, fps: float) -> tuple[np.ndarray, np.ndarray]:
    """Each crossing's seconds and whether it is forward, and when each visit began and ended."""
    crossings, visits = [], []
    for identity in np.unique(paths.id):
        own = paths[paths.id == identity]
        for part in np.split(np.arange(len(own)), np.flatnonzero(np.diff(own.seconds) > PATIENCE) + 1):
            xy, seconds = own.xy[part], own.seconds[part]
            east, clear = xy[:, 0] > 0, abs(xy[:, 0]) > CLEAR
            clear[[0, -1]] = clear.any()
            changes = np.flatnonzero(np.diff(east)) + 1
            for row in np.flatnonzero(clear)[1:][np.diff(east[clear])]:
                crossings.append((seconds[changes[changes <= row][-1]], east[row]))
            outside = np.linalg.norm(np.maximum(abs(xy) - half, 0), axis=1)
            times, trips = seconds[outside == 0], np.cumsum(outside > CLEAR)[outside == 0]
            stays = np.split(times, np.flatnonzero((np.diff(trips) > 0) | (np.diff(times) > PATIENCE)) + 1)
            visits += [(stay[0] - 0.5 / fps, stay[-1] + 0.5 / fps) for stay in stays if len(stay)]
    return np.reshape(crossings, (-1, 2)), np.reshape(visits, (-1, 2))


def measure(name: str, seed: int, survey: str) -> tuple[np.ndarray, np.ndarray]:
    """Crossings (true or counted, all or at the ends, by direction), and each visit's error in seconds."""
    scene, (x, y) = CASES[name](seed), SCENES[name]
    zones = [api.Zone("line", LineString([(0, -y), (0, y)])), api.Zone("area", box(-x, -y, x, y))]
    with tempfile.TemporaryDirectory() as temporary:
        folder = scene.save(Path(temporary), videos=False)
        (folder / "zones.geojson").write_text(json.dumps(to_geojson(zones)))
        given = {"points": [min((folder / "points").iterdir())], "rig": folder / "rig.json"}[survey]
        sizes = {view: camera.size for view, camera in scene.cameras.items()}
        linking = api.Linking(fps=scene.fps, size=sizes, zones=folder / "zones.geojson", **{survey: given})
        counts = api.associate(folder / "det", linking=linking).counts
    crossed, true = true_events(scene.ground_paths(), np.array([x, y]), scene.fps)
    counted = np.reshape([(c.seconds, c.direction == "forward") for c in counts.crossings], (-1, 2))
    tallies = []
    for seconds, forward in (crossed.T, counted.T):
        at_ends = np.minimum(seconds, (scene.frames - 1) / scene.fps - seconds) < ENDS
        tallies.append([np.bincount(ways.astype(int), minlength=2) for ways in (forward, forward[at_ends])])

    found = np.reshape([(visit.entered, visit.left) for visit in counts.visits], (-1, 2))
    i, j = linear_sum_assignment(np.minimum(abs(true[:, None] - found).sum(axis=2), 10))
    true, found = np.diff(true).ravel(), np.diff(found).ravel()
    # A missed or a false visit is all error.
    return np.array(tallies), np.concatenate(
        [abs(true[i] - found[j]), np.delete(true, i), np.delete(found, j)]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=list(SCENES), help=", ".join(SCENES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--survey", choices=["points", "rig"], default="points")
    options = parser.parse_args()
    logging.getLogger("mvtrack").setLevel(logging.ERROR)
    print("| scene | exact | but for the ends | crossings: true, counted | visits within 0.5 s | median |")
    print("|---|---|---|---|---|---|")
    for name in options.scenes:
        seeds = np.arange(options.first, options.first + options.seeds)
        tallies, errors = zip(*(measure(name, seed, options.survey) for seed in seeds.tolist()), strict=True)
        (true, true_at_ends), (counted, counted_at_ends) = np.moveaxis(np.array(tallies), 0, 2)
        exact, error = (true == counted).all(axis=1), np.concatenate(errors)
        close = ((true - true_at_ends <= counted) & (counted - counted_at_ends <= true)).all(axis=1)
        cells = [
            f"{exact.sum()} of {len(seeds)}",
            f"{close.sum()} (not seeds {seeds[~close].tolist()})",
            f"{true.sum()}, {counted.sum()}",
            f"{np.mean(error <= TOLERANCE):.1%} of {len(error)}",
            f"{np.median(error):.2f} s",
        ]
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
