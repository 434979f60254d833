import json
import runpy
from dataclasses import replace

import numpy as np
import pytest
from shapely import box

from mvtrack import api
from mvtrack.io.video.view import open_view
from mvtrack.io.zones import to_geojson
from mvtrack.simulate.scene import Cast, Recording, drones, walkers


def run(tracker, views, fps, frames, away=lambda name, frame: False):
    steps = []
    for frame in frames:
        given = {name: own[own.frame == frame] for name, own in views.items() if not away(name, frame)}
        steps.append(tracker.update((frame - 1) / fps, given))
    return [step for step in steps if step] + tracker.finish()


def share_in_both(steps):
    return np.mean([len(target.boxes) == 2 for step in steps for target in step.targets])


def standing(*lefts):
    return np.array([[left, 100, left + 40, 200] for left in lefts])


def test_the_example_links_its_views(example, capsys):
    runpy.run_path(str(example.parent / "live_loop.py"))
    assert "is in drone, phone, pole" in capsys.readouterr().out


@pytest.mark.parametrize("delay, waited", [(0, 0), (0.3, 3)])
def test_each_step_comes_once_after_the_delay(delay, waited):
    tracker = api.LiveTracker(["a"], delay=delay)
    steps = [tracker.update(k / 10, {"a": standing(10 + k)}) for k in range(6)]
    assert steps.count(None) == waited
    found = [(step.frames["a"], *step.targets[0][:3]) for step in steps[waited:] + tracker.finish()]
    assert found == [(k + 1, 1, -1, {"a": (10 + k, 100, 40, 100)}) for k in range(6)]


def test_a_miss_is_filled_within_the_delay():
    tracker = api.LiveTracker(["a"], delay=0.5)
    steps = [tracker.update(k / 10, {"a": standing(10 + k, 300)[k == 4 :]}) for k in range(10)]
    assert steps[-1].targets[0].boxes["a"] == (14, 100, 40, 100)
    assert steps[-1].tracks["a"].score.tolist() == [api.FILLED_SCORE, 1]


def test_who_stays_through_an_outage_keeps_their_id():
    tracker = api.LiveTracker(["a"], background=False)
    for k in range(60):
        step = tracker.update(
            k / 5, {"a": standing(10, 200) if k < 5 else standing(12, 400)} if not 5 <= k < 50 else {}
        )
        assert bool(step.frames) == (not 5 <= k < 50)
    assert {target.id: target.boxes["a"][0] for target in step.targets} == {1: 12, 3: 400}


def test_the_other_view_holds_the_ids_of_one_that_is_away(scene, saved):
    tracker = api.LiveTracker(["view1", "view2"], linking=api.Linking(rig=saved), delay=0.3)
    steps = run(
        tracker, scene.detections(), 10, range(1, 71), lambda name, k: name == "view1" and 20 < k < 50
    )
    before, after = ({t.id for t in steps[k].targets if len(t.boxes) == 2} for k in (18, 55))
    assert steps[30].frames.keys() == {"view2"} and len(before & after) >= 3


def test_the_tracks_find_a_view_that_is_late(tmp_path):
    scene = walkers(
        4, Cast(people=6), Recording(seconds=13, fps=5, delays={"view2": 1.0}), ("fixed", "fixed")
    )
    api.write_rig(tmp_path / "rig.json", scene.rig())
    tracker = api.LiveTracker(["view1", "view2"], linking=api.Linking(rig=tmp_path), background=False)
    steps = run(tracker, scene.detections(), 5, range(1, 60))
    assert steps[-1].frames == {"view1": 59, "view2": pytest.approx(54, abs=1)}
    assert share_in_both(steps[-10:]) > 0.6


def test_frames_are_searched_for_targets(example):
    linking = api.Linking(weights=example.parent.parent / "weights/rendered.safetensors")
    tracker = api.LiveTracker(["pole"], linking=linking)
    images = open_view(example / "pole.mp4", "pole").read([1, 2, 3])
    steps = [tracker.update(frame / 15, {"pole": image}) for frame, image in images]
    tracks = api.Boxes.concatenate([step.tracks["pole"] for step in steps])
    assert api.evaluate(example / "gt/pole.txt", tracks, frames=(1, 3)).overall["idf1"] > 0.85
    with pytest.raises(api.InputError, match="give uint8"):
        tracker.update(1, {"pole": np.zeros((10, 10, 3), np.uint8)})


@pytest.mark.parametrize(
    "seconds, views, message",
    [
        (0, {}, "not later"),
        (np.nan, {}, "not later"),
        (1, {"b": []}, "no view 'b'"),
        (1, {"a": np.zeros((2, 3))}, "4 to 6 columns"),
        (1, {"a": [[0, 0, np.nan, 5]]}, "the boxes of a"),
    ],
)
def test_a_refused_step_does_no_harm(seconds, views, message):
    tracker = api.LiveTracker(["a"])
    tracker.update(0, {"a": standing(10)})
    with pytest.raises(api.InputError, match=message):
        tracker.update(seconds, views)
    assert tracker.update(0.1, {"a": standing(10)}).frames == {"a": 2}


def test_a_view_that_starts_late_keeps_its_camera(scene, saved, caplog, monkeypatch):
    monkeypatch.setattr("mvtrack.live.linking.calibrator.FIRST_CHECK", 1)
    tracker = api.LiveTracker(["view1", "view2"], linking=api.Linking(rig=saved), background=False)
    steps = run(tracker, scene.detections(), 10, range(1, 25), lambda name, k: name == "view2" and k < 15)
    assert share_in_both(steps[-5:]) > 0.6 and not caplog.text


def test_a_camera_that_is_knocked_is_calibrated_again(tmp_path, caplog):
    scene = walkers(2, recording=Recording(seconds=26, fps=4), kinds=("fixed",) * 3)
    api.write_rig(tmp_path / "rig.json", scene.rig())
    views = scene.detections()
    knocked = views["view2"].frame[:, None] > 48
    views["view2"] = replace(views["view2"], xyxy=views["view2"].xyxy + knocked * [70, 25, 70, 25])
    tracker = api.LiveTracker(list(views), linking=api.Linking(rig=tmp_path, fill=False), background=False)
    steps = run(tracker, views, 4, range(1, 105))
    shared = [
        len(target.boxes) > 1 for step in steps[-9:] for target in step.targets if "view2" in target.boxes
    ]
    assert "view2: its camera has moved" in caplog.text and np.mean(shared) > 0.8


def test_jitter_is_smoothed_within_the_delay():
    noise, tracker = np.random.default_rng(0).normal(0, 3, (60, 1, 4)), api.LiveTracker(["a"], delay=0.5)
    steps = [tracker.update(k / 20, {"a": standing(100) + own}) for k, own in enumerate(noise)]
    assert np.std([step.targets[0].boxes["a"][0] for step in steps[30:]]) < 1.5


def test_a_missed_target_is_carried_briefly_while_another_view_has_it(scene, saved):
    tracker, views = api.LiveTracker(["view1", "view2"], linking=api.Linking(rig=saved)), scene.detections()
    views["view2"] = views["view2"][views["view2"].frame <= 20]
    tracks = [step.tracks["view2"] for step in run(tracker, views, 10, range(1, 26))]
    assert len(tracks[20]) >= 3 and tracks[20].inferred.all() and not len(tracks[24])


def test_zones_do_not_move_to_a_ground_that_was_found_anew(tmp_path, caplog):
    (zones := tmp_path / "zones.geojson").write_text(
        json.dumps(to_geojson([api.Zone("all", box(-999, -999, 999, 999))]))
    )
    views = {"view2": drones(0, recording=Recording(seconds=22, fps=3)).detections()["view2"]}
    tracker = api.LiveTracker(
        list(views), linking=api.Linking(size=(640, 360), zones=zones), background=False
    )
    steps = run(tracker, views, 3, range(1, 67), lambda _, k: 27 < k < 37)
    groups = [{target.group for target in step.targets} for step in steps]
    entered = [k for k, step in enumerate(steps) for e in step.events if getattr(e, "left", 0) is None]
    assert 1 in groups[26] and 2 in groups[-1] and "its ground is new" in caplog.text
    assert entered and max(entered) < 37


def test_a_handheld_view_gives_no_positions_while_the_fixed_ones_that_held_it_are_away():
    scene = walkers(930, Cast(people=7), Recording(22, 10, 2), ("fixed", "handheld", "fixed"))
    sizes = {name: camera.size for name, camera in scene.cameras.items()}
    tracker = api.LiveTracker(list(sizes), linking=api.Linking(size=sizes), delay=0, background=False)
    steps = run(tracker, scene.detections(), 10, range(1, 122), lambda name, k: name != "view2" and k > 90)
    placed = [[target.x is not None for target in step.targets] for step in steps]
    assert any(placed[88]) and placed[120] and not any(placed[120])
