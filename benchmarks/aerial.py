"""A detector on real drone footage: VisDrone's held-out clips, a junction at night, and two drones' stills.

python -m benchmarks.aerial [images] [night] [pair] [--weights FILE]
"""

import argparse
from pathlib import Path

from benchmarks.speed.measure import DATA, ROOT
from mvtrack import pipeline
from mvtrack.boxes import Boxes, areas, intersections, iou
from mvtrack.evaluation.detector import evaluate_detector
from mvtrack.io.mot.files import read_mot
from mvtrack.settings import Linking

FOUND = 0.5  # IoU


def images(weights: Path) -> str:
    scores = evaluate_detector(DATA / "aerial" / "test", weights)
    vehicles, people = scores.vehicles["ap50"], scores.classes["person"]["ap50"]
    return f"AP at IoU 0.5 is {vehicles:.3f} for vehicles and {people:.3f} for people"


def night(weights: Path) -> str:
    scene = DATA / "video" / "drone-junction"
    [tracks] = pipeline.track([scene / "view1.mp4"], linking=Linking(weights=weights)).tracks.values()
    car = read_mot(scene / "one-car.txt")
    on_car = tracks[iou(tracks.xyxy, car.xyxy[car.frame.searchsorted(tracks.frame)]) >= FOUND]
    share = len(set(on_car.frame)) / len(car)
    return f"the car is held in {share:.1%} of frames, by {len(set(on_car.id))} of {len(set(tracks.id))} IDs"


def pair(weights: Path) -> str:
    right, wrong, unlabelled = count_pairs(weights, DATA / "images" / "mdmt-59")
    return f"{right} right pairs, {wrong} wrong, and {unlabelled} unlabelled"


def count_pairs(weights: Path, scene: Path) -> tuple[int, int, int]:
    """The identities in both stills: right, wrong, and without a true box in one of them.

    One box often holds two people who touch, so a pair is right if its boxes hold a target in common.
    """
    tracks = pipeline.track(scene, linking=Linking(weights=weights)).tracks
    first, second = (held_ids(boxes, read_mot(scene / "gt" / f"{v}.txt")) for v, boxes in tracks.items())
    pairs = [(first[identity], second[identity]) for identity in first.keys() & second.keys()]
    labelled = [bool(a & b) for a, b in pairs if a and b]
    return sum(labelled), len(labelled) - sum(labelled), len(pairs) - len(labelled)


def held_ids(boxes: Boxes, truth: Boxes) -> dict[int, set[int]]:
    """For each identity of one frame, the true ones that lie mostly in its box."""
    held = intersections(boxes.xyxy[:, None], truth.xyxy) > areas(truth.xyxy) / 2
    return {identity: set(truth.id[row]) for identity, row in zip(boxes.id, held, strict=True)}


def main() -> None:
    checks = {check.__name__: check for check in (images, night, pair)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checks", nargs="*", default=list(checks))
    parser.add_argument("--weights", type=Path, default=ROOT / "weights" / "aerial.safetensors")
    options = parser.parse_args()
    if not (DATA / "aerial").is_dir():
        parser.error(f"{DATA / 'aerial'} is missing: set MVTRACK_DATA to the folder that holds data/")
    if unknown := set(options.checks) - set(checks):
        parser.error(f"there is no check '{min(unknown)}'")
    for name in options.checks:
        print(f"{name}: {checks[name](options.weights)}", flush=True)


if __name__ == "__main__":
    main()
