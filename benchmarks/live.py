"""`mvtrack live`, scored on the lines that it gives as it goes, warm-up included.

    python -m benchmarks.live [GROUP...] [--hours N] [--fps N]

The groups are cmc3, people, drones, flying, rtsp, no-rig, outage and day; by default all. The three on RTSP
need mediamtx and a quiet machine, and take two minutes each.
"""

import argparse
import json
import logging
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import shapely

from benchmarks import rtsp
from benchmarks.accuracy import DRONES, PEOPLE, Rows, print_table, read, scores, supplied
from benchmarks.speed.measure import DATA
from mvtrack import api
from mvtrack.evaluation.on_ground import evaluate_ground
from mvtrack.io.video.view import open_view
from mvtrack.live.live_run import run_live
from mvtrack.live.live_tracker import LiveTracker
from mvtrack.live.steps import Step, to_paths
from mvtrack.simulate.scene import Recording, drones, walkers

TERRACE, CMC3 = DATA / "video/terrace", DATA / "rigs/cmc3"
ROOM = shapely.box(2.03, 0, 6.3, 3.41)  # where cmc3 is labelled
OUTAGE = (40.0, 60.0)  # seconds
Lines = list[tuple[float, dict]]  # with the seconds at which each came, from the first frame's


def tracks_of(steps: Iterable[Step]) -> dict[str, api.Boxes]:
    parts = defaultdict(list)
    for step in steps:
        for name, boxes in step.tracks.items():
            parts[name].append(boxes)
    return {name: api.Boxes.concatenate(own) for name, own in parts.items()}


def paths_of(steps: Iterable[Step]) -> api.GroundPaths:
    return api.GroundPaths.concatenate([to_paths(step.number, step.seconds, step.targets) for step in steps])


def replay(views: Mapping[str, api.Boxes], **options) -> list[Step]:
    with tempfile.TemporaryDirectory() as folder:
        for name, boxes in views.items():
            api.write_mot(Path(folder, f"{name}.txt"), boxes)
        return list(run_live([folder], fast=True, **options))


def cmc3() -> Rows:
    linking = api.Linking(fps=4, rig=CMC3 / "rig.json")
    for delay in (0.0, 0.5):
        start = time.process_time()
        steps = list(run_live([str(CMC3 / "det")], linking=linking, delay=delay, fast=True))
        speed = len(steps) / 4 / (time.process_time() - start)
        found = evaluate_ground(
            CMC3 / "ground.csv", paths_of(steps), inside=lambda xy: shapely.intersects_xy(ROOM, xy)
        )
        yield f"delay {delay}", {"mota": found["mota"], "idf1": found["idf1"], "times real time": speed}


def without_rig(scenes: list[Path]) -> Rows:
    for scene in scenes:
        start, steps = time.process_time(), replay(supplied(scene))
        speed = steps[-1].seconds / (time.process_time() - start)
        row = scores(read(scene / "gt"), tracks_of(steps), "cvma", "cvidf1", "mda")
        yield scene.name, row | {"times real time": speed}


def flying() -> Rows:
    """Two rendered drones, from boxes: the positions, within a car's length."""
    for seed in range(2):
        scene = drones(seed, recording=Recording(seconds=20, fps=10))
        with tempfile.TemporaryDirectory() as out:
            linking = api.Linking(fps=scene.fps, size=scene.cameras["view1"].size)
            steps = replay(scene.detections(), linking=linking, out=Path(out))
            found = evaluate_ground(scene.ground_paths(), out, within=4.3)
        first = next(step.seconds for step in steps if any(target.group for target in step.targets))
        yield (
            f"seed {seed}",
            {name: found[name] for name in ("mota", "idf1", "error", "scale")} | {"from s": first},
        )


def stream(*options: object, outage: bool = False) -> Lines:
    """terrace through RTSP. In the lines, frames are numbered as in its files."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address, cameras = stack.enter_context(rtsp.serving(folder)), {}
        for path in sorted(TERRACE.glob("view*")):
            video = rtsp.encode(
                folder / f"{path.stem}.mp4", (f.image for f in open_view(path, "").frames()), 25
            )
            cameras[path.stem] = stack.enter_context(rtsp.Camera(video, f"{address}/{path.stem}"))
        sources = [f"{name}={camera.address}" for name, camera in cameras.items()]
        command = [sys.executable, "-m", "mvtrack", "live", *sources, *map(str, options)]
        run = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(run.terminate)
        lines = [(time.monotonic(), json.loads(run.stdout.readline()))]
        reader = threading.Thread(
            target=lambda: lines.extend((time.monotonic(), json.loads(t)) for t in run.stdout)
        )
        reader.start()
        begin = time.monotonic() + 1
        for camera in cameras.values():
            camera.begin = begin
        for moment, plugged in zip(OUTAGE, (False, True), strict=True) if outage else ():
            time.sleep(begin + moment - time.monotonic())
            cameras["view2"].plugged = plugged
        time.sleep(cameras["view1"].end + 1.5 - time.monotonic())
        run.terminate()
        reader.join()
    # The last frames show how many came before the first of the clip.
    last = {name: max(line["frames"].get(name, 0) for _, line in lines) for name in cameras}
    before = {name: last["view1" if outage else name] - own.count for name, own in cameras.items()}
    for _, line in lines:
        line["frames"] = {n: frame - before[n] for n, frame in line["frames"].items() if frame > before[n]}
    return [(moment - begin, line) for moment, line in lines if line["frames"]]


def boxes_in(lines: Lines, view: str) -> api.Boxes:
    rows = {
        (line["frames"][view], target["id"]): target["boxes"][view]
        for _, line in lines
        for target in line["targets"]
        if view in target["boxes"] and view in line["frames"]
    }
    (frame, ids), boxes = np.reshape(list(rows), (-1, 2)).T, np.reshape(list(rows.values()), (-1, 4))
    return api.Boxes.of(frame, np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]), ids)


def keeping_up(lines: Lines) -> dict[str, float]:
    lag = [moment - (min(line["frames"].values()) - 1) / 25 for moment, line in lines]
    truth = read(TERRACE / "gt")
    row = scores(truth, {view: boxes_in(lines, view) for view in truth}, "cvma", "cvidf1")
    return row | {"lines": len(lines), "within 1 s": float(np.mean(np.less(lag, 1))), "longest s": max(lag)}


def with_rig() -> Rows:
    yield "terrace", keeping_up(stream("--rig", TERRACE / "rig.json"))


def no_rig() -> Rows:
    lines = stream()
    links = [
        t
        for t, line in lines
        for e in line.get("events", ())
        if e["type"] == "link" and len(e["groups"]) == 1
    ]
    two = (
        min(np.flatnonzero(np.bincount(boxes.frame) >= 2)[0] for boxes in read(TERRACE / "gt").values()) / 25
    )
    yield "terrace", keeping_up(lines) | {"s from two people to the link": min(links, default=np.inf) - two}


def outage() -> Rows:
    """Those who stayed are the true people in view1 throughout, and in view2 at both ends."""
    from mvtrack.boxes import iou

    lines, truth = stream("--rig", TERRACE / "rig.json", outage=True), read(TERRACE / "gt")
    away = [line for moment, line in lines if OUTAGE[0] + 2 < moment < OUTAGE[1]]
    back = next(
        k for k, (moment, line) in enumerate(lines) if moment > OUTAGE[1] and "view2" in line["frames"]
    )
    left = max(k for k in range(back) if "view2" in lines[k][1]["frames"])

    def ids(line: dict, view: str) -> dict[int, int]:
        """By true ID. The frames that view2 lost were not counted, so view1 tells the time."""
        true = truth[view][truth[view].rows(line["frames"]["view1"])]
        own = boxes_in([(0, line)], view)
        overlap = iou(true.xyxy[:, None], own.xyxy)
        return {
            true.id[k]: own.id[overlap[k].argmax()]
            for k in range(len(true))
            if overlap[k].max(initial=0) > 0.4
        }

    before, after = ids(lines[left][1], "view2"), ids(lines[back + 50][1], "view2")
    first = truth["view1"][truth["view1"].rows(int(OUTAGE[0] * 25), int(OUTAGE[1] * 25))]
    stayed = [
        k
        for k in before.keys() & after.keys()
        if np.mean(np.isin(np.unique(first.frame), first.frame[first.id == k])) > 0.95
    ]
    yield (
        "terrace",
        {
            "lines a second meanwhile": len(away) / (OUTAGE[1] - OUTAGE[0] - 2),
            "s to rejoin": lines[back][0] - OUTAGE[1],
            "stayed": len(stayed),
            "with the same ID": sum(int(before[k] == after[k]) for k in stayed),
        },
    )


def day(hours: float, fps: float) -> Rows:
    """Rendered boxes in four views with no rig, played forwards and backwards in each five minutes."""
    scene = walkers(1, kinds=("fixed",) * 4, recording=Recording(seconds=150, fps=fps))
    views, count = scene.detections(), round(150 * scene.fps)
    frames = [{name: boxes[boxes.rows(k + 1)] for name, boxes in views.items()} for k in range(count)]
    frames += frames[::-1]
    tracker = LiveTracker(list(views), delay=0.5, background=False)
    steps = round(min(hours / 4, 1) * 3600 * scene.fps)
    for part in range(round(hours * 3600 * scene.fps / steps)):
        start = time.process_time()
        for k in range(part * steps, (part + 1) * steps):
            step = tracker.update(k / scene.fps, frames[k % len(frames)])
        yield (
            f"to hour {(part + 1) * steps / scene.fps / 3600:g}",
            {
                "ms a step": 1000 * (time.process_time() - start) / steps,
                "groups": len(set(tracker.rig.groups.values())),
                "newest ID": max((target.id for target in step.targets), default=0),
                "resident MB": int(Path("/proc/self/statm").read_text().split()[1])
                * resource.getpagesize()
                / 2**20,
            },
        )


if __name__ == "__main__":
    groups = {
        "cmc3": cmc3,
        "people": lambda: without_rig(PEOPLE),
        "drones": lambda: without_rig(DRONES),
        "flying": flying,
        "rtsp": with_rig,
        "no-rig": no_rig,
        "outage": outage,
        "day": lambda: day(chosen.hours, chosen.fps),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*")
    parser.add_argument("--hours", type=float, default=24, help="of the day")
    parser.add_argument("--fps", type=float, default=10, help="of the day")
    chosen = parser.parse_args()
    if set(chosen.groups) - set(groups) or not (PEOPLE or chosen.groups == ["day"]):
        sys.exit(f"{__doc__}\nIt needs MVTRACK_DATA, the folder that holds data/.")
    logging.disable(logging.WARNING)  # the published files have flaws that are known
    for group in chosen.groups or groups:
        print_table(group, groups[group]())
