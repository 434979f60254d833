"""Times the page, `edit`, `export` and `render` on a long run: python -m benchmarks.outputs [--minutes 60]

The run is made up: people walk straight across a square before four fixed cameras, ten at a time, and each
view's video is two rendered seconds, repeated. `render` is timed on its first frames and scaled to the whole.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import numpy as np
from shapely import LineString, box

from mvtrack import api
from mvtrack.classes import PERSON
from mvtrack.io.output.writing import claim
from mvtrack.io.video.view import open_view
from mvtrack.progress import silent
from mvtrack.report.encode import write_video
from mvtrack.report.outputs import Report
from mvtrack.report.page import write_page
from mvtrack.simulate.scene import Recording, walkers
from mvtrack.zones.counting import count_zones

FPS, STAY, AT_ONCE = 30, 216, 10  # frames a second; frames that each person stays; people
RENDERED = 300  # frames
ZONES = [api.Zone("gate", LineString([(0, -3), (0, 3)])), api.Zone("stall", box(-2, -2, 1, 1))]


def make_run(folder: Path, frames: int) -> api.Result:
    scene = walkers(1, recording=Recording(seconds=2, fps=FPS, scale=2), kinds=("fixed",) * 4)
    count, rig = (frames - STAY) * AT_ONCE // STAY, scene.rig()
    ids, age = np.divmod(np.arange(count * STAY), STAY)
    start, end = np.random.default_rng(0).uniform(-4, 4, (2, count, 2))
    frame, xy = 1 + age + ids * STAY // AT_ONCE, start[ids] + (end - start)[ids] * age[:, None] / STAY
    ones = np.ones(len(ids), int)
    paths = api.GroundPaths(frame, (frame - 1) / FPS, ids + 1, PERSON * ones, xy, 1.0 * ones, 4 * ones, ones)
    ground, views = api.GroundPaths.concatenate([paths]), []
    for name, camera in rig.cameras.items():
        write_video(folder / "clip.mp4", [scene.image(name, 1)] * scene.frames, FPS)
        repeat(folder / "clip.mp4", folder / f"{name}.mp4", frames // scene.frames)
        foot, head = (camera.project(np.insert(ground.xy, 2, z, axis=1))[0] for z in (0, 1.7))
        half = (foot - head)[:, 1] / 5
        xyxy = np.column_stack([foot[:, 0] - half, head[:, 1], foot[:, 0] + half, foot[:, 1]])
        boxes, source = (
            api.Boxes.of(ground.frame, xyxy, ground.id, 0.9, PERSON),
            open_view(folder / f"{name}.mp4", name),
        )
        views.append(
            api.Observation(
                name, camera.size, 1, source.times, np.ones(frames, bool), boxes, 0.5, source=source
            )
        )
    detections = {view.name: view.boxes.with_ids(api.NO_ID) for view in views}
    return api.Result(views, detections, [], {}, rig, ground, count_zones(ZONES, views, ground, rig))


def repeat(clip: Path, video: Path, times: int) -> None:
    with av.open(clip) as source, av.open(video, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets, length = (
            [packet for packet in source.demux() if packet.size],
            source.streams.video[0].duration,
        )
        for k in range(times):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts, copy.time_base = (
                    packet.pts + k * length,
                    packet.dts + k * length,
                    packet.time_base,
                )
                copy.stream, copy.is_keyframe = stream, packet.is_keyframe
                target.mux(copy)


@contextmanager
def timing(name: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(
        f"{name:32}{time.perf_counter() - wall:7.1f} s, {time.process_time() - cpu:7.1f} s of CPU", flush=True
    )


def time_rendering(out: Path, blur: bool) -> None:
    marks = []

    def progress(task: str, done: int, total: int) -> None:
        marks.append((time.perf_counter(), time.process_time()))
        if done == RENDERED:
            wall, cpu = np.subtract(marks[-1], marks[RENDERED // 3]) / (RENDERED - 1 - RENDERED // 3)
            print(f"{'render --blur' if blur else 'render':32}{1 / wall:7.1f} frames a second, ", end="")
            print(f"{1000 * cpu:.1f} ms of CPU each: {total * wall / 60:.0f} minutes for all")
            raise InterruptedError

    with suppress(InterruptedError):
        api.render(out, progress, blur)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name), Path(name, "out")
        result = make_run(folder, parser.parse_args().minutes * 60 * FPS)
        print(f"{result.ground.id.max():,} identities, {sum(map(len, result.tracks.values())):,} boxes")
        with timing("counting"):
            count_zones(ZONES, result.views, result.ground, result.rig)
        with timing("the page"):
            write_page(result, folder / "report.html")
        print(f"{'':32}{(folder / 'report.html').stat().st_size / 1e6:7.1f} MB")
        with timing("all files, with the page"), claim(out, list(result.tracks), [], []) as output:
            Report(output, {}, False, False, silent).write(result)
        del result
        with timing("edit"):
            api.edit(out, merge=[(1, 40)], split=[(2, 100)], drop=[3])
        with timing("export"):
            api.export(out, folder / "cvat")
        for blur in (False, True):
            time_rendering(out, blur)
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB at most")


if __name__ == "__main__":
    main()
