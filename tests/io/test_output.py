import csv
import errno
import json
import os
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from mvtrack.boxes import Boxes
from mvtrack.errors import InputError
from mvtrack.io.mot.files import read_folder
from mvtrack.io.output.folder import own_files
from mvtrack.io.output.reading import read_result
from mvtrack.io.output.writing import claim
from mvtrack.tables import Observation, PairLink, Result

ALWAYS = ["ground.csv", "identities.csv", "rig.json", "run.json"]
FORMAT_1 = Path(__file__).parent / "format-1"  # as release 0.1.0 wrote it, from rendered boxes


def result_of(names, left=100, times=(0.5, 0.6, 0.9)):
    boxes = Boxes.of([11, 13], [[left, 50, left + 20, 90]] * 2, 1, 0.9, 3)
    views = [Observation(n, (640, 360), 11, np.array(times), np.ones(3, bool), boxes, 0.5) for n in names]
    link = PairLink(names[0], names[-1], np.True_, np.float32(0.5), "upright")
    return Result(views, dict.fromkeys(names, boxes.with_ids(-1)), [link], {"track": 1.5})


def run(out, names=("a", "b"), left=100, inputs=(), extras=None):
    with claim(out, names, inputs, extras or {}) as output:
        output.write(result_of(names, left), {"settings": {"weights": Path("w.pth")}}, extras or {})


def contents(out):
    files = (path for path in out.rglob("*") if path.is_file() and ".mvtrack" not in path.parts)
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def out(tmp_path):
    run(tmp_path / "out")
    return tmp_path / "out"


def test_a_run_reads_back_and_repeats_itself(out, tmp_path):
    assert sorted(contents(out)) == ["a.txt", "b.txt", "det/a.txt", "det/b.txt", *ALWAYS]
    assert (out / "identities.csv").read_text().splitlines()[1] == "1,car,a,11,13,0.5,0.9,2"
    result = read_result(out)
    view = result.views[1]
    assert (view.name, view.size, view.first, view.times.tolist()) == ("b", (640, 360), 11, [0.5, 0.6, 0.9])
    assert view.boxes.label.tolist() == result.detections["b"].label.tolist() == [3, 3]
    assert result.links == [PairLink("a", "b", True, 0.5, "upright")]
    run(tmp_path / "again")
    assert contents(tmp_path / "again") == contents(out)


def test_a_folder_of_the_first_release_opens_whole_and_takes_every_command(mvtrack, tmp_path):
    out = shutil.copytree(FORMAT_1, tmp_path / "out")
    result, record = read_result(out), json.loads((out / "run.json").read_text())
    for view in result.views:
        for boxes, folder in ((view.boxes, out), (result.detections[view.name], out / "det")):
            rows = np.loadtxt(folder / f"{view.name}.txt", delimiter=",")
            assert boxes.to_mot()[:, :7] == pytest.approx(rows[:, :7])
        assert set(view.boxes.label) == {1} and view.times == pytest.approx(np.arange(12) / 3, abs=1e-5)
    assert [vars(link) for link in result.links] == record["links"] and result.timings == record["timings"]
    assert not result.rig.cameras and not len(result.ground)

    mvtrack("edit", out, "--drop", 1)
    assert 1 not in read_result(out).tracks["view1"].id
    mvtrack("edit", out, "--undo")
    assert contents(out).keys() == contents(FORMAT_1).keys()
    assert own_files(out)["view1.txt"] == record["files"]["view1.txt"]
    mvtrack("export", out, "-o", tmp_path / "cvat")
    mvtrack("render", out)
    mvtrack("associate", out / "det", "--fps", 3, "-o", out)


def test_a_newer_format_is_refused(out):
    (out / "run.json").write_text(json.dumps(json.loads((out / "run.json").read_text()) | {"format": 2}))
    for action in (read_result, run):
        with pytest.raises(InputError, match="newer format"):
            action(out)


def test_stale_files_go_and_the_users_stay(out):
    run(out, extras={"tracks.mp4": lambda path: path.write_text("video")})
    assert len(contents(out)) == 9
    for name in ("notes.txt", "det/mine.txt", "b.txt"):
        (out / name).write_text("mine")
    run(out, ["c"])
    mine = ["b.txt", "det/mine.txt", "notes.txt"]
    assert sorted(contents(out)) == sorted([*mine, "c.txt", "det/c.txt", *ALWAYS])
    assert all((out / name).read_text() == "mine" for name in mine)


@pytest.mark.parametrize("name", ["a.txt", "c.txt", "det/a.txt", "report.html", "run.json"])
def test_a_users_file_is_never_overwritten(out, name):
    (out / name).write_text('{"format": 1}')
    before = contents(out)
    with pytest.raises(InputError, match="mvtrack"), claim(out, ["a", "c"], [], {"report.html": None}):
        pytest.fail("the work began")
    assert contents(out) == before


def test_a_file_that_appears_during_the_run_is_kept(out):
    with pytest.raises(InputError, match=r"c\.txt"), claim(out, ["c"], [], {}) as output:
        (out / "c.txt").write_text("mine")
        output.write(result_of(["c"]), {}, {})
    assert (out / "c.txt").read_text() == "mine" and (out / "a.txt").exists()


def test_a_foreign_folder_or_a_file_is_refused_untouched(tmp_path):
    (tmp_path / "truth.txt").write_text("mine")
    for out in (tmp_path, tmp_path / "truth.txt", tmp_path / "truth.txt" / "out"):
        with pytest.raises(InputError):
            run(out)
    assert [path.name for path in tmp_path.iterdir()] == ["truth.txt"]


def test_files_that_were_moved_out_and_linked_back_are_left_alone(out, tmp_path):
    (out / "det").rename(tmp_path / "kept")
    (out / "det").symlink_to(tmp_path / "kept")
    with pytest.raises(InputError, match="det"):
        run(out, ["c"])
    assert len(contents(tmp_path / "kept")) == 2


def test_inputs_in_the_output_folder_are_not_lost(out):
    before = contents(out / "det")
    run(out, ["a"], left=300, inputs=[out / "det"])
    assert contents(out / "det") == before and read_folder(out)["a"].xyxy[0, 0] == 300
    with pytest.raises(InputError, match="is an input"):
        run(out, ["a"], inputs=[out])
    run(out, ["c"])
    assert list(contents(out / "det")) == ["c.txt"]


def test_one_run_at_a_time_and_work_outlasts_a_failure(tmp_path):
    with pytest.raises(InputError, match="in use"), claim(tmp_path, ["a"], [], {}) as output:
        (output.work / "detections").write_text("costly")
        run(tmp_path)
    with claim(tmp_path, ["a"], [], {}) as output:
        assert (output.work / "detections").read_text() == "costly"


def test_a_full_disk_changes_nothing(out, tmp_path):
    def full(path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(out)
    for folder in (out, tmp_path / "new"):
        with pytest.raises(OSError, match="No space left"):
            run(folder, left=300, extras={"report.html": full})
    assert contents(out) == before and not (tmp_path / "new").exists()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_step_never_leaves_a_mixture_that_passes_for_a_result(out, tmp_path):
    run(tmp_path / "new", ["b", "c"], left=300)
    old, new, seen = contents(out), contents(tmp_path / "new"), set()
    for step in count(1):
        folder = shutil.copytree(out, tmp_path / str(step))
        if not (child := os.fork()):
            die_at(step, lambda folder=folder: run(folder, ["b", "c"], left=300))
        if not os.waitpid(child, 0)[1]:
            break
        if contents(folder) not in (old, new):
            seen.add("between")
            assert not (folder / "run.json").exists()
            with pytest.raises(InputError, match="was stopped"):
                read_folder(folder)
        with claim(folder, [], [], {}):
            seen.add([old, new].index(contents(folder)))
    assert seen == {0, "between", 1} and contents(folder) == new


def die_at(step, action):
    """Ends this process, with no clean-up, at the given change to a folder."""
    steps = count(1)

    def mortal(function):
        return lambda *args, **kwargs: os._exit(9) if next(steps) == step else function(*args, **kwargs)

    for name in ("rename", "replace", "unlink", "rmdir"):
        setattr(os, name, mortal(getattr(os, name)))
    try:
        action()
    finally:
        os._exit(0)


def test_names_stay_text_in_the_csv(tmp_path):
    names = ["=1+1", '@a,"b"', "é"]
    run(tmp_path, names)
    with (tmp_path / "identities.csv").open(encoding="utf-8", newline="") as file:
        assert [row["view"] for row in csv.DictReader(file)] == ["'=1+1", '\'@a,"b"', "é"]
    assert list(read_result(tmp_path).tracks) == names
