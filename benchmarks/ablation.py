"""MVTL-UAV's ablation on terrace: no module, each module alone, and all four.

    python -m benchmarks.ablation [--steps 240] [--seeds 2] [--work FOLDER]

It trains on frames 1:2000 and tracks 2001:3000. Module 4 is inference only, so it reuses networks.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.speed.measure import DATA
from mvtrack import pipeline
from mvtrack.io.datasets.layouts import find_scenes
from mvtrack.metrics import score_scene
from mvtrack.settings import Linking
from mvtrack.train.recipe import Training
from mvtrack.train.run import train

SCENE = DATA / "video" / "terrace"
TRAINED, TRACKED = (1, 2000), (2001, 3000)
ROWS = ("", "1", "2", "3", "4", "1234")
SCORES = ("cvma", "cvidf1", "mota")


def scores(modules: str, seed: int, steps: int, work: Path) -> list[float]:
    weights = work / f"modules{modules.rstrip('4')}-seed{seed}-steps{steps}.safetensors"
    if not weights.exists():
        switches = {"size_weights": "1" in modules, "attention": "2" in modules, "coupling": "3" in modules}
        train([SCENE], weights, Training(frames=TRAINED, steps=steps, seed=seed, **switches))
    associator = "appearance" if "4" in modules else "crossmot"
    linking = Linking(tracker="crossmot", associator=associator, weights=weights, frames=TRACKED)
    tracks = pipeline.track(SCENE, linking=linking).tracks
    overall = score_scene(find_scenes(SCENE)[0].truth(), tracks, TRACKED).overall
    return [overall[name] for name in SCORES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=240)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--work", type=Path, help="keep the networks here, and reuse those that are there")
    options = parser.parse_args()
    if not SCENE.is_dir():
        parser.error(f"{SCENE} is missing: set MVTRACK_DATA to the folder that holds data/")
    print("| modules |", " | ".join(f"{name.upper()}: mean (each seed)" for name in SCORES), "|")
    print("|---" * (len(SCORES) + 1) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        for modules in ROWS:
            runs = np.array([scores(modules, seed, options.steps, work) for seed in range(options.seeds)])
            cells = (f"{values.mean():.3f} ({', '.join(f'{v:.3f}' for v in values)})" for values in runs.T)
            print(f"| {', '.join(modules) or 'none'} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
