"""The figures of docs/graph.md: `python -m benchmarks.graph [PART]...`, by default all parts but `train`."""

import os
import sys
from dataclasses import replace
from functools import cache, partial
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from mvtrack.assignment import assign
from mvtrack.associate.graph import load_encoder
from mvtrack.associate.graph.local import local_match
from mvtrack.associate.graph.tally import Tally
from mvtrack.associate.graph.verdicts import judge
from mvtrack.boxes import NO_ID, Boxes, iou
from mvtrack.io.images import resize
from mvtrack.io.mot import read_folder
from mvtrack.metrics import score_scene
from mvtrack.pipeline import associate, link, observe_boxes
from mvtrack.report.plots import write_plot
from mvtrack.settings import Linking
from mvtrack.simulate.dropout import simulate_dropout
from mvtrack.simulate.scene import Recording, drones, plaza
from mvtrack.simulate.settings import Damage
from mvtrack.train import run
from mvtrack.train.graph import GraphObjective
from mvtrack.train.settings import MODELS, Training

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("MVTRACK_DATA", ROOT.parent / "shared")) / "data"
WEIGHTS = Path(os.environ.get("W", ROOT / "weights" / "rendered.safetensors"))
WORK = TemporaryDirectory()
UNSEEN = range(int(os.environ.get("S", 900)), int(os.environ.get("S", 900)) + 20)  # seeds that nothing was trained or tuned on
STILL = Recording(seconds=1, fps=1)
ABLATION_STEPS = 250


def saved(scene, name):
    folder = Path(WORK.name) / name
    return folder if folder.exists() else scene.save(folder)


def training_scenes(folder=None):
    """Many places, briefly: a new ground teaches more than another frame of an old one."""
    folder = folder or Path(WORK.name) / "train"
    if not folder.exists():
        for seed in range(100, 160):
            drones(seed, recording=Recording(seconds=6, fps=0.5)).save(folder / f"drones-{seed}")
        for seed in range(100, 124):
            plaza(seed, recording=Recording(seconds=12, fps=0.5)).save(folder / f"plaza-{seed}")
    return folder


def row(*cells):
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


@cache
def frame_pairs(encoder):
    """Each unseen scene's truth, and the two stills of its strong detections."""
    pairs = []
    for scene in (drones(seed, recording=STILL) for seed in UNSEEN):
        stills = []
        for view, boxes in scene.detections().items():
            size = scene.cameras[view].size
            image = resize(scene.image(view, 1), encoder.input_size(size))
            stills += encoder.stills([image], [boxes[boxes.score > 0.5]], size)
        pairs.append((scene.truth(), stills))
    return pairs


def scores_of(truth, stills, matches):
    first, second = (still.boxes for still in stills)
    ids = len(first) + np.arange(len(second))
    ids[matches[1]] = matches[0]
    found = first.with_ids(np.arange(len(first))), second.with_ids(ids)
    overall = score_scene(truth, dict(zip(truth, found, strict=True))).overall
    return overall["mda"], overall["mdma"]


def ablate(name, encoder, nodes=True, edges=True):
    def blinded(still):
        if not nodes:  # every two nodes get the cosine that says nothing
            still = replace(still, nodes=torch.full((len(still.nodes), 1), encoder.even**0.5))
        if not edges:
            still = replace(still, field=replace(still.field, values=0 * still.field.values))
        return still

    scores = []
    for truth, stills in frame_pairs(encoder):
        [pair] = local_match(encoder, [tuple(map(blinded, stills))])
        scores.append([*scores_of(truth, stills, pair.seeds), *scores_of(truth, stills, judge([pair])[0].matches)])
    row(name, *np.mean(scores, axis=0))


def ablation():
    row("graph", "local MDA", "local MDMA", "global MDA", "global MDMA")
    shipped = load_encoder(WEIGHTS, "auto")
    ablate("nodes", shipped, edges=False)
    ablate("edges", shipped, nodes=False)
    ablate("both", shipped)
    ablate("both, untrained", load_encoder(None, "auto"))


def stages():
    """Fresh heads for each stage, on the shipped network."""
    from mvtrack.nets import weights

    bare, out = Path(WORK.name) / "bare.safetensors", Path(WORK.name) / "stage.safetensors"
    weights.save(bare, weights.load(WEIGHTS))
    for level in range(4):
        MODELS["stage"] = partial(GraphObjective, level=level)
        run.train([training_scenes()], out, Training("stage", weights=bare, steps=ABLATION_STEPS, batch=4))
        ablate(f"P{level + 2}", load_encoder(out, "auto"))


def unrelated():
    """How often stills of two different scenes link, and how often a match of each log-odds is right."""
    for name, weights in {"trained": WEIGHTS, "untrained": None}.items():
        encoder = load_encoder(weights, "auto")
        stills, links = [pair for _, pair in frame_pairs(encoder)], []
        for pair in local_match(encoder, [(a[0], b[1]) for a, b in permutations(stills[:15], 2)]):
            tally = Tally()
            tally.add(pair, np.arange(len(pair.alike)), len(pair.alike) + np.arange(len(pair.alike.T)))
            links.append(tally.close("a", "b", 0.0)[0].linked)
        row(name, f"{sum(links)} of {len(links)} unrelated pairs linked")


def dropout():
    variants = {"graph": ("graph", True), "graph, --no-fill": ("graph", False), "appearance": ("appearance", True)}
    curves, rates = {"MDA": {}, "MDMA": {}}, Damage().rates
    row("associator", "score", *rates)
    for name, (associator, fill) in variants.items():
        runs = []
        for seed in UNSEEN:
            scene = saved(drones(seed, recording=STILL), f"still-{seed}")
            linking = Linking(weights=WEIGHTS, fill=fill)
            runs.append(simulate_dropout(scene / "det", scene / "gt", None, Damage(seed=seed), [associator], scene, linking))
        for score, panel in curves.items():
            panel[name] = rates, np.mean([[one[score.lower()] for one in rows] for rows in runs], axis=0)
            row(name, score, *panel[name][1])
    write_plot(ROOT / "docs" / "graph-dropout.png", curves, "share of detections dropped", "Rendered drone pairs, one frame each", (-0.02, 1.02))


def average_precision(truth, found):
    """At IoU 0.5, over all recall levels, for lists of true and found boxes."""
    hits = []
    for true, boxes in zip(truth, found, strict=True):
        hit = np.zeros(len(boxes), bool)
        for frame, rows in boxes.by_frame():
            hit[rows][assign(1 - iou(boxes.xyxy[rows, None], true.xyxy[true.rows(frame)]), 0.5)[0]] = True
        hits.append(hit)
    hit = np.concatenate(hits)[np.argsort(-np.concatenate([boxes.score for boxes in found]), kind="stable")]
    precision = np.maximum.accumulate((hit.cumsum() / np.arange(1, len(hit) + 1))[::-1])[::-1]
    return float(precision[hit].sum() / sum(map(len, truth)))


def complementing():
    """The boxes that reach the output, with and without promotion: no other associator promotes any."""
    row("boxes", "mAP@0.5", "count", "true boxes")
    truth, found = [], {"before": [], "after": []}
    for seed in UNSEEN:
        scene = saved(drones(seed, recording=STILL), f"still-{seed}")
        truth += read_folder(scene / "gt").values()
        linking = Linking(weights=WEIGHTS, fill=False)
        views = observe_boxes(scene / "det", scene, linking)
        for name, associator in {"before": "appearance", "after": "graph"}.items():
            found[name] += link(views, replace(linking, associator=associator)).tracks.values()
    labels = np.unique(Boxes.concatenate(truth).label)
    for name, tables in found.items():
        each = [average_precision(*([b[b.label == label] for b in side] for side in (truth, tables))) for label in labels]
        row(name, float(np.mean(each)), sum(map(len, tables)), sum(map(len, truth)))


def associators():
    row("scene", "associator", "CVMA", "CVIDF1", "MDA", "HOTA")
    groups = {
        "pets2009": ([DATA / "video" / "pets2009"], None),
        "terrace": ([DATA / "video" / "terrace"], None),
        "rendered drones, 10 s": ([saved(drones(seed), f"clip-{seed}") for seed in UNSEEN[:3]], WEIGHTS),
        "rendered drones, one frame": ([saved(drones(seed, recording=STILL), f"still-{seed}") for seed in UNSEEN], WEIGHTS),
    }
    for name, (scenes, weights) in groups.items():
        observed = [observe_boxes(scene / "det", scene, Linking(weights=weights)) for scene in scenes]
        for associator in ("geometry", "graph", "appearance"):
            results = [link(views, Linking(associator=associator, weights=weights)) for views in observed]
            scores = [score_scene(read_folder(s / "gt"), r.tracks).overall for s, r in zip(scenes, results, strict=True)]
            row(name, associator, *(np.mean([s[key] for s in scores]) for key in ("cvma", "cvidf1", "mda", "hota")))


def stills():
    scene = DATA / "images" / "mdmt-59"
    truth = read_folder(scene / "gt")
    boxes = {view: true.with_ids(NO_ID) for view, true in truth.items()}
    for associator in ("geometry", "graph", "appearance"):
        result = associate(boxes, videos=scene, linking=Linking(associator=associator))
        row("mdmt-59", associator, score_scene(truth, result.tracks).overall["mda"])


PARTS = {part.__name__: part for part in (stills, ablation, stages, unrelated, dropout, complementing, associators)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(f"\n{part}")
        PARTS[part]()
