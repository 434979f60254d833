import av
import numpy as np
import pytest

from mvtrack.boxes import FILLED_SCORE, RECOVERED_SCORE, Boxes, intersections
from mvtrack.finish.ground_paths import trace_paths
from mvtrack.report.colours import choose_colours, colour_by_number
from mvtrack.report.draw import Trails, draw_boxes
from mvtrack.report.grid import CANVAS, layout
from mvtrack.report.ground_map import GroundMap
from mvtrack.report.ground_picture import GroundPicture
from mvtrack.report.mosaic import timetable, write_mosaic
from mvtrack.report.panels import map_panels
from mvtrack.report.text import Labels
from mvtrack.report.wording import clock
from mvtrack.simulate.scene import Recording, walkers
from mvtrack.tables import Result


def played(views, folder):
    write_mosaic(Result(views, {}, []), folder / "mosaic.mp4")
    with av.open(folder / "mosaic.mp4") as container:
        assert container.streams.video[0].codec.name == "h264"
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode()]


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 7, 12, 32])
def test_views_of_any_shape_keep_it_and_with_the_maps_leave_nothing_black(count):
    sizes = np.random.default_rng(count).integers(90, 4000, (count, 2))
    places = layout(sizes.tolist(), [1.5] * (count % 3))
    corners = np.c_[places[:, :2], places[:, :2] + places[:, 2:]]
    assert (corners >= 0).all()
    assert (corners[:, 2:] <= CANVAS).all()
    assert np.count_nonzero(intersections(corners[:, None], corners)) == len(places)
    assert places[:, 2:].prod(axis=1).sum() == corners[:, 2:].max(axis=0).prod()
    shapes = places[:count, 2:] / sizes
    assert (abs(shapes[:, 0] - shapes[:, 1]) <= (2 / sizes).sum(axis=1)).all()


def test_three_views_and_the_map_fill_the_frame():
    assert layout([(1280, 720)] * 3, [1.0]).tolist() == [[x, y, 960, 540] for y in (0, 540) for x in (0, 960)]


@pytest.mark.parametrize("seed", range(3))
def test_labels_cover_neither_small_targets_nor_each_other(seed):
    corners = np.random.default_rng(seed).uniform(0, [300, 160], (30, 2))
    targets = np.hstack([corners, corners + np.array([8, 18])])
    spots = Labels(colour_by_number).place(range(95, 125), targets, (320, 180))
    assert np.count_nonzero(intersections(spots[:, None], spots)) == 30
    assert intersections(spots[:, None], targets).max() < 0.1 * 8 * 18


def test_neighbours_get_colours_that_differ_whatever_their_numbers(view):
    ids = [1, 17, 33, 49, 65]
    colours = choose_colours([view(boxes=Boxes.of(1, [[k, 0, k + 9, 20] for k in ids], id=ids))])
    chosen = np.array([colours(k) for k in ids])
    assert (np.linalg.norm(chosen[:, None] - chosen, axis=2) + 999 * np.eye(5)).min() > 110


def test_the_map_shows_each_identity_where_it_is_on_the_ground_that_the_cameras_see(view):
    scene = walkers(2, recording=Recording(seconds=1, fps=4, scale=0.4), kinds=("fixed", "drone"))
    rig = scene.rig()
    views = [view(name, boxes, 4, 4, size=rig.cameras[name].size) for name, boxes in scene.truth().items()]
    result, colours = Result(views, {}, [], {}, rig, trace_paths(views, rig)), choose_colours(views)
    [ground] = GroundMap.of_all(result)
    [image] = map_panels(result, ground, np.array([0.5]), (800, 800), colours, {})
    now = result.ground[result.ground.frame == 3]
    x, y = ground.widened(1).to_pixels(now.xy, 800).round().astype(int).T
    assert list(map(tuple, image[y, x].tolist())) == [colours(k) for k in now.id]

    for seen in views:  # a red mark at (1, 2) in a frame is at (1, 2) on the map
        frame = np.zeros((*seen.size[::-1], 3), np.uint8)
        u, v = rig.cameras[seen.name].project(np.array([1.0, 2, 0]), 3)[0].astype(int)
        frame[v - 1 : v + 2, u - 1 : u + 2, 0] = 255
        picture = GroundPicture(ground, 300)
        picture.add(seen, 3, frame)
        mark = np.argwhere(picture.finish()[..., 0] > 100).mean(axis=0)[::-1]
        assert ground.to_metres(mark + 0.5, 300) == pytest.approx([1, 2], abs=0.2)


def test_frames_are_paired_by_time(view):
    fast, late = view(frames=6, fps=10), view(frames=3, fps=5, start=0.42, first=11)
    _, frames = timetable([fast, late], 0.1)
    assert frames[0].tolist() == [1, 2, 3, 4, 5, 6, 0, 0, 0, 0]
    assert frames[1].tolist() == [0, 0, 0, 0, 11, 11, 12, 12, 13, 13]


def test_time_in_which_no_view_records_is_left_out(view):
    times, _ = timetable([view(frames=2), view(frames=2, start=86_400)], 0.1)
    assert times == pytest.approx([0, 0.1, 86_400, 86_400.1])


def test_the_video_shows_one_moment_in_all_views(view, tmp_path):
    greys = [np.full((180, 320, 3), 40 * (frame + 1), np.uint8) for frame in range(5)]
    views = [view("a", frames=5, images=greys), view("b", frames=3, start=0.2, images=greys[2:])]
    shown = np.array([image[200, [480, 1440], 0] for image in played(views, tmp_path)])
    assert shown == pytest.approx(np.array([[40, 0], [80, 0], [120, 120], [160, 160], [200, 200]]), abs=4)


def test_an_identity_has_one_colour_in_views_of_odd_sizes_without_videos(view, tmp_path):
    sizes = [(333, 187), (101, 239)]
    views = [
        view("é \udcff", Boxes.of(1, np.tile(size, 2) * [0.3, 0.3, 0.7, 0.7], id=7), frames=1, size=size)
        for size in sizes
    ]
    [image] = played(views, tmp_path)
    for left, top, width, height in layout(sizes):
        tile = image[top : top + height, left : left + width]
        assert (np.abs(tile - colour_by_number(7)).max(2) < 40).sum() > 100


@pytest.mark.parametrize(("score", "drawn"), [(0.9, 1), (FILLED_SCORE, 0.6), (RECOVERED_SCORE, 0.6)])
def test_filled_and_recovered_boxes_are_dashed(score, drawn):
    image = np.zeros((100, 100, 3), np.uint8)
    draw_boxes(
        image, Boxes.of(1, [20, 40, 180, 180], id=1, score=score), (200, 200), Labels(colour_by_number)
    )
    assert image[90, 10:90].any(1).mean() == pytest.approx(drawn, abs=0.05)


def test_a_parked_car_leaves_no_trail_under_a_moving_camera():
    trails = Trails(seconds=2)
    for frame in range(40):
        trails.move(np.array([[1.0, 0, 3], [0, 1, 0]]))
        trails.add(frame / 8, np.array([1]), np.array([[3.0 * frame, 5]]))
    assert trails.point.tolist() == [[117, 5]] * 16


def test_the_clock_carries():
    assert [clock(s) for s in (7.54, 59.96, 3723)] == ["0:07.5", "1:00.0", "1:02:03.0"]
