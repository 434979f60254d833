"""The peers' side of each row. It runs in their own environment, and prints its answer as JSON.

Each job imports only what it needs, because some are timed as whole processes.
"""

import json
import os
import sys
import time
from pathlib import Path


def detr(width, height, frames, *videos):
    """What a user would assemble: DETR in torch on every frame, then ByteTrack. Seconds for the frames."""
    import cv2
    import supervision
    import torch
    from trackers import ByteTrackTracker
    from transformers import AutoImageProcessor, AutoModelForObjectDetection, logging

    from mvtrack.detect.hub import download
    from mvtrack.settings import Detecting

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    folder = download(Detecting.detector)
    processor = AutoImageProcessor.from_pretrained(folder, size={"width": int(width), "height": int(height)})
    model = AutoModelForObjectDetection.from_pretrained(folder).eval()
    with torch.inference_mode():  # the first pass is slower, and must count once
        model(torch.zeros(1, 3, int(height), int(width)))
    start = time.perf_counter()
    for video in videos:
        capture, tracker = cv2.VideoCapture(video), ByteTrackTracker()
        for _ in range(int(frames)):
            image = cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2RGB)
            with torch.inference_mode():
                output = model(**processor(image, return_tensors="pt"))
            [found] = processor.post_process_object_detection(output, 0.3, [image.shape[:2]])
            found = supervision.Detections.from_transformers(found)
            tracker.update(found[found.class_id == 1])
    return time.perf_counter() - start


def yolo(width, height, frames, work, *videos):
    """The quickest that a user would run: YOLO11n in ONNX, then ByteTrack. Seconds for each frame.

    Its weights are random, so it finds nothing and its tracker costs nothing. Its start is not counted.
    """
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}
    os.environ |= {"YOLO_CONFIG_DIR": work, "ORT_DISABLE_TELEMETRY": "1"}
    os.chdir(work)
    from itertools import islice

    from ultralytics import YOLO, settings

    settings.update({"sync": False})
    options = {"imgsz": (int(height), int(width)), "device": "cpu", "verbose": False}
    path, seconds = YOLO("yolo11n.yaml").export(format="onnx", **options), 0.0
    for video in videos:
        results = YOLO(path, task="detect").track(video, stream=True, tracker="bytetrack.yaml", **options)
        next(results)
        start = time.perf_counter()
        count = sum(1 for _ in islice(results, int(frames)))
        seconds += (time.perf_counter() - start) / count
    return seconds / len(videos)


def bytetrack(*files):
    """Seconds in `update` alone, for each MOT file."""
    import numpy as np
    import supervision
    from trackers import ByteTrackTracker

    from mvtrack.io.mot.files import read_mot

    seconds = []
    for boxes in (read_mot(Path(file)) for file in files):
        frames = [boxes[boxes.rows(frame)] for frame in range(1, boxes.frame.max() + 1)]
        frames = [supervision.Detections(b.xyxy, None, b.score, np.zeros(len(b), int)) for b in frames]
        tracker, start = ByteTrackTracker(), time.perf_counter()
        for detections in frames:
            tracker.update(detections)
        seconds.append(time.perf_counter() - start)
    return seconds


def trackeval(scene, frames):
    """The mean HOTA of a scene's `peer/` against its `gt/`, with CLEAR and Identity computed too."""
    import trackeval

    views = [path.stem for path in Path(scene, "gt").iterdir()]
    data = {"GT_FOLDER": scene, "GT_LOC_FORMAT": "{gt_folder}/gt/{seq}.txt", "SKIP_SPLIT_FOL": True}
    data |= {"TRACKERS_FOLDER": scene, "TRACKERS_TO_EVAL": ["peer"], "TRACKER_SUB_FOLDER": ""}
    data |= {"BENCHMARK": "MOT15", "SEQ_INFO": dict.fromkeys(views, int(frames))}
    quiet = dict.fromkeys(("OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES", "TIME_PROGRESS"), False)
    metrics = [trackeval.metrics.HOTA(), trackeval.metrics.CLEAR(), trackeval.metrics.Identity()]
    results, _ = trackeval.Evaluator(quiet).evaluate([trackeval.datasets.MotChallenge2DBox(data)], metrics)
    scores = results["MotChallenge2DBox"]["peer"]
    return sum(scores[view]["pedestrian"]["HOTA"]["HOTA"].mean() for view in views) / len(views)


def rrwm(nodes):
    """Seconds for one problem: ours, pygmtools' quicker backend's, and whether the assignments agree."""
    import pygmtools
    import torch

    from benchmarks.speed.measure import seconds_of
    from mvtrack.associate.graph.rrwm import rrwm

    n = int(nodes)
    torch.manual_seed(0)
    points = torch.rand(n, 2)
    a, b = (torch.cdist(p, p) for p in (points, points[torch.randperm(n)] + 0.01 * torch.randn(n, 2)))
    affinity = torch.exp(-((a[:, None, :, None] - b[None, :, None, :]) ** 2) / 0.01)[None]
    theirs = affinity.permute(0, 2, 1, 4, 3).reshape(1, n * n, n * n)
    calls = [
        lambda: rrwm(affinity),
        lambda: pygmtools.rrwm(theirs, n1max=n, n2max=n, backend="pytorch"),
        lambda: pygmtools.rrwm(theirs.numpy(), n1max=n, n2max=n, backend="numpy"),
    ]
    ours, *others = (seconds_of(call, 5) for call in calls)
    matches = [pygmtools.hungarian(call(), backend="pytorch") for call in calls[:2]]
    return ours, min(others), torch.equal(*matches)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (detr, yolo, bytetrack, trackeval, rrwm)}
    print(json.dumps(jobs[sys.argv[1]](*sys.argv[2:])))
