from dataclasses import replace

import av
import numpy as np
import pytest

from mvtrack.boxes import FILLED_SCORE, RECOVERED_SCORE, Boxes, intersections
from mvtrack.report.draw import Trails, draw_boxes
from mvtrack.report.style import clock, colour
from mvtrack.report.video import CANVAS, layout, timetable, write_mosaic
from mvtrack.tables import Result


def played(views, folder):
    write_mosaic(Result(views, {}, []), folder / "mosaic.mp4")
    with av.open(folder / "mosaic.mp4") as container:
        assert container.streams.video[0].codec.name == "h264"
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode()]


@pytest.mark.parametrize("count", range(1, 33))
def test_views_of_any_shape_keep_it_and_do_not_overlap(count):
    sizes = np.random.default_rng(count).integers(90, 4000, (count, 2))
    places = layout(sizes.tolist())
    corners = np.c_[places[:, :2], places[:, :2] + places[:, 2:]]
    assert (corners >= 0).all()
    assert (corners[:, 2:] <= CANVAS).all()
    assert np.count_nonzero(intersections(corners[:, None], corners)) == count
    assert places[:, 2] == pytest.approx(places[:, 3] * sizes[:, 0] / sizes[:, 1], abs=1)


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
        assert (np.abs(tile - colour(7)).max(2) < 40).sum() > 100


@pytest.mark.parametrize(("score", "drawn"), [(0.9, 1), (FILLED_SCORE, 0.6), (RECOVERED_SCORE, 0.6)])
def test_filled_and_recovered_boxes_are_dashed(score, drawn):
    image = np.zeros((100, 100, 3), np.uint8)
    draw_boxes(image, Boxes.of(1, [20, 40, 180, 180], id=1, score=score), (200, 200))
    assert image[90, 10:90].any(1).mean() == pytest.approx(drawn, abs=0.05)


def test_a_parked_car_leaves_no_trail_under_a_moving_camera(view):
    frames = np.arange(1, 41)
    boxes = Boxes.of(frames, np.array([0, 0, 20, 20]) + frames[:, None] * [3, 0, 3, 0], id=1)
    pan = np.tile([[1.0, 0, 3], [0, 1, 0]], (40, 1, 1))
    lengths = []
    for camera in (None, pan):
        trails = Trails(replace(view(boxes=boxes, frames=40), camera=camera))
        for frame in frames[::2]:
            trails.advance(frame)
        lengths.append(np.ptp(trails.point[:, 0]))
    assert lengths == pytest.approx([57, 0], abs=3)


def test_the_clock_carries():
    assert [clock(s) for s in (7.54, 59.96, 3723)] == ["0:07.5", "1:00.0", "1:02:03.0"]
