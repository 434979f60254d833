"""The pictures of the video: one for each view, and a bird's-eye one for each group of views."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import cv2
import numpy as np

from mvtrack.report.blur import Hidden, read_frames
from mvtrack.report.colours import Colours
from mvtrack.report.draw import SHIFT, Trails, draw_boxes, draw_zone, fixed_point
from mvtrack.report.ground_map import CAMERA_ICON, GroundMap, outline_view, show_zones
from mvtrack.report.ground_picture import GroundPicture, choose_frames
from mvtrack.report.text import BLACK, WHITE, Labels, draw_text
from mvtrack.tables import Observation, Result
from mvtrack.zones.events import Counts
from mvtrack.zones.shapes import Zone, anchors

NOT_RECORDING = 0  # in place of a frame's number
BLANK = 36  # the grey of a view without pixels
VIEW_TRAIL, MAP_TRAIL = 2.0, 4.0  # seconds
DOT = 5  # pixels of radius
FAINT = (170, 170, 170)


class Captions:
    """Each zone's name, with its count so far."""

    def __init__(self, counts: Counts) -> None:
        times: dict[str, list[float]] = {zone.name: [] for zone in counts.zones}
        for visit in counts.visits:
            times[visit.zone].append(visit.entered)
        for crossing in counts.crossings:
            times[crossing.zone].append(crossing.seconds)
        self.times = {name: np.array(own) for name, own in times.items()}

    def __call__(self, zone: Zone, now: float) -> str:
        return "" if zone.role else f"{zone.name}: {self.times[zone.name].searchsorted(now, 'right')}"


def view_panels(
    result: Result,
    view: Observation,
    frames: np.ndarray,
    size: tuple[int, int],
    colours: Colours,
    hidden: Hidden | None,
) -> Iterator[np.ndarray]:
    """The view's picture for each of `frames`, which never go back. Only one frame is held at a time."""
    decoded = read_frames(view, hidden, map(int, np.unique(frames[frames != NOT_RECORDING])), size)
    trails, labels, captions = Trails(VIEW_TRAIL), Labels(colours), Captions(result.counts)
    scale, shown, camera = np.divide(size, view.size), view.first, result.rig.cameras.get(view.name)
    zones = [(zone, [line * scale for line in lines]) for zone, lines in show_zones(result, view)]
    for frame, repeats in groupby(map(int, frames)):
        if frame == NOT_RECORDING:
            image, caption = np.zeros((*size[::-1], 3), np.uint8), "not recording"
        else:
            image = next(decoded)[1] if view.source else np.full((*size[::-1], 3), BLANK, np.uint8)
            boxes, now = view.boxes[view.boxes.rows(frame)], view.times[frame - view.first]
            if view.camera_motion is not None:
                for motion in view.camera_motion[shown + 1 - view.first : frame + 1 - view.first]:
                    trails.move(motion)
            elif (
                camera and camera.moves
            ):  # a run that was read back has the poses, but not the pixels' motion
                places = np.insert(camera.to_ground(trails.point, shown), 2, 0, axis=1)
                trails.point = camera.project(places, frame)[0]
            caption, shown = f"frame {frame}", frame
            for zone, outlines in zones:
                draw_zone(image, zone, outlines, captions(zone, now))
            trails.add(now, boxes.id, anchors(boxes))
            trails.draw(image, colours, scale)
            draw_boxes(image, boxes, view.size, labels)
        draw_text(image, f"{view.name}   {caption}", 0, size[1])
        yield from (image for _ in repeats)


def map_panels(
    result: Result,
    ground: GroundMap,
    times: np.ndarray,
    size: tuple[int, int],
    colours: Colours,
    hidden: Mapping[str, Hidden],
) -> Iterator[np.ndarray]:
    """The map at each of `times`."""
    ground, width = ground.widened(size[0] / size[1]), size[0]
    views = [view for view in result.views if view.name in ground.cameras]
    base, paths = _map_base(ground, views, width, hidden), ground.paths
    trails, labels, captions = Trails(MAP_TRAIL), Labels(colours), Captions(result.counts)
    zones = [(zone, [ground.to_pixels(line, width) for line in zone.outlines]) for zone in ground.zones]
    step = result.views[0].interval
    for now in times:
        row = paths.seconds.searchsorted(now + step / 2 + 1e-6) - 1
        image, current = base.copy(), row >= 0 and now - paths.seconds[row] < 1.5 * step
        present = paths[paths.frame.searchsorted(paths.frame[row]) if current else row + 1 : row + 1]
        for view in views:
            if ground.cameras[view.name].moves and view.times[0] - step <= now <= view.times[-1] + step:
                _draw_camera(image, ground, view.name, int(view.frame_at(np.array(now))))
        for zone, outlines in zones:
            draw_zone(image, zone, outlines, captions(zone, now))
        points = ground.to_pixels(present.xy, width)
        trails.add(now, present.id, points)
        trails.draw(image, colours)
        within = ((points >= 0) & (points < size)).all(axis=1)
        ids, points = present.id[within].tolist(), points[within]
        for identity, point in zip(ids, fixed_point(points).tolist(), strict=True):
            cv2.circle(image, point, (DOT + 1) << SHIFT, BLACK, cv2.FILLED, cv2.LINE_AA, SHIFT)
            cv2.circle(image, point, DOT << SHIFT, colours(identity), cv2.FILLED, cv2.LINE_AA, SHIFT)
        labels.draw(image, ids, np.hstack([points - DOT - 1, points + DOT + 1]))
        yield image


def _map_base(
    ground: GroundMap, views: Sequence[Observation], width: int, hidden: Mapping[str, Hidden]
) -> np.ndarray:
    """All that does not change: the ground, its scale and the fixed cameras."""
    picture = GroundPicture(ground, width)
    for view in views:
        frames = choose_frames(view, ground.cameras[view.name])
        for frame, image in read_frames(view, hidden.get(view.name), frames):
            picture.add(view, frame, image)
    image = picture.finish()
    height, length = len(image), round(ground.grid * width / ground.sides[0])
    bar = np.array([[0, -5], [0, 0], [length, 0], [length, -5]]) + np.array(
        [width - length - 14, height - 12]
    )
    cv2.polylines(image, [bar.astype(np.int32)], False, WHITE, 1)
    draw_text(image, f"{ground.grid:g} m", width - length - 6, height - 34)
    for name, camera in ground.cameras.items():
        if not camera.moves:
            _draw_camera(image, ground, name)
    return image


def _draw_camera(image: np.ndarray, ground: GroundMap, name: str, frame: int | None = None) -> None:
    camera, width = ground.cameras[name], image.shape[1]
    if camera.moves:
        outline = fixed_point(ground.to_pixels(outline_view(camera, frame), width))
        cv2.polylines(image, [outline], True, FAINT, 1, cv2.LINE_AA, SHIFT)
    place, (x, y) = ground.place(camera, frame)
    point = ground.to_pixels(place, width)
    cv2.fillPoly(image, [fixed_point(point + CAMERA_ICON @ [[x, -y], [y, x]])], WHITE, cv2.LINE_AA, SHIFT)
    below = point[1] < len(image) - 34 and (y > 0 or point[1] < 34)
    draw_text(image, name, point[0] - 16, point[1] + (14 if below else -32))
