"""The Python API, on paths and on arrays: python examples/python_api.py [OUT]"""

import sys
from pathlib import Path

import numpy as np

from mvtrack import api

SCENE = Path(__file__).parent / "plaza"
out = sys.argv[1] if len(sys.argv) > 1 else None  # without it, nothing is written

# From videos. Leave out `detections` to run the detector.
result = api.track(SCENE, out, api.Detecting(detections=SCENE / "det"))
for link in result.links:
    print(f"{link.first} and {link.second}: {'linked' if link.linked else link.reason}")
for view, boxes in result.tracks.items():
    print(f"{view}, frame 50: identities {boxes[boxes.frame == 50].id.tolist()}")
print(f"CVIDF1 with videos: {api.evaluate(SCENE / 'gt', result).overall['cvidf1']:.3f}")

# From arrays of MOT rows: frame, id or -1, left, top, width, height, score, class.
rows = {path.stem: np.loadtxt(path, delimiter=",") for path in sorted(SCENE.glob("det/*.txt"))}
result = api.associate(rows, linking=api.Linking(fps=15))
print(f"CVIDF1 from boxes alone: {api.evaluate(SCENE / 'gt', result).overall['cvidf1']:.3f}")
