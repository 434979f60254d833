"""Identities across the views of real scenes."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from benchmarks.accuracy.measures import count_identities, scores
from benchmarks.accuracy.scenes import (
    BASKETBALL,
    DATA,
    TERRACE,
    WILDTRACK,
    Views,
    anonymous,
    read,
    run,
    supplied,
)
from benchmarks.accuracy.table import Row
from mvtrack import api
from mvtrack.boxes import areas, centres
from mvtrack.joins import join, paired
from mvtrack.settings import DEFAULT_FPS
from mvtrack.tables import linked_groups

FAR = 3  # sizes
ACROSS = ("cvma", "cvidf1", "mda")


def beside_peer(scene: Path) -> Row:
    truth = read(scene / "gt")
    peer = {f"peer {name}": value for name, value in scores(truth, read(scene / "peer"), *ACROSS).items()}
    return scores(truth, run(scene).tracks, *ACROSS) | peer


def dropout(scene: Path) -> Row:
    truth = read(scene / "gt")
    runs = {rate: api.associate(anonymous(truth, 1 - rate)).tracks for rate in (0.2, 0.4)}
    return {f"mda at {rate:.0%}": scores(truth, runs[rate], "mda")["mda"] for rate in runs}


def labels(scene: Path) -> Row:
    """The MDA of the truth itself, once it is rid of the pairs that cannot be one target.

    Those lie, under a robust homography of their frame's true pairs, over FAR of their sizes apart.
    """
    truth = read(scene / "gt")
    first, second = truth["view1"], truth["view2"]
    a, b = join(paired(first.frame, first.id), paired(second.frame, second.id))
    far = np.zeros(len(second), bool)
    for frame in np.unique(first.frame[a]):
        here, there = (rows[first.frame[a] == frame] for rows in (a, b))
        source, target = centres(first.xyxy[here]), centres(second.xyxy[there])
        if len(here) >= 8:
            homography = cv2.findHomography(source, target, cv2.RANSAC, 20)[0]
            miss = np.linalg.norm(cv2.perspectiveTransform(source[None], homography)[0] - target, axis=1)
            far[there] = miss > FAR * np.sqrt(areas(second.xyxy[there]))
    possible = {"view1": first, "view2": second.with_ids(second.id + far * 10**6)}
    return {"impossible pairs": far.sum() / len(b)} | scores(truth, possible, "mda")


def video(scene: Path) -> Row:
    return _with_head_count(scene, run(scene).tracks)


def lower_scores(scene: Path) -> Row:
    boxes = {name: replace(view, score=view.score * 0.6) for name, view in supplied(scene).items()}
    return _with_head_count(scene, api.associate(boxes, videos=scene).tracks)


def basketball_from_pixels() -> Row:
    result = api.track(BASKETBALL, detecting=api.Detecting(classes=("person",)))
    return {"groups": len(set(linked_groups(result.views, result.links).values()))}


def two_identities(scene: Path) -> Row:
    """The scene thinned to its two longest identities, and to each of three random pairs."""
    truth, results = read(scene / "gt"), []
    ids, counts = np.unique(np.concatenate([boxes.id for boxes in truth.values()]), return_counts=True)
    common = ids[counts > counts.max() / 2]
    drawn = [np.random.default_rng(seed).choice(common, 2, replace=False) for seed in range(3)]
    for kept in [ids[np.argsort(counts)[-2:]], *drawn]:
        thinned = {name: boxes[np.isin(boxes.id, kept)] for name, boxes in truth.items()}
        results.append(scores(thinned, api.associate(anonymous(thinned)).tracks, "cvidf1")["cvidf1"])
    return {"cvidf1, longest two": results[0], "cvidf1, random two": float(np.mean(results[1:]))}


def unrelated(scenes: list[Path]) -> Row:
    """The first view of each scene against the second of each later one."""
    shared, confidence = [], []
    for one, other in combinations(scenes, 2):
        result = api.associate({"a": supplied(one)["view1"], "b": supplied(other)["view2"]})
        shared.append(len(np.intersect1d(result.tracks["a"].id, result.tracks["b"].id)))
        confidence.append(result.links[0].confidence)
    return {"pairs": len(shared), "shared ids": sum(shared), "highest confidence": max(confidence)}


def late(scene: Path) -> Row:
    """The change in CVIDF1 when the second view starts late, against the same run told the true offset."""
    row = {}
    for seconds in (1.1, 3.0):
        lost = round(DEFAULT_FPS * seconds)
        truth, boxes = (_lose(views, 0, lost) for views in (read(scene / "gt"), supplied(scene)))
        found, told = (
            scores(truth, api.associate(boxes, linking=api.Linking(offsets=given)).tracks, "cvidf1")
            for given in ({}, {"view2": seconds})
        )
        row[f"{seconds} s"] = found["cvidf1"] - told["cvidf1"]
    return row


def lost_seconds(seconds: int) -> Row:
    """The MDA after the gap, when terrace's second view loses some seconds midway."""
    truth, middle, fps = read(TERRACE / "gt"), 1500, 25
    boxes, lost = anonymous(truth), seconds * fps
    tracks = api.associate(_lose(boxes, middle, lost), linking=api.Linking(fps=fps)).tracks
    tracks["view2"] = replace(tracks["view2"], frame=tracks["view2"].frame + lost)
    after = ({name: b[b.frame > middle + lost] for name, b in views.items()} for views in (truth, tracks))
    return scores(*after, "mda")


def unstated_rate() -> Row:
    """WILDTRACK's 2 fps, with no option."""
    return scores(read(WILDTRACK / "gt"), api.associate(supplied(WILDTRACK)).tracks, "mda")


def opposite_lane() -> Row:
    result = api.associate(DATA / "files/opposite-lane/boxes", linking=api.Linking(fps=10))
    return {"identities": count_identities(result.tracks)}


def _with_head_count(scene: Path, tracks: Views) -> Row:
    return scores(read(scene / "gt"), tracks, "cvma", "cvidf1", "hota") | {
        "identities": count_identities(tracks)
    }


def _lose(views: Views, after: int, count: int) -> Views:
    """The second view loses so many frames, and numbers the rest straight on."""
    boxes = views["view2"]
    boxes = boxes[(boxes.frame <= after) | (boxes.frame > after + count)]
    return {**views, "view2": replace(boxes, frame=boxes.frame - count * (boxes.frame > after))}
