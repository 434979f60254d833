import os
import shutil
import subprocess
import sys
from pathlib import Path

from mvtrack.simulate.scene import Recording, walkers

SCRIPT = Path(__file__).parents[2] / "examples" / "batch.sh"


def batch(folder, *options):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", SCRIPT, "scenes", "results", *options]
    return subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )


def test_the_batch_goes_on_past_bad_scenes_and_ends_with_one_table(tmp_path):
    good = tmp_path / "scenes" / "z & z"
    good.mkdir(parents=True)
    walkers(0, recording=Recording(seconds=1, fps=5, scale=0.25)).save(good)
    options = ["--detections", "{}/det", "--frames", "1:3", "--quiet"]
    run = batch(tmp_path, *options)
    assert run.returncode == 0 and "z & z" in run.stdout and "covers only" not in run.stderr, run.stderr

    # This scene's result from an earlier run must stay out of the table.
    shutil.copytree(tmp_path / "results" / good.name, tmp_path / "results" / "bad video")
    (shutil.copytree(good, good.with_name("bad video")) / "view1.mp4").write_text("no video")
    (shutil.copytree(good, good.with_name("bad truth")) / "gt" / "view1.txt").write_text("1,2,3")
    again = batch(tmp_path, *options)
    assert (again.returncode, again.stdout) == (1, run.stdout)
    assert again.stderr.endswith("2 of 3 scenes failed: bad truth bad video\n")


def test_a_folder_without_scenes_is_bad_input(tmp_path):
    (tmp_path / "scenes").mkdir()
    assert batch(tmp_path).returncode == 2
