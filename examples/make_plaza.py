"""Renders examples/plaza again: python examples/make_plaza.py"""

from pathlib import Path

from mvtrack.simulate.scene import plaza

SEED = 942  # the shipped weights were trained on none of the seeds from 900 to 999

plaza(SEED).save(Path(__file__).parent / "plaza")
