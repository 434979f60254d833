"""From pixels to observations: the costly step, which a run stores and resumes from.

Views advance together, a stretch at a time, so that the detector gets batches across views and time.
While it works on one stretch of each, threads decode the next.
"""

from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from mvtrack.boxes import Boxes
from mvtrack.detect import load_detector
from mvtrack.detect.search import Search
from mvtrack.fingerprint import fingerprint
from mvtrack.io.video.view import View
from mvtrack.observe.chunk import STRETCH, Stretch
from mvtrack.observe.clip import Clip, boxes_in
from mvtrack.observe.examine import Detected, Examiner, Supplied
from mvtrack.observe.journal import Journal, discard_others
from mvtrack.progress import Progress
from mvtrack.settings import Detecting, Linking
from mvtrack.tables import Observation

FORMAT = 2  # of the stored work: raise it whenever a change alters what is observed
PIXEL_BUDGET = 256e6  # bytes in one stretch of each of the views that advance together


def observe(
    views: Sequence[View],
    spans: Sequence[tuple[int, int]],
    detecting: Detecting,
    linking: Linking,
    supplied: Mapping[str, Boxes] | None,
    store: Path | None,
    progress: Progress,
) -> list[Observation]:
    """Each view's boxes, appearance and camera motion, from the first frame of its span to the last."""
    examiner: Examiner
    if supplied is None:
        progress("loading the detector", 0, 1)  # the first time, this downloads and exports it
        examiner = Detected(Search(load_detector(detecting, linking), detecting))
        progress("loading the detector", 1, 1)
    else:
        examiner = Supplied(supplied, load_detector(detecting, linking) if linking.weights else None)
    clips = [examiner.plan(view, *span) for view, span in zip(views, spans, strict=True)]
    together = max(int(PIXEL_BUDGET / max(3 * STRETCH * clip.size[0] * clip.size[1] for clip in clips)), 1)
    total = sum(clip.last - clip.first + 1 for clip in clips)

    observations: list[Observation] = []
    journals = []
    for start in range(0, len(clips), together):
        group = clips[start : start + together]
        journal = Journal(store, fingerprint(FORMAT, examiner.key, *(clip.key for clip in group)), len(group))
        for done in work_through(group, examiner, journal):
            progress("frames", sum(len(view.times) for view in observations) + done, total)
        observations += [c.observation(r, examiner.strong) for c, r in zip(group, journal.parts, strict=True)]
        journals.append(journal.path)
    discard_others(store, journals)
    return observations


def work_through(clips: Sequence[Clip], examiner: Examiner, journal: Journal) -> Iterator[int]:
    """Examines the stretches that the journal lacks, and yields the frames done as it goes."""
    done = sum(len(record["examined"]) for records in journal.parts for record in records)
    yield done
    with closing(decode_ahead([clip.read(journal.steps) for clip in clips])) as steps:
        for stretches in steps:
            for number, stretch in stretches.items():
                if (records := journal.parts[number]) and records[-1]["examined"][-1]:
                    boxes = boxes_in(records[-1])
                    stretch.found[0] = boxes[boxes.rows(stretch.first)]
            examiner.examine([(clips[number], stretch) for number, stretch in stretches.items()])
            step = {number: clips[number].condense(stretch) for number, stretch in stretches.items()}
            journal.append(step)
            done += sum(len(record["examined"]) for record in step.values())
            yield done


def decode_ahead(readers: Sequence[Iterator[Stretch]]) -> Generator[dict[int, Stretch], None, None]:
    """The next stretch of each reader that has one, while the ones after it are being decoded."""
    with ThreadPoolExecutor(len(readers)) as pool:
        coming = [pool.submit(next, reader, None) for reader in readers]
        while stretches := {n: stretch for n, future in enumerate(coming) if (stretch := future.result())}:
            coming = [pool.submit(next, reader, None) for reader in readers]
            yield stretches
