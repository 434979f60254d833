"""Times mvtrack beside its peers, and prints a Markdown table."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import boxes, gpu, keyframes, pixels
from benchmarks.speed.measure import DATA
from mvtrack.detect.device import cores, has_cuda

NEED_DATA = (
    pixels.terrace,
    pixels.pets2009,
    pixels.overhead,
    keyframes.keyframes,
    pixels.int8,
    pixels.resolution,
    boxes.associate,
    boxes.evaluate,
)
RENDERED = (pixels.light, pixels.length, boxes.rrwm, boxes.scale, boxes.unlinked, boxes.hour, gpu.gpu)
GROUPS = {group.__name__: group for group in NEED_DATA + RENDERED}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)}; all by default")
    names = parser.parse_args().groups or list(GROUPS)
    if unknown := set(names) - set(GROUPS):
        parser.error(f"choose from {', '.join(GROUPS)}, not {', '.join(unknown)}")
    print(f"{cores()} cores\n\n| work | ours | beside | ratio | notes |\n|---|---|---|---|---|", flush=True)
    for name in names:
        if GROUPS[name] in NEED_DATA and not DATA.is_dir():
            print(f"skipped {name}: set MVTRACK_DATA to the folder that holds data/", file=sys.stderr)
        elif name == "gpu" and not has_cuda():
            print("skipped gpu: there is no CUDA device", file=sys.stderr)
        else:
            with TemporaryDirectory() as work:
                for row in GROUPS[name](Path(work)):
                    print("|", " | ".join(row), "|", flush=True)


main()
