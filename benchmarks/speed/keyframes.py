"""What keyframes and cutouts lose beside searching every frame whole, on clips they were not tuned to."""

import numpy as np

from benchmarks.speed.measure import DATA, ROOT, examined, faster, mvtrack
from mvtrack.assignment import assign
from mvtrack.boxes import areas, iou
from mvtrack.io.mot.files import read_mot

PEOPLE, AERIAL = ("--classes", "person"), ("--weights", ROOT / "weights" / "aerial.safetensors")
CLIPS = (  # the video, its truth, its first and last frames, and options
    ("basketball/left.mp4", "basketball/gt/left.txt", 1, 60, PEOPLE),
    ("basketball/right.mp4", "basketball/gt/right.txt", 1, 60, PEOPLE),
    ("campus4/view2.mp4", None, 1201, 1600, PEOPLE),
    ("drone-walkers/view1.mp4", "drone-walkers/one-walker.txt", 1, 90, PEOPLE),
    ("drone-junction/view1.mp4", "drone-junction/one-car.txt", 1, 120, AERIAL),
)
SMALL = 0.25  # the share of the boxes that count as small
BRIEF = 30  # frames: such a track fits between two whole frames


def keyframes(work):
    for number, (video, truth, first, last, options) in enumerate(CLIPS):
        video, outs = DATA / "video" / video, [work / f"{number}{name}" for name in ("auto", "every")]
        command = "track", video, "--frames", f"{first}:{last}", "--device", "cpu", *options
        usages = mvtrack(*command, "-o", outs[0]), mvtrack(*command, "-o", outs[1], "--detect-every", 1)
        auto, every = (read_mot(out / f"{video.stem}.txt") for out in outs)
        notes = [examined(outs[0]), compare(auto, every)]
        if truth:
            true = read_mot(DATA / "video" / truth)
            true = true[true.rows(first, last)]
            notes.append("recall {:.3f} beside {:.3f}".format(*(find(b, true).mean() for b in (auto, every))))
        name = f"`track` on {video.parent.name}'s {video.stem}, beside every frame"
        yield faster(name, *(usage.seconds for usage in usages), "; ".join(notes))


def compare(auto, every):
    found, area = find(auto, every), areas(every.xyxy)
    ids, lengths = np.unique(every.id, return_counts=True)
    brief = [found[every.id == identity].any() for identity in ids[lengths < BRIEF]]
    small = found[area <= np.quantile(area, SMALL)].mean()
    tracks = f"{sum(brief)} of {len(brief)} brief tracks"
    return f"{found.mean():.0%} of its boxes, {small:.0%} of the small, {tracks}"


def find(boxes, wanted):
    """Which of the `wanted` have a box at IoU 0.5."""
    found = np.zeros(len(wanted), bool)
    for frame, rows in wanted.by_frame():
        matched, _ = assign(1 - iou(wanted.xyxy[rows, None], boxes.xyxy[boxes.rows(frame)]), 0.5)
        found[rows.start + matched] = True
    return found
