import csv
import json

import numpy as np
import pytest

from mvtrack.boxes import Boxes, iou
from mvtrack.io.mot.files import read_folder
from mvtrack.simulate.damage import damage_view
from mvtrack.simulate.dropout import simulate_dropout
from mvtrack.simulate.scene import Recording, drones
from mvtrack.simulate.settings import Damage

FRAME, WHO = np.repeat(np.arange(1, 601), 10), np.tile(np.arange(10), 600)
ROW = Boxes.of(FRAME, WHO[:, None] * [100, 0, 100, 0] + [100, 50, 140, 140], WHO)


def damaged(boxes=ROW, dark=True, **options):
    return damage_view(boxes, ROW, 10, dark, Damage(**options), np.random.default_rng(0))


def present(boxes):
    """(frames, targets): which of ROW's boxes are left."""
    table = np.zeros((600, 10), bool)
    table[boxes.frame - 1, (boxes.xyxy[:, 0] // 100 - 1).astype(int)] = True
    return table


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dropout")
    drones(0, recording=Recording(seconds=1, fps=10, scale=0.5)).save(folder)
    return folder


@pytest.mark.parametrize("mode", ["random", "burst", "view"])
def test_each_mode_drops_its_share_and_higher_rates_drop_more_of_the_same(mode):
    view = damaged(mode=mode)
    tables = [present(view.at(rate)) for rate in (0, 0.2, 0.4, 1)]
    assert [table.mean() for table in tables] == pytest.approx([1, 0.8, 0.6, 0], abs=0.05)
    assert tables[0].all() and not (tables[2] & ~tables[1]).any()


def test_neither_ids_nor_row_order_tell_the_targets():
    boxes = damaged().at(0)
    assert set(boxes.id) == {-1} and np.mean(boxes.xyxy[:, 0] == ROW.xyxy[:, 0]) < 0.15


@pytest.mark.parametrize("boxes", [ROW, ROW.with_ids(-1)], ids=["tracks", "detections"])
def test_a_burst_hides_one_target_for_its_length(boxes):
    table = present(damaged(boxes, mode="burst", burst=2).at(0.3))
    changes = [np.flatnonzero(np.diff(column)) for column in table.T]
    assert all(len(frames) and not (np.diff(frames) % 20).any() for frames in changes)
    assert table.any(axis=1).all()


@pytest.mark.parametrize("mode", ["random", "burst", "view"])
def test_the_order_of_rows_does_not_change_the_damage(mode):
    shuffled = ROW[np.lexsort((np.random.default_rng(1).random(len(ROW)), ROW.frame))]
    first, second = (damaged(boxes, mode=mode, jitter=0.1, false_boxes=0.2) for boxes in (ROW, shuffled))
    assert np.array_equal(first.at(0.3).to_mot(), second.at(0.3).to_mot())


@pytest.mark.parametrize("mode", ["random", "view"])
def test_the_order_of_views_does_not_change_the_damage(mode, tmp_path):
    views = {"cam2": ROW[:200], "cam10": ROW[100:300]}
    for out, names in {"forth": list(views), "back": list(views)[::-1]}.items():
        simulate_dropout(
            {name: views[name] for name in names}, None, tmp_path / out, Damage((0.5,), mode), []
        )
    forth, back = (read_folder(tmp_path / out / "rate-0.5") for out in ("forth", "back"))
    assert len(forth["cam10"]) < 150
    assert all(np.array_equal(forth[name].xyxy, back[name].xyxy) for name in views)


def test_one_view_goes_dark_once():
    table = present(damaged(mode="view").at(0.25))
    dark = np.flatnonzero(~table.all(axis=1))
    assert not table[dark].any() and len(dark) == np.ptp(dark) + 1 == 150
    assert present(damaged(mode="view", dark=False).at(1)).all()


def test_false_boxes_and_jitter():
    boxes = damaged(false_boxes=0.5).at(0)
    assert len(boxes) == 9000 and np.isclose(iou(boxes.xyxy[:, None], ROW.xyxy[:10]), 1).sum() == 6000
    heights = np.diff(damaged(jitter=0.05).at(0).xyxy[:, 1::2])
    assert heights.std() == pytest.approx(np.sqrt(2) * 0.05 * 90, rel=0.05)


def test_the_table_is_what_associate_and_evaluate_give_for_the_written_boxes(mvtrack, scene, tmp_path):
    out, gt = tmp_path / "out", scene / "gt"
    run = mvtrack("simulate-dropout", gt, "--gt", gt, "-o", out, "--rates", "0,0.4,1", "--fps", 10, "--json")
    rows = json.loads(run.stdout)["rows"]
    assert [row["rate"] for row in rows] == [0, 0.4, 1] and (rows[2]["cvidf1"], rows[2]["mdma"]) == (0, 0.5)
    mvtrack("associate", out / "rate-0.4", "--fps", 10, "-o", tmp_path / "linked")
    scores = json.loads(mvtrack("evaluate", gt, tmp_path / "linked", "--json").stdout)["overall"]
    assert rows[1]["cvidf1"] > 0.1 and rows[1]["cvidf1"] == pytest.approx(scores["cvidf1"], abs=0.01)
    with (out / "dropout.csv").open() as file:
        assert [float(row["cvidf1"]) for row in csv.DictReader(file)] == [row["cvidf1"] for row in rows]
    assert (out / "dropout.png").read_bytes().startswith(b"\x89PNG")
    refusal = mvtrack("simulate-dropout", gt, "--write-only", "-o", tmp_path / "linked", status=2)
    assert "holds tracks" in refusal.stderr


def test_written_boxes_follow_the_seed_and_replace_earlier_ones(mvtrack, scene, tmp_path):
    def write(seed, rates, boxes=scene / "gt", status=0):
        options = ["--write-only", "--seed", seed, "--rates", rates, "-o", tmp_path]
        mvtrack("simulate-dropout", boxes, *options, status=status)
        return (tmp_path / "rate-0.2" / "view1.txt").read_text()

    assert write(1, "0.2") == write(1, "0.1,0.2") != write(2, "0.2")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rate-0.2", "run.json"]
    assert set(read_folder(tmp_path / "rate-0.2")["view2"].id) == {-1}
    assert write(2, "0.2") == write(3, "0.5", tmp_path / "rate-0.2", status=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--gt"),
        (["--rates", "0,20"], "from 0 to 1"),
        (["--rates", "10%"], "write fractions"),
        (["--rates", "nan"], "from 0 to 1"),
        (["--mode", "dark"], "random, burst, view"),
        (["--associator", "magic"], "no backend"),
        (["--write-only", "--dark-view", "c"], "no view 'c'"),
        (["--write-only", "--mode", "burst"], "need --gt"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(mvtrack, scene, tmp_path, options, message):
    run = mvtrack("simulate-dropout", scene / "det", "-o", tmp_path / "out", *options, status=2)
    assert message in run.stderr and not (tmp_path / "out").exists()


def test_switches_count_on_truth_that_labels_every_third_frame():
    boxes = ROW[ROW.frame <= 60]
    truth = boxes.with_ids(np.where(boxes.frame > 30, 9 - boxes.id, boxes.id))[boxes.frame % 3 == 0]
    [row] = simulate_dropout({"a": boxes}, {"a": truth}, damage=Damage((0,)))
    assert row["cvma"] == pytest.approx(1 - 10 / len(truth))
