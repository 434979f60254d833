"""The memory of `associate --rig` as a clip grows: python -m benchmarks.day [HOURS...] [--fps 30]

Five rendered minutes before four fixed cameras are played forwards and backwards, again and again, so that
the same people walk on unbroken. A day at the defaults is about 70 million boxes, and needs 30 GB of disk.
"""

import argparse
import json
import resource
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.measure import mvtrack
from mvtrack.io.mot.files import format_mot
from mvtrack.io.rig import write_rig
from mvtrack.simulate.scene import Cast, Recording, walkers

SECONDS = 300
GATE = {"properties": {"name": "gate"}, "geometry": {"type": "LineString", "coordinates": [[0, -9], [0, 9]]}}


def write_clip(folder, scene, hours):
    """Returns the number of boxes."""
    (folder / "det").mkdir(parents=True)
    write_rig(folder / "rig.json", scene.rig())
    (folder / "zones.geojson").write_text(json.dumps({"features": [GATE]}))
    count = 0
    for view, boxes in scene.detections().items():
        backwards = replace(boxes, frame=scene.frames + 1 - boxes.frame)[::-1]
        with (folder / "det" / f"{view}.txt").open("w") as file:
            for lap in range(max(round(hours * 3600 / SECONDS), 1)):
                own = backwards if lap % 2 else boxes
                file.write(format_mot(replace(own, frame=own.frame + lap * scene.frames), labels=True))
                count += len(own)
    return count


def measure(folder, scene, hours):
    count, out = write_clip(folder, scene, hours), folder / "out"
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    given = "--rig", folder / "rig.json", "--zones", folder / "zones.geojson", "--fps", scene.fps
    usage = mvtrack("associate", folder / "det", *given, "-o", out)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    ids = {line.partition(",")[0] for line in (out / "identities.csv").read_text().splitlines()[1:]}
    disk = sum(path.stat().st_size for path in out.rglob("*")) / 1e9
    times = f"{usage.seconds:,.0f} s, {cpu:,.0f} s of CPU"
    return f"{hours:g}", f"{count:,}", usage.memory, times, f"{len(ids):,}", f"{disk:.1f} GB"


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.day", description=__doc__)
    parser.add_argument("hours", nargs="*", type=float, default=[0.25, 1, 4])
    parser.add_argument("--fps", type=float, default=30)
    parser.add_argument("--people", type=int, default=8)
    chosen = parser.parse_args()
    scene = walkers(
        902, Cast(people=chosen.people, returning=1), Recording(SECONDS, chosen.fps), ("fixed",) * 4
    )
    print(
        "| hours | boxes | peak memory | time | identities | output |\n|---|---|---|---|---|---|", flush=True
    )
    for hours in chosen.hours:
        with TemporaryDirectory() as folder:
            print("|", " | ".join(measure(Path(folder), scene, hours)), "|", flush=True)


if __name__ == "__main__":
    main()
