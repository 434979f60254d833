"""Rendered multi-view scenes with exact truth.

scene = plaza(seed=1)
scene.truth(), scene.detections(), scene.image("drone", 1), scene.save(folder)
"""

from mvtrack.simulate.scene.cases import CASES
from mvtrack.simulate.scene.presets import Cast, Recording, drones, plaza, walkers
from mvtrack.simulate.scene.world import RenderedScene

__all__ = ["CASES", "Cast", "Recording", "RenderedScene", "drones", "plaza", "walkers"]
