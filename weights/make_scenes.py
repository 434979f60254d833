"""Renders the shipped network's training scenes: python weights/make_scenes.py FOLDER [SPLIT...]"""

import sys
from pathlib import Path

from mvtrack.simulate.scene import Recording, drones, plaza

# Seeds from 800 are kept for the example, the tests and the benchmarks.
SPLITS = {
    "train": (Recording(seconds=10, fps=1), {plaza: range(1, 41), drones: range(41, 56)}),
    "val": (Recording(seconds=10, fps=1), {plaza: range(61, 64), drones: range(64, 65)}),
    "graph": (Recording(seconds=6, fps=0.5), {plaza: range(100, 140), drones: range(100, 220)}),
}

folder, *splits = sys.argv[1:]
for split in splits or SPLITS:
    recording, presets = SPLITS[split]
    for preset, seeds in presets.items():
        for seed in seeds:
            preset(seed, recording=recording).save(Path(folder, split, f"{preset.__name__}{seed}"))
