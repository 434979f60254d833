"""Installations in which a wrong link is tempting. The only option is `--fps 15`, unless one is named."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy.measures import count_identities, judge_pairs, scores
from benchmarks.accuracy.scenes import DATA, Views, read
from benchmarks.accuracy.table import Row
from mvtrack import api
from mvtrack.simulate.scene import CASES

STORED = [kind for kind in CASES if kind not in ("crowd", "spectators", "lost-seconds")]
FPS = 15
SURE = 0.99  # confidence
RIGHT = 0.25  # the share of wrong box pairs under which a link is right, and they are only swaps
FILMED = 1 / 3  # of the frame's size, in a video


def stored(kind: str) -> Row:
    scene = DATA / "cases" / kind
    return _summarise([(read(scene / "gt"), api.associate(scene / "det", linking=api.Linking(fps=FPS)))])


def fresh(kind: str, seeds: range, given: str = "") -> Row:
    """`given` is nothing, "points" or "video"."""
    return _summarise(_run(kind, seed, given) for seed in seeds)


def _run(kind: str, seed: int, given: str) -> tuple[Views, api.Result]:
    filmed = given == "video"
    scene = CASES[kind](seed).resize(FILMED if filmed else 1)
    with TemporaryDirectory() as name:
        folder = scene.save(Path(name), videos=filmed) if given else Path(name)
        linking = api.Linking(fps=FPS, points=folder / "points" if given == "points" else ())
        return scene.truth(), api.associate(scene.detections(), None, folder if filmed else (), linking)


def _summarise(runs: Iterable[tuple[Views, api.Result]]) -> Row:
    each = [_measure(*run) for run in runs]
    column = {name: np.array([row[name] for row in each]) for name in each[0]}
    return {
        "runs": len(each),
        "linked": int(column["linked"].sum()),
        "worst wrong pairs": column["wrong"].max(),
        "worst offset": column["offset"].max(),
        "cvidf1": column["cvidf1"].mean(),
        "worst cvidf1": column["cvidf1"].min(),
        "mda": column["mda"].mean(),
        "head count": column["identities"].sum() / column["targets"].sum(),
        "sure links": int(column["sure"].sum()),
        "sure and wrong": int(column["sure and wrong"].sum()),
    }


def _measure(truth: Views, result: api.Result) -> Row:
    wrong, links = judge_pairs(truth, result.tracks), [link for link in result.links if link.linked]
    sure = [wrong[link.first, link.second] for link in links if link.confidence > SURE]
    pairs = np.concatenate([*wrong.values()])
    return scores(truth, result.tracks, "cvidf1", "mda") | {
        "linked": bool(links),
        "wrong": pairs.sum() / max(len(pairs), 1),
        "offset": max(abs(link.offset) for link in result.links),
        "identities": count_identities(result.tracks),
        "targets": count_identities(truth),
        "sure": len(sure),
        "sure and wrong": sum(own.sum() >= RIGHT * len(own) for own in sure),
    }
