"""Cross-view accuracy on real boxes, scene by scene and beside the published trackers.

    python -m benchmarks.accuracy [GROUP...]

The groups are people, drones, dropout, labels, video, scores, two, unrelated and late; by default all.
"""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from benchmarks.speed.measure import DATA
from mvtrack import pipeline
from mvtrack.boxes import NO_ID, Boxes, areas, centres
from mvtrack.io.mot.files import read_folder
from mvtrack.joins import join, paired
from mvtrack.metrics import score_scene
from mvtrack.settings import DEFAULT_FPS, Linking

Views = Mapping[str, Boxes]
Rows = Iterator[tuple[str, dict[str, float]]]

PEOPLE = sorted((DATA / "boxes/people").glob("*"), key=lambda scene: (len(scene.name), scene.name))
DRONES = sorted((DATA / "boxes/drones").glob("*"))
VIDEOS = [DATA / "video/pets2009", DATA / "video/terrace"]
FAR = 3
read = cache(read_folder)


def anonymous(views: Views, keep: float = 1.0) -> dict[str, Boxes]:
    """A random share of the boxes, without their ids or classes, shuffled within each frame."""
    random, result = np.random.default_rng(0), {}
    for name, boxes in views.items():
        rows = random.permutation(len(boxes))[: round(keep * len(boxes))]
        result[name] = Boxes.of(boxes.frame[rows], boxes.xyxy[rows], NO_ID, boxes.score[rows])
    return result


def supplied(scene: Path) -> dict[str, Boxes]:
    """The boxes that a scene's benchmark starts from. MIA-Net copies its first frame from the truth."""
    views = anonymous(read(scene / ("det" if scene in VIDEOS else "peer")))
    return {name: boxes[boxes.frame > (scene in DRONES)] for name, boxes in views.items()}


def scores(truth: Views, tracks: Views, *names: str) -> dict[str, float]:
    overall = score_scene(truth, tracks).overall
    return {name: overall[name] for name in names}


def beside_peer(scenes: list[Path]) -> Rows:
    for scene in scenes:
        truth, names = read(scene / "gt"), ("cvma", "cvidf1", "mda")
        peer = {f"peer {name}": value for name, value in scores(truth, read(scene / "peer"), *names).items()}
        yield scene.name, scores(truth, pipeline.associate(supplied(scene)).tracks, *names) | peer


def dropout() -> Rows:
    for scene in DRONES:
        truth = read(scene / "gt")
        runs = {rate: pipeline.associate(anonymous(truth, 1 - rate)).tracks for rate in (0.2, 0.4)}
        yield scene.name, {f"mda at {rate:.0%}": scores(truth, runs[rate], "mda")["mda"] for rate in runs}


def labels() -> Rows:
    """The MDA of the truth itself, once it is rid of the pairs that cannot be one target.

    Those lie, under a robust homography of their frame's true pairs, over FAR of their sizes apart.
    """
    for scene in DRONES:
        truth = read(scene / "gt")
        first, second = truth["view1"], truth["view2"]
        a, b = join(paired(first.frame, first.id), paired(second.frame, second.id))
        far = np.zeros(len(second), bool)
        for frame in np.unique(first.frame[a]):
            here, there = (rows[first.frame[a] == frame] for rows in (a, b))
            source, target = centres(first.xyxy[here]), centres(second.xyxy[there])
            if len(here) >= 8:
                landed = cv2.perspectiveTransform(
                    source[None], cv2.findHomography(source, target, cv2.RANSAC, 20)[0]
                )
                far[there] = np.linalg.norm(landed[0] - target, axis=1) > FAR * np.sqrt(
                    areas(second.xyxy[there])
                )
        possible = {"view1": first, "view2": second.with_ids(second.id + far * 10**6)}
        yield (
            scene.name,
            {"impossible pairs": far.sum() / len(b), "mda": scores(truth, possible, "mda")["mda"]},
        )


def video(factor: float) -> Rows:
    for scene in VIDEOS:
        boxes = {name: replace(view, score=view.score * factor) for name, view in supplied(scene).items()}
        tracks = pipeline.associate(boxes, videos=scene).tracks
        yield scene.name, scores(read(scene / "gt"), tracks, "cvma", "cvidf1", "hota")


def two_identities() -> Rows:
    """Each scene thinned to its two longest identities, and to each of three random pairs."""
    for scene in PEOPLE:
        truth = read(scene / "gt")
        ids, counts = np.unique(np.concatenate([boxes.id for boxes in truth.values()]), return_counts=True)
        common = ids[counts > counts.max() / 2]
        drawn = [np.random.default_rng(seed).choice(common, 2, replace=False) for seed in range(3)]
        results = []
        for kept in [ids[np.argsort(counts)[-2:]], *drawn]:
            thinned = {name: boxes[np.isin(boxes.id, kept)] for name, boxes in truth.items()}
            results.append(scores(thinned, pipeline.associate(anonymous(thinned)).tracks, "cvidf1")["cvidf1"])
        yield (
            scene.name,
            {"cvidf1, longest two": results[0], "cvidf1, random two": float(np.mean(results[1:]))},
        )


def unrelated() -> Rows:
    """The first view of each scene against the second of each later scene of its kind."""
    for kind, scenes in (("people", [*PEOPLE, VIDEOS[0]]), ("drones", DRONES)):
        shared, confidence = [], []
        for one, other in combinations(scenes, 2):
            result = pipeline.associate({"a": supplied(one)["view1"], "b": supplied(other)["view2"]})
            shared.append(len(np.intersect1d(result.tracks["a"].id, result.tracks["b"].id)))
            confidence.append(result.links[0].confidence)
        yield kind, {"pairs": len(shared), "shared ids": sum(shared), "highest confidence": max(confidence)}


def late() -> Rows:
    """The change in CVIDF1 when the second view starts late, against the same run told the true offset."""
    for scene in [*PEOPLE, *DRONES, *VIDEOS]:
        row = {}
        for seconds in (1.1, 3.0):
            truth, boxes = (_started_late(views, seconds) for views in (read(scene / "gt"), supplied(scene)))
            found, told = (
                scores(truth, pipeline.associate(boxes, linking=Linking(offsets=given)).tracks, "cvidf1")
                for given in ({}, {"view2": seconds})
            )
            row[f"{seconds} s"] = found["cvidf1"] - told["cvidf1"]
        yield scene.name, row


def _started_late(views: Views, seconds: float) -> Views:
    lost, boxes = round(DEFAULT_FPS * seconds), views["view2"]
    return {**views, "view2": replace(boxes, frame=boxes.frame - lost)[boxes.frame > lost]}


GROUPS: dict[str, Callable[[], Rows]] = {
    "people": lambda: beside_peer(PEOPLE),
    "drones": lambda: beside_peer(DRONES),
    "dropout": dropout,
    "labels": labels,
    "video": lambda: video(1.0),
    "scores": lambda: video(0.6),
    "two": two_identities,
    "unrelated": unrelated,
    "late": late,
}


def print_table(title: str, rows: Rows) -> None:
    table: list[list[float]] = []
    for name, row in rows:
        if not table:
            print(f"\n| {title} | {' | '.join(row)} |\n{'|---' * (len(row) + 1)}|")
        table.append(list(row.values()))
        print(
            f"| {name} | {' | '.join(f'{v:.3f}' if isinstance(v, float) else str(v) for v in table[-1])} |",
            flush=True,
        )
    if len(table) > 2:
        print(f"| mean | {' | '.join(f'{value:.3f}' for value in np.mean(table, axis=0))} |")


if __name__ == "__main__":
    if not PEOPLE or set(sys.argv[1:]) - set(GROUPS):
        sys.exit(f"{__doc__}\nIt needs MVTRACK_DATA, the folder that holds data/.")
    logging.disable(logging.WARNING)  # the published files have flaws that are known
    for group in sys.argv[1:] or GROUPS:
        print_table(group, GROUPS[group]())
