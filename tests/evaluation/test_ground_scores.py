import json
from dataclasses import replace

import motmetrics
import numpy as np
import pytest

from mvtrack.classes import label_of, names_by_label
from mvtrack.errors import InputError
from mvtrack.evaluation import evaluate
from mvtrack.geometry.paths import GroundPaths
from mvtrack.geometry.rig import Rig, Scale
from mvtrack.io.ground import read_ground, write_ground
from mvtrack.tables import Result


def walks(rng, people=8, frames=40, side=10):
    xy = rng.uniform(0, side, (people, 2)) + rng.normal(0, 0.25, (frames, people, 2)).cumsum(axis=0)
    frame, ids = (np.indices((frames, people)) + 1).reshape(2, -1)
    ones = np.ones(len(frame), int)
    return GroundPaths(frame, frame / 4, ids, ones, xy.reshape(-1, 2), ones / 2, ones, ones)


def tracked(rng, truth, noise, changes=0.1):
    """Misses some, and often changes its IDs."""
    eras = (rng.random(truth.frame.max() + 1) < changes).cumsum()
    names = np.array([rng.permutation(truth.id.max() + 1) for _ in range(eras[-1] + 1)])
    xy = truth.xy + rng.normal(0, noise, truth.xy.shape)
    result = replace(truth, id=names[eras[truth.frame], truth.id], xy=xy)
    return GroundPaths.concatenate([result[rng.random(len(truth)) < 0.85]])


def moved(paths, turn, shift):
    points = turn * (paths.xy @ [1, 1j]) + shift
    return replace(paths, xy=np.column_stack([points.real, points.imag]))


def run_of(paths, *sources):
    scales = {group: Scale(source) for group, source in enumerate(sources, 1)}
    return Result([], {}, [], rig=Rig(scales=scales), ground=paths)


@pytest.mark.parametrize(("seed", "within"), [(0, 1.0), (1, 0.5), (2, 2.0)])
def test_positions_score_as_in_motmetrics(seed, within):
    rng = np.random.default_rng(seed)
    everyone = walks(rng, side=4)
    truth, result = everyone[rng.random(len(everyone)) < 0.8], tracked(rng, everyone, 0.3)
    events = motmetrics.MOTAccumulator()
    for frame in range(1, 41):
        a, b = truth[truth.frame == frame], result[result.frame == frame]
        distance = np.linalg.norm(a.xy[:, None] - b.xy, axis=2)
        events.update(a.id, b.id, np.where(distance <= within, distance, np.nan), frame)
    names = ["mota", "idf1", "num_switches", "precision", "recall"]
    expected = motmetrics.metrics.create().compute(events, metrics=names, return_dataframe=False)
    expected["error"] = events.mot_events.query("Type in ['MATCH', 'SWITCH']").D.median()
    scores = evaluate(truth, result, within=within).overall
    assert {name: scores[name.removeprefix("num_")] for name in expected} == pytest.approx(dict(expected))


@pytest.mark.parametrize(("people", "changes"), [(1, 0), (15, 1), (70, 0)])
def test_a_frame_that_the_run_chose_is_aligned(people, changes):
    rng = np.random.default_rng(people)
    truth = walks(rng, people, side=2 * people**0.5)
    result = tracked(rng, truth, 0.03, changes)
    plain = evaluate(truth, result).overall
    scores = evaluate(truth, run_of(moved(result, 1.2 * np.exp(2j), 40 - 7j), "people")).overall
    assert scores["scale"] == pytest.approx(1.2, rel=0.02)
    assert scores["error"] == pytest.approx(plain["error"], abs=0.01)
    assert scores["idf1"] == pytest.approx(plain["idf1"], abs=0.02)


def test_noise_in_a_small_room_does_not_bend_the_scale():
    rng = np.random.default_rng(0)
    truth = walks(rng, 2, 400, side=1)
    truth = replace(truth, xy=np.sin(truth.xy))
    scores = evaluate(truth, run_of(tracked(rng, truth, 0.2), "people")).overall
    assert scores["scale"] == pytest.approx(1, abs=0.03)


def test_each_group_is_aligned_alone_and_a_survey_is_not(caplog):
    truth = walks(np.random.default_rng(0))
    first, second = truth[truth.id < 4], truth[truth.id >= 4]
    second = replace(moved(second, 0.9j, 100), group=second.group + 1)
    both = GroundPaths.concatenate([first, second])
    assert evaluate(truth, run_of(both, "points", "people")).overall["mota"] == 1
    assert evaluate(truth, run_of(both, "points", "rig")).overall["recall"] == 3 / 8
    assert evaluate(truth, run_of(moved(truth, 1, 50), "rig")).overall["recall"] == 0
    assert "on one plan" in caplog.text


def test_mirrored_truth_is_named():
    truth = walks(np.random.default_rng(0), side=30)
    with pytest.raises(InputError, match="mirror"):
        evaluate(replace(truth, xy=truth.xy * [1, -1]), run_of(truth, "people"))


def test_the_command_scores_files(mvtrack, tmp_path):
    paths = walks(np.random.default_rng(0))
    (out := tmp_path / "out").mkdir()
    write_ground(out / "ground.csv", moved(paths, 1, 0.3))
    again = read_ground(out / "ground.csv")
    assert again.xy == pytest.approx(paths.xy + np.array([0.3, 0]), abs=1e-3)
    assert (again.label == 1).all()
    rows = [f"{x:.3f};{y:.3f};{k};{f}" for (x, y), k, f in zip(paths.xy, paths.id, paths.frame, strict=True)]
    truth = tmp_path / "survey.csv"
    truth.write_text(
        "\r\n".join(["\ufeffX (m);Y (m);ID;Frame", *rows[::-1], ";;;"]).replace(".", ","), "utf-8"
    )
    scores = json.loads(mvtrack("evaluate", truth, out, "--json").stdout)["overall"]
    assert (scores["mota"], scores["scale"], round(scores["error"], 2)) == (1, None, 0.3)
    assert "-0.9" in mvtrack("evaluate", truth, out, "--within", 0.1).stdout
    assert "nothing to score" in mvtrack("evaluate", truth, out, "--frames", "90:99", status=2).stderr


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("frame,id,x\n1,1,2\n", "columns frame,id,x,y"),
        ("frame,id,lat,lon\n1,1,2,3\n", "columns frame,id,x,y"),
        ("frame,id,x,y\n1,1,2,3\n2,1,2\n", "line 3: y is ''"),
        ("frame,id,x,y\n1,1,2,5,3,5\n", "line 2.*more than 4 columns"),
        ("frame,id,x,y\n\n1.5,1,2,3\n", "line 3: frame 1.5"),
        ("frame,id,x,y\n1,1,nan,3\n", "line 2: x nan"),
    ],
)
def test_bad_positions_are_refused(tmp_path, text, problem):
    (tmp_path / "ground.csv").write_text(text)
    with pytest.raises(InputError, match=problem):
        read_ground(tmp_path / "ground.csv")


def test_only_what_the_zones_keep_is_scored(mvtrack, tmp_path):
    paths = walks(np.random.default_rng(0))
    write_ground(tmp_path / "truth.csv", paths[(paths.xy[:, 0] < 5) & (paths.frame % 5 == 0)])
    write_ground(tmp_path / "ground.csv", paths)
    area = {"type": "Polygon", "coordinates": [[[-9, -9], [5, -9], [5, 30], [-9, 30], [-9, -9]]]}
    (tmp_path / "z.geojson").write_text(json.dumps({"geometry": area, "properties": {"role": "keep"}}))
    command = "evaluate", tmp_path / "truth.csv", tmp_path, "--json"
    assert json.loads(mvtrack(*command).stdout)["overall"]["precision"] < 0.8
    assert json.loads(mvtrack(*command, "--zones", tmp_path / "z.geojson").stdout)["overall"]["mota"] == 1


def test_a_class_of_any_name_reads_back_and_stays_text(tmp_path):
    name = '=fork "lift", red'
    paths = walks(np.random.default_rng(0), 1, 2)
    write_ground(
        tmp_path / "a.csv", replace(paths, label=paths.label * label_of(name)), names_by_label([name])
    )
    assert (read_ground(tmp_path / "a.csv").label == label_of(name)).all()
    assert "\"'=fork" in (tmp_path / "a.csv").read_text()
