"""Accuracy on real and rendered scenes, with the default settings. `bounds.py` has the floors."""

from benchmarks.accuracy.measures import scores
from benchmarks.accuracy.scenes import DRONES, PEOPLE, read, supplied
from benchmarks.accuracy.table import Rows, print_table

__all__ = ["DRONES", "PEOPLE", "Rows", "print_table", "read", "scores", "supplied"]
