"""The graph associator's figures.

    python -m benchmarks.graph [PART...]

The parts are stills, dropout, loss, complementing, ablation, stages, unrelated, real, rendered, default,
crowd and cpu; all of them by default. `dropout` also draws docs/graph-dropout.png.
"""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.speed.measure import DATA, ROOT, WEIGHTS, mvtrack
from mvtrack.assignment import assign
from mvtrack.associate.frame_pairs.explanation import Matches
from mvtrack.associate.frame_pairs.frame_match import match_frames
from mvtrack.associate.frame_pairs.tally import Tally
from mvtrack.associate.graph.encoders import EncodedFrame, Encoder, load_encoder
from mvtrack.associate.graph.local_match import match_locally
from mvtrack.boxes import NO_ID, Boxes, iou
from mvtrack.inputs import Inputs
from mvtrack.io.mot.files import read_folder
from mvtrack.metrics import score_scene
from mvtrack.nets import weights
from mvtrack.nets.graph import HEAD_NAME
from mvtrack.pipeline import link, observe_boxes
from mvtrack.progress import silent
from mvtrack.report.plots import write_plot
from mvtrack.resizing import resize
from mvtrack.settings import Detecting, Linking
from mvtrack.simulate.dropout import simulate_dropout
from mvtrack.simulate.scene import Cast, Recording, drones
from mvtrack.simulate.scene.presets import TRAFFIC
from mvtrack.simulate.settings import Damage
from mvtrack.train.recipe import MODELS, Training
from mvtrack.train.run import train
from mvtrack.train.scenes.graph import GraphObjective

Table = Iterator[Sequence[object]]  # the heading, then the rows
Views = Mapping[str, Boxes]

WORK = TemporaryDirectory()
MANY_UNSEEN = range(1100, 1400)  # seeds that nothing was trained or tuned on
UNSEEN = MANY_UNSEEN[:20]
PHOTOGRAPHS = DATA / "images" / "mdmt-59"
SPARSE, PARKED = Cast(driving=8, parked=8, looks=0.3), Cast(parked=10, looks=0.3)
CROWD = Cast(driving=125, parked=375, looks=0.1)
STILL = Recording(seconds=1, fps=1)
ASSOCIATORS = ("geometry", "graph", "appearance")
SCORES = ("cvma", "cvidf1", "mda", "hota")
STAGE_SEEDS, STAGE_STEPS = range(100, 130), 100


@cache
def scene_of(seed: int, cast: Cast = TRAFFIC, seconds: float = 1, fps: float = 1, scale: float = 1) -> Path:
    folder = Path(WORK.name) / str(scene_of.cache_info().misses)
    return drones(seed, cast, Recording(seconds, fps, scale)).save(folder)


def stills() -> Table:
    """A real pair of photographs, from its true boxes without their ids, with no trained weights."""
    truth, views = read_folder(PHOTOGRAPHS / "gt"), observe_boxes(_anonymous(PHOTOGRAPHS), PHOTOGRAPHS)
    yield "associator", "MDA"
    for name in ASSOCIATORS:
        yield name, score_scene(truth, link(views, Linking(associator=name)).tracks).overall["mda"]


def _anonymous(scene: Path) -> Views:
    return {view: true.with_ids(NO_ID) for view, true in read_folder(scene / "gt").items()}


def dropout() -> Table:
    rates, curves = Damage().rates, {"MDA": {}, "MDMA": {}}
    yield "associator", "score", *(f"{rate:.0%}" for rate in rates)
    for name, fill in [("graph", True), ("graph", False), ("appearance", True)]:
        label, runs = name if fill else f"{name} --no-fill", _dropped(UNSEEN, rates, name, fill)
        for score, panel in curves.items():
            means = np.mean([[row[score.lower()] for row in rows] for rows in runs], axis=0)
            panel[label] = rates, means
            yield label, score, *means
    title = "Rendered drone pairs, one frame each"
    write_plot(ROOT / "docs/graph-dropout.png", curves, "share of detections dropped", title, (-0.02, 1.02))


def loss() -> Table:
    """What a fifth of the detections are worth. It varies so much by scene that it gets more scenes."""
    runs = _dropped(MANY_UNSEEN, (0, 0.2), "graph", fill=True)
    mda = np.array([[row["mda"] for row in rows] for rows in runs])
    whole, dropped = mda.mean(axis=0)
    kept = dropped / whole
    error = np.std(mda @ (kept, -1)) / whole / np.sqrt(len(mda))
    yield "scenes", "MDA", "MDA at 20%", "share lost", "its standard error", "scenes with MDA 0 at 20%"
    yield len(mda), whole, dropped, 1 - kept, error, np.count_nonzero(mda[:, 1] == 0)


def _dropped(seeds: range, rates: tuple[float, ...], associator: str, fill: bool) -> list[list[dict]]:
    linking = Linking(weights=WEIGHTS, fill=fill)
    return [
        simulate_dropout(
            scene / "det", scene / "gt", None, Damage(rates, seed=k), [associator], scene, linking
        )
        for k, scene in enumerate(map(scene_of, seeds))
    ]


def complementing() -> Table:
    """The boxes that reach the output. Of the associators, only the graph promotes any."""
    truth = [boxes for seed in UNSEEN for boxes in read_folder(scene_of(seed) / "gt").values()]
    labels = np.unique(Boxes.concatenate(truth).label)
    linking = Linking(weights=WEIGHTS)
    yield "detections", "boxes", "mAP@0.5", f"count, for {sum(map(len, truth))} targets"
    for source, simulated in {"simulated": True, "the network's": False}.items():
        observed = [
            Inputs.of(scene, scene / "det" if simulated else None, Detecting(), linking).observe(None, silent)
            for scene in map(scene_of, UNSEEN)
        ]
        for name, associator, fill in [
            ("strong", "appearance", False),
            ("and promoted", "graph", False),
            ("and restored", "graph", True),
        ]:
            chosen = replace(linking, associator=associator, fill=fill)
            found = [boxes for views in observed for boxes in link(views, chosen).tracks.values()]
            mean = np.mean([_average_precision(truth, found, label) for label in labels])
            yield source, name, mean, sum(map(len, found))


def _average_precision(truth: Sequence[Boxes], found: Sequence[Boxes], label: int) -> float:
    """At IoU 0.5 and over all recall levels, for one class in the same images."""
    truth, found = ([boxes[boxes.label == label] for boxes in side] for side in (truth, found))
    hits = [
        np.isin(np.arange(len(boxes)), assign(1 - iou(boxes.xyxy[:, None], true.xyxy), 0.5)[0])
        for true, boxes in zip(truth, found, strict=True)
    ]
    hit = np.concatenate(hits)[np.argsort(-np.concatenate([boxes.score for boxes in found]), kind="stable")]
    precision = np.maximum.accumulate((hit.cumsum() / np.arange(1, len(hit) + 1))[::-1])[::-1]
    return float(precision[hit].sum() / sum(map(len, truth)))


MATCHED = "local MDA", "local MDMA", "global MDA", "global MDMA"


def ablation() -> Table:
    encoder = load_encoder(WEIGHTS, "auto")
    pairs = _frame_pairs(encoder)

    def without_edges(frame: EncodedFrame) -> EncodedFrame:
        return replace(frame, field=replace(frame.field, values=0 * frame.field.values))

    def without_nodes(frame: EncodedFrame) -> EncodedFrame:
        """Every two nodes get the cosine that says nothing."""
        return replace(frame, nodes=torch.full_like(frame.nodes[:, :1], encoder.even**0.5))

    yield "features", *MATCHED
    for name, blind in {"nodes": without_edges, "edges": without_nodes, "both": replace}.items():
        yield name, *_matched(encoder, [(truth, blind(a), blind(b)) for truth, a, b in pairs])
    untrained = load_encoder(None, "auto")
    yield "both, untrained", *_matched(untrained, _frame_pairs(untrained))


def stages() -> Table:
    """Fresh heads for each stage, briefly trained on the shipped network."""
    bare, out = Path(WORK.name, "bare.safetensors"), Path(WORK.name, "stage.safetensors")
    weights.save(bare, weights.load(WEIGHTS))
    scenes = [scene_of(seed, seconds=6, fps=0.5) for seed in STAGE_SEEDS]
    yield "stage", *MATCHED[:2]
    for level in range(4):
        with patch.dict(MODELS, graph=partial(GraphObjective, level=level)):
            train(scenes, out, Training("graph", weights=bare, steps=STAGE_STEPS, batch=4))
        encoder = load_encoder(out, "auto")
        yield f"P{level + 2}", *_matched(encoder, _frame_pairs(encoder))[:2]


def _frame_pairs(encoder: Encoder) -> list[tuple[Views, EncodedFrame, EncodedFrame]]:
    """Each unseen scene's truth, and the stills of its two views' detections above 0.5."""
    pairs = []
    for scene in (drones(seed, recording=STILL) for seed in UNSEEN):
        both = []
        for view, boxes in scene.detections().items():
            size = scene.cameras[view].size
            image = resize(scene.image(view, 1), encoder.input_size(size))
            both += encoder.encode([image], [boxes[boxes.score > 0.5]], size)
        pairs.append((scene.truth(), *both))
    return pairs


def _matched(encoder: Encoder, pairs: Sequence[tuple[Views, EncodedFrame, EncodedFrame]]) -> np.ndarray:
    scores = []
    for truth, a, b in pairs:
        [pair] = match_locally(encoder, [(a, b)])
        each = pair.seeds, match_frames([pair])[0].matches
        scores.append([_mda_and_mdma(truth, a.boxes, b.boxes, matches) for matches in each])
    return np.mean(scores, axis=0).ravel()


def _mda_and_mdma(truth: Views, first: Boxes, second: Boxes, matches: Matches) -> tuple[float, float]:
    ids = len(first) + np.arange(len(second))
    ids[matches[1]] = matches[0]
    found = first.with_ids(np.arange(len(first))), second.with_ids(ids)
    overall = score_scene(truth, dict(zip(truth, found, strict=True))).overall
    return overall["mda"], overall["mdma"]


def unrelated() -> Table:
    """The first view of each of some scenes against the second view of every other."""
    yield "features", "pairs", "linked"
    for name, path in {"trained": WEIGHTS, "untrained": None}.items():
        encoder, linked = load_encoder(path, "auto"), []
        for (_, a, _), (_, _, b) in permutations(_frame_pairs(encoder)[:12], 2):
            tally, [pair] = Tally(), match_locally(encoder, [(a, b)])
            tally.add(pair, np.arange(len(a.boxes)), len(a.boxes) + np.arange(len(b.boxes)))
            linked.append(tally.close("a", "b", 0.0)[0].linked)
        yield name, len(linked), sum(linked)


def real() -> Table:
    yield "scene", "associator", *map(str.upper, SCORES)
    for name, frames in {"pets2009": (1, 400), "terrace": (1001, 2000)}.items():
        yield from _compared(
            f"{name}, frames {frames[0]}:{frames[1]}", [DATA / "video" / name], Linking(frames=frames)
        )


def rendered() -> Table:
    groups = {
        "4 s": [scene_of(seed, seconds=4, fps=5) for seed in UNSEEN[:4]],
        "one frame": [scene_of(seed) for seed in UNSEEN],
    }
    yield "scene", "associator", *map(str.upper, SCORES)
    for name, scenes in groups.items():
        yield from _compared(f"rendered drones, {name}", scenes, Linking(weights=WEIGHTS))


def _compared(name: str, scenes: Sequence[Path], linking: Linking) -> Table:
    observed = [(read_folder(scene / "gt"), observe_boxes(scene / "det", scene, linking)) for scene in scenes]
    for associator in ASSOCIATORS:
        chosen = replace(linking, associator=associator)
        runs = [score_scene(true, link(views, chosen).tracks, linking.frames) for true, views in observed]
        yield name, associator, *(np.mean([run.overall[score] for run in runs]) for score in SCORES)


def default() -> Table:
    """The default associator's MDA on stills, from the boxes alone and with the pixels."""

    def mda(scene: Path, boxes: Path | Views) -> list[float]:
        runs = (link(observe_boxes(boxes, videos, Linking(fps=1))) for videos in ((), scene))
        return [score_scene(read_folder(scene / "gt"), run.tracks).overall["mda"] for run in runs]

    yield "scene", "boxes alone", "with pixels"
    yield "MDMT 59", *mda(PHOTOGRAPHS, _anonymous(PHOTOGRAPHS))
    for name, cast, seconds in [("48", TRAFFIC, 1), ("16", SPARSE, 1), ("10 parked", PARKED, 4)]:
        scenes = [scene_of(seed, cast, seconds) for seed in UNSEEN[: len(UNSEEN) // seconds]]
        yield f"{name} vehicles, {seconds} frames", *np.mean([mda(s, s / "det") for s in scenes], axis=0)


def crowd() -> Table:
    """The whole command on 1920x1080 stills, with the shipped weights also set to see them at that size."""
    encoder, large = load_encoder(WEIGHTS, "cpu"), Path(WORK.name, "large.safetensors")
    encoder.network.design = replace(encoder.network.design, size=(1920, 1080))
    weights.save(large, encoder.network, {HEAD_NAME: encoder.heads})
    yield "boxes in each view", "network's side", "peak MB", "MDA"
    for cast, side, path in [(TRAFFIC, 640, WEIGHTS), (CROWD, 640, WEIGHTS), (CROWD, 1920, large)]:
        scene = scene_of(UNSEEN[0], cast, scale=3)
        options = "--video", scene, "--associator", "graph", "--weights", path, "-o", scene / "out"
        peak = mvtrack("associate", scene / "det", *options).megabytes
        boxes, truth, tracks = (read_folder(scene / name) for name in ("det", "gt", "out"))
        counts = " and ".join(str(len(view)) for view in boxes.values())
        yield counts, side, round(peak), score_scene(truth, tracks).overall["mda"]


def cpu() -> Table:
    """What a GPU leaves to the CPU, apart from launching its kernels, for a pair of 1920x1080 frames."""
    scene, encoder = drones(903, recording=Recording(seconds=8, fps=1, scale=3)), load_encoder(WEIGHTS, "cpu")
    sides, resizing = [], 0.0
    for view, boxes in scene.detections().items():
        size, images, strong = scene.cameras[view].size, list(scene.images(view)), boxes[boxes.score > 0.5]
        start = time.process_time()
        small = [resize(image, encoder.input_size(size)) for image in images]
        resizing += time.process_time() - start
        sides.append(encoder.encode(small, [strong[rows] for _, rows in strong.by_frame()], size))
    pairs = match_locally(encoder, list(zip(*sides, strict=True)))
    start = time.process_time()
    for pair in pairs:
        match_frames([pair])
    yield "CPU ms to resize", "for the global match"
    yield 1e3 * resizing / len(pairs), 1e3 * (time.process_time() - start) / len(pairs)


PARTS: dict[str, Callable[[], Table]] = {
    part.__name__: part
    for part in (
        stills,
        dropout,
        loss,
        complementing,
        ablation,
        stages,
        unrelated,
        real,
        rendered,
        default,
        crowd,
        cpu,
    )
}


def print_table(table: Table) -> None:
    heading = next(table)
    print(f"\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
    for row in table:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if set(sys.argv[1:]) - set(PARTS):
        sys.exit(__doc__)
    logging.disable(logging.WARNING)  # a pair that does not link shows in its score
    for part in sys.argv[1:] or PARTS:
        print_table(PARTS[part]())
