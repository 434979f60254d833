import mmap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mvtrack import spool
from mvtrack.boxes import Boxes


def random_boxes(rng, count):
    frame, descriptor = rng.integers(1, 40, count), rng.random((count, 3))
    return Boxes.of(frame, rng.random((count, 4)), rng.integers(5, size=count), descriptor=descriptor)


def same(a, b):
    return all(
        np.array_equal(ours, theirs) for ours, theirs in zip(vars(a).values(), vars(b).values(), strict=True)
    )


@pytest.mark.parametrize("count", [0, 1, 157, 314, 1000])
def test_a_table_in_a_file_is_the_table(in_files, count):
    boxes = random_boxes(np.random.default_rng(count), count)
    empty = Boxes.of([], [])  # which has no descriptors
    kept = spool.collect([*[empty] * bool(count), boxes[:50], empty, boxes[50:]])
    assert kept.frame.flags.owndata == (count < 2)
    assert same(kept, boxes)
    assert same(spool.select(kept, lambda own: own.id > 2), boxes[boxes.id > 2])
    assert same(spool.sample(kept, 90), boxes[:: count // 90 + 1])
    assert same(spool.sort(kept, lambda own: own.id), boxes[np.argsort(boxes.id, kind="stable")])
    assert np.array_equal(spool.distinct(kept.id), np.unique(boxes.id))
    frames = [np.unique(block.frame) for block in spool.blocks(kept, kept.frame)]
    assert np.array_equal(np.concatenate(frames), np.unique(boxes.frame))


def test_what_is_written_to_a_block_outlasts_its_release(in_files):
    boxes = random_boxes(np.random.default_rng(0), 500)
    kept = spool.collect([boxes])
    for block in spool.blocks(kept):
        block.id[:] += 1
    assert same(kept, replace(boxes, id=boxes.id + 1))


def test_going_through_a_table_does_not_keep_it_in_the_memory(tmp_path):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    if not Path("/proc/self/statm").exists():
        pytest.skip("only Linux tells")
    with spool.spooling_near(tmp_path / "new" / "out"):
        table = spool.collect(np.ones((100_000, 10)) for _ in range(20))
    before = resident()
    assert sum(block.sum() for block in spool.blocks(table)) == table.size
    assert resident() - before < table.nbytes / 4
    assert not list(tmp_path.iterdir())
