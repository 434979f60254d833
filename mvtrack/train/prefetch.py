"""Making batches ahead of the training step."""

import itertools
import shutil
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from mvtrack.detect.device import cores
from mvtrack.train.job import Batch

WORKERS = (4, 16)  # one for each spare core, within this range
SHARED_MEMORY = Path("/dev/shm")  # through which Linux's processes pass tensors; Docker makes it tiny

Batches = Generator[Batch, None, None]


def prefetch(make: Callable[[int], Batch], first: int, device: torch.device) -> Batches:
    """The batches from step `first` on.

    Beside a GPU they come from processes: threads would keep the GIL from the one that launches its kernels.
    """
    workers, batch = int(np.clip(cores() - 1, *WORKERS)), make(first)
    room = shutil.disk_usage(SHARED_MEMORY).free if SHARED_MEMORY.is_dir() else 0
    forks = device.type == "cuda" and room > 4 * workers * batch.images.nbytes
    yield batch
    yield from (in_processes if forks else in_threads)(make, first + 1, workers)


def in_threads(make: Callable[[int], Batch], first: int, workers: int) -> Batches:
    pool = ThreadPoolExecutor(workers)
    try:
        waiting = deque(pool.submit(make, step) for step in range(first, first + workers))
        for step in itertools.count(first + workers):
            yield waiting.popleft().result()
            waiting.append(pool.submit(make, step))
    finally:
        pool.shutdown(cancel_futures=True)


def in_processes(make: Callable[[int], Batch], first: int, workers: int) -> Batches:
    class Steps(Dataset[Batch]):
        __getitem__ = staticmethod(make)

    loader = DataLoader(
        Steps(),
        batch_size=None,
        sampler=itertools.count(first),
        num_workers=workers,
        pin_memory=torch.cuda.is_available(),
        multiprocessing_context="fork",  # the workers inherit the labels and the decoded frames
    )
    threads = cv2.getNumThreads()
    cv2.setNumThreads(0)  # OpenCV's pool does not survive a fork
    batches = iter(loader)
    cv2.setNumThreads(threads)
    yield from batches
