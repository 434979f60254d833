"""The video of a result: all views side by side, paired by time."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from mvtrack.io.names import MOSAIC
from mvtrack.io.output.reading import add_files, read_result
from mvtrack.progress import Progress, silent
from mvtrack.report.draw import BLACK, WHITE, Trails, draw_boxes, draw_label
from mvtrack.report.encode import write_video
from mvtrack.report.style import clock, interval
from mvtrack.tables import Observation, Result

CANVAS = (1920, 1080)  # pixels, at most
MIN_HEIGHT = 540  # pixels to which small views are enlarged if they fit, so that labels do not hide them
MAX_FPS = 60
BLANK = 36  # the grey of a view without pixels
NOT_RECORDING = 0  # in place of a frame's number


def render_output(out: Path | str, progress: Progress = silent) -> Path:
    """Adds the video to the output folder of a finished run, and returns its path."""
    folder = Path(out)
    # Read while the folder is held, so that another run cannot replace the tracks meanwhile.
    add_files(folder, {MOSAIC: lambda path: write_mosaic(read_result(folder), path, progress)})
    return folder / MOSAIC


def write_mosaic(result: Result, path: Path, progress: Progress = silent) -> None:
    """Writes H.264 at the rate of the fastest view, for as long as any view was recording."""
    views = result.views
    step = max(min(map(interval, views)), 1 / MAX_FPS)
    times, frames = timetable(views, step)
    places = layout([view.size for view in views])
    width, height = (places[:, :2] + places[:, 2:]).max(0).tolist()

    def mosaics() -> Iterator[np.ndarray]:
        streams = [tiles(*each) for each in zip(views, frames, places[:, 2:].tolist(), strict=True)]
        for done, (time, *images) in enumerate(zip(times - times[0], *streams, strict=True), 1):
            canvas = np.zeros((height + height % 2, width + width % 2, 3), np.uint8)
            for (left, top, wide, high), image in zip(places, images, strict=True):
                canvas[top : top + high, left : left + wide] = image
            draw_label(canvas, clock(time), width, 0, WHITE, BLACK)
            yield canvas
            progress("rendering", done, len(times))

    write_video(path, mosaics(), max(1 / step, 1))


def timetable(views: Sequence[Observation], step: float) -> tuple[np.ndarray, list[np.ndarray]]:
    """The times of the video's frames, and for each view the frame to show at each."""
    origin = min(views, key=interval).times[0]
    ticks = []
    for view in views:
        margin = max(interval(view), step) / 2
        first, last = np.ceil((view.times[[0, -1]] + [-margin, margin] - origin) / step - 1e-6)
        ticks.append(np.arange(first, last))
    every = np.unique(np.concatenate(ticks))
    times = origin + every * step
    return times, [
        np.where(np.isin(every, own), view.frame_at(times + 1e-6), NOT_RECORDING)
        for view, own in zip(views, ticks, strict=True)
    ]


def layout(sizes: Sequence[tuple[int, int]]) -> np.ndarray:
    """Each view's left, top, width and height, in centred rows of one height."""
    aspects = np.array([width / height for width, height in sizes])
    tallest = max(MIN_HEIGHT, *(height for _, height in sizes))

    def arranged(columns: int) -> tuple[float, np.ndarray]:
        rows = np.split(aspects, range(columns, len(aspects), columns))
        widest = max(map(sum, rows))
        height = max(int(min(tallest, CANVAS[0] / widest, CANVAS[1] / len(rows))), 1)
        places = []
        for index, row in enumerate(rows):
            edges = ((widest - row.sum()) / 2 + np.r_[0, row.cumsum()]) * height
            places += [
                (left, index * height, max(wide, 1), height)
                for left, wide in zip(edges, row * height, strict=False)
            ]
        filled = aspects.sum() / widest / len(rows)
        return height * filled, np.array(places).round(6).astype(int)

    return max(map(arranged, range(len(sizes), 0, -1)), key=lambda option: option[0])[1]


def tiles(view: Observation, frames: np.ndarray, size: Sequence[int]) -> Iterator[np.ndarray]:
    """The view's picture for each of `frames`, which never go back. Only one frame is held at a time."""
    width, height = size
    wanted = np.unique(frames[frames != NOT_RECORDING]).tolist()
    decoded = view.source.read(wanted, (width, height)) if view.source else None
    trails = Trails(view)
    for frame, repeats in groupby(frames.tolist()):
        if frame == NOT_RECORDING:
            image, caption = np.zeros((height, width, 3), np.uint8), "not recording"
        else:
            image = next(decoded)[1].copy() if decoded else np.full((height, width, 3), BLANK, np.uint8)
            caption = f"frame {frame}"
            trails.advance(frame)
            trails.draw(image)
            draw_boxes(image, view.boxes[view.boxes.rows(frame)], view.size)
        image[:, [0, -1]] = image[[0, -1]] = 0  # a dark edge parts the view from the next
        draw_label(image, f"{view.name}   {caption}", 0, height - 1, WHITE, BLACK)
        yield from (image for _ in repeats)
