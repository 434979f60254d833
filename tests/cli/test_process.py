"""What shows only in a process of its own: imports, memory and a terminal."""

import os
import subprocess
import sys

import pytest

MEMORY_CAP = 2**30  # bytes of address space
PROGRAM = f"""
import atexit, resource, sys
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, ({MEMORY_CAP}, {MEMORY_CAP}))
atexit.register(lambda: print("\\nimported:", *sys.modules))
from mvtrack.cli import main
main()
"""
HEAVY = {"torch", "transformers", "onnxruntime", "pandas", "matplotlib", "av", "cv2"}

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs resource limits and a pseudo-terminal")


def run(*arguments, stderr=subprocess.PIPE):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TERM": "xterm"}
    command = [sys.executable, "-c", PROGRAM, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment)
    return done, set(done.stdout.partition("imported:")[2].split())


def test_help_waits_for_no_library():
    done, imported = run("track", "--help")
    assert done.returncode == 0 and "typer" in imported and not imported & {*HEAVY, "numpy"}


def test_boxes_alone_load_no_network_and_no_video_library_and_a_terminal_gets_bars(scene, tmp_path):
    screen, terminal = os.openpty()
    done, imported = run("associate", scene / "det", "--frames", "1:3", "-o", tmp_path, stderr=terminal)
    shown = os.read(screen, 65536).decode(errors="replace")
    os.close(screen), os.close(terminal)
    assert done.returncode == 0 and "numpy" in imported and not imported & HEAVY
    assert "━" in shown


@pytest.mark.parametrize(
    ("rows", "count", "message"),
    [
        ("1000000000000,-1,1,1,9,9\n", 1, "limit of 10,000,000"),
        ("1,-1,1,1,9,9\n", 3_000_000, "limit of 2,000"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(boxes, tmp_path, rows, count, message):
    done, _ = run("associate", boxes(a=rows * count), "-o", tmp_path / "out")
    assert done.returncode == 2 and message in done.stderr


def test_a_reader_that_leaves_early_is_no_error(scene):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-m", "mvtrack", "evaluate", scene, scene / "gt", "--json"]
    assert subprocess.run(command, stdout=writer, stderr=subprocess.PIPE).stderr == b""
    os.close(writer)
