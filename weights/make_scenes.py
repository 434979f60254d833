"""Renders the shipped network's training and validation scenes: python weights/make_scenes.py FOLDER"""

import sys
from pathlib import Path

from mvtrack.simulate.scene import Recording, drones, plaza

# Seeds from 900 are kept for the example and the tests.
SEEDS = {
    "train": {plaza: range(1, 41), drones: range(41, 56)},
    "val": {plaza: range(61, 64), drones: range(64, 65)},
}

for split, presets in SEEDS.items():
    for preset, seeds in presets.items():
        for seed in seeds:
            scene = preset(seed, recording=Recording(seconds=10, fps=1))
            scene.save(Path(sys.argv[1], split, f"{preset.__name__}{seed}"))
