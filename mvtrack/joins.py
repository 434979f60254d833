"""Joins on sorted keys, which keep work on whole tables free of loops."""

import numpy as np


def spread(start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All ranges `start[k]:stop[k]` laid end to end: each element's `k`, and the element."""
    count = np.maximum(stop - start, 0)
    owner = np.repeat(np.arange(len(count)), count)
    return owner, np.arange(len(owner)) + (start - np.cumsum(count) + count)[owner]


def join(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All `i` and `j` for which `a[i] == b[j]`, in the order of `i`."""
    order = np.argsort(b, kind="stable")
    i, j = spread(b[order].searchsorted(a), b[order].searchsorted(a, "right"))
    return i, order[j]


def paired(a: np.ndarray, b: np.ndarray | int) -> np.ndarray:
    """One sortable number for each pair of whole numbers below 2^31."""
    return (a.astype(np.int64) << 32) + np.asarray(b, np.int64)


def unpaired(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return keys >> 32, keys & 0xFFFFFFFF


def nearest(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each of `wanted`, the index of the nearest of the increasing `values`."""
    return np.searchsorted((values[1:] + values[:-1]) / 2, wanted)
