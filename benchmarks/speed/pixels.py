"""The rows that start from video."""

import os
import time
from itertools import cycle, islice
from unittest.mock import patch

import cv2
import numpy as np

from benchmarks.speed.measure import (
    DATA,
    WEIGHTS,
    costs,
    duration,
    examined,
    faster,
    mvtrack,
    peer,
    seconds_of,
)
from mvtrack.assignment import assign
from mvtrack.boxes import iou
from mvtrack.detect import load_detector
from mvtrack.detect.search import Search
from mvtrack.evaluation import evaluate
from mvtrack.io.mot.files import read_folder
from mvtrack.io.video.view import open_view
from mvtrack.observe.recorded import observe
from mvtrack.progress import silent
from mvtrack.report.encode import write_video
from mvtrack.settings import Detecting, Linking
from mvtrack.simulate.scene import Recording, plaza

CPU = ("--device", "cpu")  # as the peers have
YOLO_FRAMES, DETR_FRAMES = 200, 20  # of each view


def terrace(work):
    return against_peers(work, "terrace", yolo_size=(480, 384), detr_size=(480, 384))


def pets2009(work):
    return against_peers(work, "pets2009", yolo_size=(640, 480), detr_size=(768, 576))


def against_peers(work, name, yolo_size, detr_size):
    """The peers cost the same on every frame, so they are timed on some and scaled."""
    scene = DATA / "video" / name
    videos = sorted(scene.glob("*.mp4"))
    frames = sum(len(open_view(video, "").times) for video in videos)

    def track(out, *options):
        return mvtrack("track", *videos, "--classes", "person", *CPU, "-o", work / out, *options)

    track("warm", "--frames", "1:1")
    ours = track("auto")
    scores = evaluate(scene / "gt", work / "auto").overall
    accuracy = ", ".join(f"{metric.upper()} {scores[metric]:.3f}" for metric in ("cvma", "cvidf1", "hota"))
    notes = f"{duration(ours.seconds)} in all; {accuracy}; {examined(work / 'auto')}; {ours.memory}"
    yolo = peer("yolo", *yolo_size, YOLO_FRAMES, work, *videos).answer
    yield faster(f"`track` on {name}, a frame, beside YOLO11n", ours.seconds / frames, yolo, notes)
    detr = peer("detr", *detr_size, DETR_FRAMES, *videos).answer / (DETR_FRAMES * len(videos))
    yield faster("the same, beside DETR in torch", ours.seconds / frames, detr)


def overhead(work):
    """The CPU time of all of observing but the network, with every frame examined as on a GPU."""
    for scene in (DATA / "video" / "pets2009", DATA / "video" / "terrace"):
        views = [open_view(video, video.stem) for video in sorted(scene.glob("*.mp4"))]
        spans, detector = [(1, len(view.times)) for view in views], Instant(scene / "det")
        start = time.process_time()
        frames = sum(1 for view in views for _ in view.frames())
        decoded = time.process_time()
        with patch("mvtrack.observe.observer.load_detector", return_value=detector):
            observe(views, spans, Detecting(), Linking(), None, None, silent)
        ours, decoding = (time.process_time() - decoded) / frames, (decoded - start) / frames
        yield costs(
            f"observing {scene.name} but for the network, CPU a frame, beside decoding", ours, decoding
        )


class Instant:
    """A detector that answers at once, with DETR's stored boxes of one frame after another."""

    key, strong, weak, small, classes, device = "", 0.97, 0.3, 0.0, (), "cuda"

    def __init__(self, folder):
        tables = read_folder(folder).values()
        self.answers = cycle([boxes[rows] for boxes in tables for _, rows in boxes.by_frame()])

    def long_side(self, size):
        return max(size)

    def __call__(self, images):
        return list(islice(self.answers, len(images)))


def int8(work, samples=15):
    """DETR's strong people on frames spread over each view, against the truth."""
    searches = []
    for exact in ("", "1"):
        with patch.dict(os.environ, MVTRACK_FLOAT=exact):
            detector = load_detector(Detecting(), Linking(device="cpu"))
        searches.append(Search(detector, Detecting(classes=("person",))))
    for scene in (DATA / "video" / "pets2009", DATA / "video" / "terrace"):
        images, truths = [], []
        for name, truth in read_folder(scene / "gt").items():
            view = open_view(scene / f"{name}.mp4", name)
            for frame, image in view.read(np.linspace(0, len(view.times), samples + 1)[1:].astype(int)):
                images.append(image)
                truths.append(truth.xyxy[truth.rows(frame)])
        seconds, counts = [], []
        for search in searches:
            start = time.perf_counter()
            found = [b.xyxy[b.score >= search.strong] for b in search(images, [1] * len(images))]
            seconds.append((time.perf_counter() - start) / len(images))
            right = sum(
                len(assign(1 - iou(a[:, None], b), 0.5)[0]) for a, b in zip(found, truths, strict=True)
            )
            counts.append(f"{right} right and {sum(map(len, found)) - right} false")
        notes = f"of {sum(map(len, truths))} people: {counts[0]}, beside {counts[1]}"
        yield faster(f"DETR in int8 on a frame of {scene.name}, beside float", *seconds, notes)


def resolution(work, frames=150):
    """Six seconds of terrace, enlarged."""
    source = open_view(DATA / "video" / "terrace" / "view1.mp4", "")
    images = [image[20:222] for _, image in source.read(range(1001, 1001 + frames))]
    search = Search(load_detector(Detecting(), Linking()), Detecting(classes=("person",)))

    def track(width, height):
        video, out = work / f"{width}.mp4", work / str(width)
        write_video(video, (cv2.resize(image, (width, height)) for image in images), 25)
        usage = mvtrack("track", video, "--classes", "person", "-o", out)
        tiles = search.choose_tiles(open_view(video, ""), 1, len(images))
        return usage.seconds, f"{tiles**2 if tiles > 1 else 'no'} tiles; {examined(out)}; {usage.memory}"

    usual, _ = track(768, 432)
    for width, height in ((1920, 1080), (3840, 2160)):
        seconds, notes = track(width, height)
        yield costs(f"`track` at {width}x{height}, beside 768x432", seconds, usual, notes)


def light(work):
    """The shipped network's whole run, beside DLA-34's forward passes alone."""
    import torch

    from mvtrack.nets.design import DLA, Design, padded, stored_design
    from mvtrack.nets.joint import JointNet

    scene = plaza(900, recording=Recording(seconds=20))
    scene.save(work / "scene")
    dla, theirs = JointNet(Design(DLA, embedding=512)).eval(), 0.0
    for camera in scene.cameras.values():
        width, height = map(padded, stored_design(WEIGHTS).fit(camera.size))
        with torch.inference_mode():
            theirs += scene.frames * seconds_of(lambda: dla(torch.rand(1, 3, height, width)), 3)  # noqa: B023

    def track(out, *options):
        return mvtrack("track", work / "scene", "--weights", WEIGHTS, *CPU, "-o", work / out, *options)

    track("warm", "--frames", "1:1")
    yield faster("`track --weights`, beside DLA-34", track("auto").seconds, theirs, examined(work / "auto"))
    yield faster("the same with `--detect-every 1`", track("every", "--detect-every", 1).seconds, theirs)


def length(work):
    """A rendered clip, and the same played to and fro ten times."""
    scene, usages = plaza(901, recording=Recording(seconds=8)), []
    images = list(scene.images("pole"))
    clips = {"warm": images[:1], "short": images, "long": (images + images[::-1]) * 5}
    for name, frames in clips.items():
        write_video(work / f"{name}.mp4", frames, scene.fps)
        usages.append(mvtrack("track", work / f"{name}.mp4", "--weights", WEIGHTS, "-o", work / name))
    _, short, long = usages
    notes = f"{long.memory} beside {short.memory}"
    yield costs("`track --weights`, ten times the length", long.seconds, short.seconds, notes)
