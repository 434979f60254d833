import csv
import re
import shutil

import numpy as np
import pytest

from mvtrack import api
from mvtrack.io.output.folder import own_files


def tables(out):
    return {name: checksum for name, checksum in own_files(out).items() if name != "report.html"}


def ids_in(path):
    with path.open() as file:
        return {int(row["id"]) for row in csv.DictReader(file)}


def test_edits_reach_every_output_and_other_ids_keep_their_numbers(mvtrack, scene, out):
    before = api.read_result(out)
    gone = next(crossing.id for crossing in before.counts.crossings if crossing.id not in (2, 9))
    said = mvtrack("edit", out, "--merge", "9,2", "--drop", gone).stderr
    assert f"edit 1: merged 2 into 9; dropped {gone}" in said
    after, left = api.read_result(out), set(range(1, 10)) - {2, gone}
    for name, truth in api.read_folder(scene / "gt").items():
        truth = truth[truth.id != gone].to_mot()[:, :6]
        truth[truth[:, 1] == 2, 1] = 9
        assert after.tracks[name].to_mot()[:, :6] == pytest.approx(
            truth[np.lexsort(truth.T[1::-1])], abs=0.02
        )
    assert ids_in(out / "identities.csv") == ids_in(out / "ground.csv") == left
    assert ids_in(out / "crossings.csv") | ids_in(out / "visits.csv") <= left
    assert np.array_equal(
        *(run.ground.xy[np.isin(run.ground.id, list(left - {9}))] for run in (before, after))
    )
    assert f'id="id{gone}"' not in (out / "report.html").read_text()


def test_a_split_takes_a_new_id_in_all_views_and_undoing_restores_each_file(mvtrack, out):
    states = [tables(out)]
    mvtrack("edit", out, "--drop", 9)
    states.append(tables(out))
    assert "split 1 at frame 15, from where it is 10" in mvtrack("edit", out, "--split", "1@15").stderr
    result = api.read_result(out)
    for table in (*result.tracks.values(), result.ground):
        assert (table.frame[table.id == 1].max(), table.frame[table.id == 10].min()) == (14, 15)
    assert len(mvtrack("edit", out).stderr.splitlines()) == 2
    while states:
        mvtrack("edit", out, "--undo")
        assert tables(out) == states.pop()
    assert not (out / "unedited").exists() and "no edit" in mvtrack("edit", out, "--undo", status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--merge 1,3", "view1 shows both at once, in frames 1 to "),
        ("--merge 2,9,1", "shows both at once"),
        ("--merge 2,2", "twice"),
        ("--merge 2", "two IDs"),
        ("--merge 2,9 --drop 9", "no identity 9"),
        ("--drop 77", "no identity 77"),
        ("--drop one", "write it as"),
        ("--split 2", "7@250"),
        ("--split 2@21", "no box from frame 21"),
        ("--split 9@21", "no box before frame 21"),
    ],
)
def test_a_refused_edit_changes_nothing(mvtrack, out, options, message):
    before = own_files(out)
    [line] = mvtrack("edit", out, *options.split(), status=2).stderr.splitlines()
    assert message in line and own_files(out) == before


def test_a_file_that_was_corrected_by_hand_is_kept(mvtrack, out):
    (out / "view1.txt").write_text(mine := "1,1,5,5,10,30,1,-1,-1,-1\n")
    assert "view1.txt" in mvtrack("edit", out, "--drop", 1, status=2).stderr
    assert (out / "view1.txt").read_text() == mine


def test_a_repeated_run_makes_the_edits_again_or_stops(mvtrack, boxes, tmp_path):
    rows = "".join(f"{frame},-1,{100 * k},50,40,90,0.9\n" for frame in range(1, 9) for k in range(3))
    run = ["associate", boxes(a=rows), "-o", out := tmp_path / "out"]
    mvtrack(*run)
    api.edit(out, drop=[2])
    edited = tables(out)
    assert "made again: dropped 2" in mvtrack(*run, "-q").stderr and tables(out) == edited
    assert "--reset" in mvtrack(*run, "--frames", "1:5", status=2).stderr and tables(out) == edited
    mvtrack("edit", out, "--reset")
    mvtrack(*run, "--frames", "1:5")
    assert ids_in(out / "identities.csv") == {1, 2, 3}


def test_tables_in_files_give_the_same_edit_and_export(mvtrack, out, tmp_path, request):
    def edit(folder):
        mvtrack("edit", folder, "--merge", "2,9", "--split", "1@15", "--drop", 3)
        mvtrack("export", folder, "-o", folder / "cvat")
        timelines = re.findall(r'd="M\d+ 0h[^"]*"', (folder / "report.html").read_text())
        return tables(folder), (folder / "cvat" / "view1.xml").read_text(), timelines

    whole = edit(shutil.copytree(out, tmp_path / "copy"))
    request.getfixturevalue("in_files")
    assert whole[2] and edit(out) == whole
