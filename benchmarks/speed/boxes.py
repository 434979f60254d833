"""The rows that start from boxes."""

import json
from dataclasses import replace

import numpy as np

from benchmarks.speed.measure import DATA, costs, duration, faster, mvtrack, peer, record, seconds_of
from mvtrack import pipeline
from mvtrack.boxes import NO_ID
from mvtrack.calibrate.calibration import find_cameras
from mvtrack.geometry.rig import Rig
from mvtrack.io.mot.files import read_folder, write_mot
from mvtrack.progress import silent
from mvtrack.settings import Linking
from mvtrack.simulate.scene import CASES, Cast, Recording, drones, walkers
from mvtrack.track import motion
from mvtrack.track.tracklets import make_tracklets


def write(folder, views):
    folder.mkdir(parents=True)
    for name, boxes in views.items():
        write_mot(folder / f"{name}.txt", boxes)
    return folder


def associate(work):
    """The box scenes without their ids. Ours is `associate` from files to files; theirs, `update` alone."""
    scenes = sorted(DATA.glob("boxes/*/*"))
    for scene in scenes:
        views = read_folder(scene / "peer")
        write(work / scene.name, {name: boxes.with_ids(NO_ID) for name, boxes in views.items()})
    files = sorted(work.glob("*/*.txt"))
    theirs = dict(zip(files, peer("bytetrack", *files).answer, strict=True))

    views = [view for folder in work.glob("mdmt-*") for view in pipeline.observe_boxes(folder)]
    ours = seconds_of(lambda: [motion.track(view) for view in views])
    mdmt = sum(seconds for file, seconds in theirs.items() if file.parent.name.startswith("mdmt"))
    yield faster("single-view tracking of MDMT's boxes, beside ByteTrack", ours, mdmt)
    ours = seconds_of(lambda: [pipeline.associate(work / s.name, work / "out" / s.name) for s in scenes])
    yield costs(f"`associate` on {len(scenes)} box scenes, beside ByteTrack", ours, sum(theirs.values()))


def evaluate(work):
    for scene in (DATA / "boxes" / "people" / "mvmhat-1", DATA / "boxes" / "drones" / "mdmt-26"):
        copy, last = work / scene.name, 0
        for part in ("gt", "peer"):  # in the ten columns that TrackEval needs
            views = {v: replace(b, score=np.ones(len(b))) for v, b in read_folder(scene / part).items()}
            write(copy / part, views)
            last = max(last, *(boxes.frame.max() for boxes in views.values()))
        ours = min(mvtrack("evaluate", copy / "gt", copy / "peer", "--json") for _ in range(2))
        theirs = min(peer("trackeval", copy, last) for _ in range(2))
        notes = f"HOTA {json.loads(ours.output)['overall']['hota']:.4f} and {theirs.answer:.4f}"
        yield faster(f"`evaluate` on {scene.name}, beside TrackEval", ours.seconds, theirs.seconds, notes)


def rrwm(work):
    for nodes in (20, 40):
        ours, theirs, same = peer("rrwm", nodes).answer
        notes = "the same assignment" if same else "ANOTHER ASSIGNMENT"
        yield faster(f"RRWM at {nodes} nodes, beside pygmtools", ours, theirs, notes)


def on_walkers(folder, seconds=30, people=8, views=4):
    """The seconds that `associate` takes on a rendered scene's boxes, and notes on its run."""
    kinds = ("fixed", "fixed", "handheld", "fixed") * (views // 4)
    scene = walkers(902, Cast(people=people, returning=1), Recording(seconds, fps=30), kinds)
    detections = scene.detections()
    usage = mvtrack("associate", write(folder / "det", detections), "-o", folder / "out")
    linked = [link["linked"] for link in record(folder / "out")["links"]]
    boxes = sum(map(len, detections.values()))
    return usage.seconds, f"{boxes:,} boxes; {sum(linked)} of {len(linked)} pairs linked; {usage.memory}"


def scale(work):
    """Beside 30 seconds of 8 rendered people in 4 views."""
    usual, _ = on_walkers(work / "usual")
    changes = {
        "ten times the length": {"seconds": 300},
        "ten times the targets": {"people": 80},
        "8 views": {"views": 8},
    }
    for name, change in changes.items():
        seconds, notes = on_walkers(work / name, **change)
        yield costs(f"`associate`, {name}", seconds, usual, notes)
    short, long = (calibrating(minutes) for minutes in (3, 30))
    yield costs("calibrating two fixed views of 30 minutes, beside 3", long, short)


def calibrating(minutes):
    boxes = CASES["five-minutes"](902, seconds=60 * minutes).detections()
    views = make_tracklets(pipeline.observe_boxes(boxes, linking=Linking(fps=15)), motion.track, silent)
    return seconds_of(lambda: find_cameras(views, Rig(), {}, Linking.max_offset, silent))


def unlinked(work):
    """Most pairs of a corridor's cameras share nothing, and nor do two scenes' drones."""
    for cameras in (8, 16, 32):
        boxes = write(work / str(cameras), CASES["corridor"](902, cameras=cameras).detections())
        usage = mvtrack("associate", boxes, "--fps", 15, "-o", work / f"out{cameras}")
        linked = sum(link["linked"] for link in record(work / f"out{cameras}")["links"])
        name = f"`associate`, a minute of a corridor of {cameras} cameras"
        yield name, duration(usage.seconds), "", "", f"{linked} pairs linked"
    one, other = (drones(seed, recording=Recording(120, fps=10)).detections() for seed in (902, 903))
    related, unrelated = (
        mvtrack("associate", write(work / name, views), "--fps", 10, "-o", work / f"out-{name}").seconds
        for name, views in {"related": one, "unrelated": one | {"view2": other["view2"]}}.items()
    )
    yield costs("refusing two minutes of unrelated drones, beside linking related ones", unrelated, related)


def hour(work):
    seconds, notes = on_walkers(work, seconds=3600)
    yield "`associate`, an hour of 4 views at 30 fps", duration(seconds), "", "", notes
