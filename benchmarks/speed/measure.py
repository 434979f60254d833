"""Timing a call or a whole process, and the environment in which the peers run."""

import json
import os
import site
import subprocess
import sys
import time
import venv
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent.parent
DATA = Path(os.environ.get("MVTRACK_DATA", ROOT.parent / "shared")) / "data"
WEIGHTS = ROOT / "weights" / "rendered.safetensors"
PEERS = (
    "trackers==2.6.1",
    "trackeval==1.3.0",
    "pygmtools==0.6.0",
    "ultralytics==8.4.190",
    "onnxslim==0.1.99",
)

# A child's peak memory starts from its parent's, so a small process of its own does the measuring.
STOPWATCH = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
output = subprocess.run(sys.argv[1:], check=True, stdout=subprocess.PIPE, text=True).stdout
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([time.perf_counter() - start, usage.ru_maxrss / 1024, output]))
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    @property
    def memory(self):
        return f"{self.megabytes:,.0f} MB"

    @property
    def answer(self):
        return json.loads(self.output.splitlines()[-1])


def process(*command):
    report = subprocess.check_output([sys.executable, "-c", STOPWATCH, *map(str, command)], cwd=ROOT)
    return Usage(*json.loads(report))


def mvtrack(*arguments):
    return process(sys.executable, "-m", "mvtrack", *arguments, "--quiet")


def record(out):
    return json.loads((out / "run.json").read_text())


def examined(out):
    views = record(out)["views"]
    share = sum(view["examined_frames"] for view in views) / sum(
        view["frames"][-1] - view["frames"][0] + 1 for view in views
    )
    return f"{share:.0%} of frames examined"


def peer(job, *arguments):
    return process(peer_python(), "-m", "benchmarks.speed.peers", job, *arguments)


@cache
def peer_python():
    """The peers bring another OpenCV, so they get their own environment. It borrows torch from this one."""
    folder = ROOT / ".venv-peers"
    python, made = folder / "bin" / "python", folder / "-".join(PEERS)
    if not made.exists():
        venv.create(folder, with_pip=True, symlinks=True)
        [packages] = folder.glob("lib/*/site-packages")
        (packages / "mvtrack-environment.pth").write_text("\n".join(site.getsitepackages()))
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
        made.touch()
    return python


def seconds_of(call, repeats=1):
    """The least of some repeats; with more than one, the first is the warm-up."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def faster(work, ours, theirs, notes=""):
    return work, duration(ours), duration(theirs), f"{theirs / ours:.1f}x faster", notes


def costs(work, ours, theirs, notes=""):
    return work, duration(ours), duration(theirs), f"{ours / theirs:.1f}x the time", notes


def duration(seconds):
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.{1 + (seconds < 10)}f} s"
