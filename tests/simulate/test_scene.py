from dataclasses import replace

import numpy as np
import pytest

from mvtrack.boxes import NO_ID, centres, iou, sizes
from mvtrack.classes import PERSON
from mvtrack.io.datasets.layouts import find_scenes
from mvtrack.io.mot.files import read_folder
from mvtrack.io.rig import read_rig
from mvtrack.io.video.view import open_view
from mvtrack.simulate.scene import CASES, Cast, Recording, drones, plaza, walkers
from mvtrack.simulate.scene.recorders import aimed
from mvtrack.simulate.scene.routes import STEP
from mvtrack.simulate.scene.sight import sightings

BRIEF = Recording(seconds=1, fps=5)


def only(scene, rows):
    """The scene with just these targets."""
    targets = scene.targets
    columns = {name: getattr(targets, name)[rows] for name in ("label", "size", "hull", "colours")}
    return replace(scene, targets=replace(targets, path=targets.path[:, rows], **columns))


def test_a_seed_settles_the_scene():
    first, again, other = (plaza(seed, recording=BRIEF) for seed in (1, 1, 2))
    assert np.array_equal(first.image("drone", 3), again.image("drone", 3))
    assert np.array_equal(first.detections()["pole"].xyxy, again.detections()["pole"].xyxy)
    assert not np.array_equal(first.targets.path, other.targets.path)


def test_a_camera_looking_straight_down_is_a_scale_drawing():
    camera = aimed(np.random.default_rng(0), "fixed", (200, 100), np.pi, distance=0, height=10, width=20)
    pixels, depth = camera.project(np.zeros(1), np.array([[[0, 0, 0], [2, 0, 0], [0, 3, 0], [2, 0, 5]]]))
    assert pixels[0] == pytest.approx(np.array([[100, 50], [100, 30], [70, 50], [100, 10]]))
    assert depth[0] == pytest.approx([10, 10, 10, 5])


@pytest.mark.parametrize(("preset", "distortion"), [(plaza, 0), (plaza, 0.3), (drones, 0)])
def test_true_boxes_fit_the_pixels(preset, distortion):
    scene = preset(3, recording=replace(BRIEF, distortion=distortion))
    empty, fits = only(scene, []), []
    for view, boxes in scene.sightings.items():
        background = empty.image(view, 4).astype(int)
        shown = boxes[(boxes.frame == 4) & (boxes.score == 1)]
        for identity, box in list(zip(shown.id, shown.xyxy, strict=True))[-3:]:
            changed = np.abs(only(scene, [identity - 1]).image(view, 4) - background).max(2) > 12
            rows, columns = np.nonzero(changed)
            fits.append(iou(box, np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])))
    assert len(fits) >= 6
    assert min(fits) > 0.45  # a person's box holds the whole stride, also when the legs are together
    assert np.mean(fits) > 0.78


@pytest.mark.parametrize(("height", "visible"), [(1.5, 0), (40, 1)])
def test_a_person_behind_a_truck_is_hidden_from_the_ground_and_not_from_the_air(height, visible):
    targets = plaza(1, Cast(people=1, parked=1), BRIEF).targets
    path = np.broadcast_to([[0, 0, 0], [3, 0, np.pi / 2]], targets.path.shape)
    targets = replace(targets, path=path, size=np.array([targets.size[0], [5, 2, 2.2]]))
    camera = aimed(np.random.default_rng(0), "fixed", (640, 360), 0, distance=15, height=height, width=30)
    assert sightings(camera, targets, np.zeros(1)).score.tolist() == [visible, 1]


@pytest.mark.parametrize("seed", range(3))
def test_people_walk_at_walking_speed_and_one_leaves_every_view_and_returns(seed):
    scene = walkers(seed, recording=Recording(seconds=40, fps=5))
    speed = np.linalg.norm(np.diff(scene.targets.path[..., :2], axis=0), axis=2) / STEP
    assert 0.9 < np.median(speed) <= speed.max() < 1.7
    assert (speed < 0.1).any()
    frames = np.unique(np.concatenate([boxes.frame[boxes.id == 1] for boxes in scene.truth().values()]))
    assert np.diff(frames).max() > scene.fps


def test_look_alikes_share_their_colours():
    targets = plaza(1, Cast(people=8, looks=0.5), BRIEF).targets
    assert np.unique(targets.colours, axis=0, return_counts=True)[1].tolist() == [2, 2, 2, 2]


def test_a_late_view_shows_the_same_scene_later():
    prompt = plaza(4, recording=Recording(seconds=3, fps=5))
    late = plaza(4, recording=Recording(seconds=3, fps=5, delays={"pole": 1.0}))
    assert np.array_equal(late.image("pole", 1), prompt.image("pole", 6))
    a, b = late.truth()["pole"], prompt.truth()["pole"]
    assert a.xyxy[a.rows(1, 10)] == pytest.approx(b.xyxy[b.rows(6, 15)])


def test_detections_miss_the_hidden_and_add_weak_false_boxes():
    scene = plaza(5)
    seen, found = scene.sightings["phone"], scene.detections(miss=0.1, false=1, jitter=0)["phone"]
    same = (iou(seen.xyxy[:, None], found.xyxy) > 0.999) & (seen.frame[:, None] == found.frame)
    assert same.any(1)[seen.score > 0.6].mean() == pytest.approx(0.9, abs=0.04)
    assert not same.any(1)[seen.score < 0.15].any()
    false = ~same.any(0)
    assert false.sum() == pytest.approx(scene.frames, rel=0.25)
    assert found.score[false].mean() < 0.5 < found.score[~false].mean()
    assert (found.id == NO_ID).all()


def test_a_saved_scene_reads_back(tmp_path):
    scene = plaza(6, recording=replace(BRIEF, scale=0.5))
    [saved] = find_scenes(scene.save(tmp_path))
    for view, read in saved.truth().items():
        truth = read[np.lexsort((read.id, read.frame))]
        assert truth.xyxy == pytest.approx(scene.sightings[view].xyxy, abs=0.02)
        assert truth.score == pytest.approx(scene.sightings[view].score, abs=0.01)
        assert PERSON in truth.label
        [(_, last)] = open_view(saved.views[view], view).read([scene.frames])
        assert np.abs(last - scene.image(view, scene.frames).astype(int)).mean() < 6
    assert list(saved.truth()) == list(read_folder(tmp_path / "det")) == ["drone", "phone", "pole"]
    assert list(read_rig(tmp_path).cameras) == list(saved.views)
    points = np.loadtxt(tmp_path / "points" / "pole.csv", delimiter=",", skiprows=1)
    assert points == pytest.approx(scene.points("pole"), abs=0.01)


@pytest.mark.parametrize("distortion", [0, 0.3])
def test_the_rig_the_points_and_the_ground_paths_agree_with_the_boxes(distortion):
    scene = plaza(7, recording=replace(BRIEF, distortion=distortion, delays={"phone": 0.4}))
    paths = scene.ground_paths()
    assert paths.views.sum() == sum(map(len, scene.truth().values()))
    for view, camera in scene.rig().cameras.items():
        points = scene.points(view)
        assert len(points) >= 4
        assert camera.project(np.c_[points[:, 2:], np.zeros(len(points))], 1)[0] == pytest.approx(
            points[:, :2], abs=0.2
        )
        seen = scene.sightings[view]
        seen = seen[(seen.score == 1) & (seen.label == PERSON)]
        step = seen.frame + 2 * (view == "phone")
        rows = ((paths.frame == step[:, None]) & (paths.id == seen.id[:, None])).argmax(1)
        waist = camera.project(np.c_[paths.xy[rows], np.full(len(rows), 0.85)], seen.frame)[0]
        assert (np.abs(waist - centres(seen.xyxy)) < 0.15 * sizes(seen.xyxy)).all()
    assert 1 <= np.median(paths.speed[paths.label == PERSON]) <= 1.6


def shared(scene, first="a", second="b"):
    """The share of the first view's true boxes whose target the second shows in the same frame."""
    a, b = (1000 * scene.truth()[view].frame + scene.truth()[view].id for view in (first, second))
    return np.isin(a, b).mean()


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("other-day", 0, 0),
        ("queue", 0.4, 0.7),
        ("car-park", 0.45, 0.7),
        ("two-way", 0.15, 0.27),
        ("crossing", 0.02, 0.12),
        ("children", 0.9, 1),
    ],
)
def test_the_views_of_a_case_share_what_its_kind_shares(name, least, most):
    scene = CASES[name](2)
    assert least <= shared(scene) <= most
    truth, found = scene.truth()["b"], scene.detections()["b"]
    assert len(found) / len(truth) == pytest.approx(0.95, abs=0.02)
    assert (found.label == -1).all()


def test_in_a_corridor_only_neighbours_overlap():
    scene = CASES["corridor"](1, seconds=30, cameras=4)
    assert 0.2 < shared(scene, "cam2", "cam3") < 0.4
    assert shared(scene, "cam2", "cam4") == 0


def test_a_recorder_that_loses_seconds_runs_ahead_afterwards():
    scene = CASES["lost-seconds"](1, seconds=10).resize(0.1)
    ahead = np.rint((scene.times("b") - scene.times("a")) * scene.fps).astype(int)
    assert ahead[0] == 0
    assert 30 <= ahead[-1] <= 60
    whole = replace(scene, cameras={"b": replace(scene.cameras["b"], lost=(0, 0))})
    assert np.array_equal(scene.image("b", 140), whole.image("b", 140 + ahead[-1]))
