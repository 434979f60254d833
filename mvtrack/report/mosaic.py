"""The video of a result: all views side by side, paired by time, and the map."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from mvtrack.progress import Progress, silent
from mvtrack.report.blur import choose_hidden
from mvtrack.report.colours import choose_colours
from mvtrack.report.encode import write_video
from mvtrack.report.grid import layout
from mvtrack.report.ground_map import GroundMap
from mvtrack.report.panels import NOT_RECORDING, map_panels, view_panels
from mvtrack.report.text import draw_text
from mvtrack.report.wording import clock
from mvtrack.tables import Observation, Result, release_tables

MAX_FPS = 60
RELEASE = 1000  # frames, after which the rows that they have read leave the memory
MAX_MAPS = 4  # those of the groups with the most views


def write_mosaic(result: Result, path: Path, progress: Progress = silent, blur: bool = False) -> None:
    """Writes H.264 at the rate of the fastest view, for as long as any view was recording."""
    views, hidden = result.views, choose_hidden(result) if blur else {}
    step = max(min(view.interval for view in views), 1 / MAX_FPS)
    times, frames = timetable(views, step)
    maps = sorted(GroundMap.of_all(result), key=lambda ground: -len(ground.cameras))[:MAX_MAPS]
    places = layout([view.size for view in views], [ground.aspect for ground in maps])
    width, height = (places[:, :2] + places[:, 2:]).max(0).tolist()
    sizes, colours = [(wide, high) for wide, high in places[:, 2:].tolist()], choose_colours(views)
    panels = [
        view_panels(result, view, own, size, colours, hidden.get(view.name))
        for view, own, size in zip(views, frames, sizes, strict=False)
    ]
    for ground, size in zip(maps, sizes[len(views) :], strict=True):
        panels.append(map_panels(result, ground, times, size, colours, hidden))

    def mosaics() -> Iterator[np.ndarray]:
        canvas, coming = np.zeros((height, width, 3), np.uint8), pool.map(next, panels)
        for done, time in enumerate(times, 1):
            images = list(coming)
            if done < len(times):
                coming = pool.map(next, panels)
            for (left, top, wide, high), image in zip(places.tolist(), images, strict=True):
                # A dark edge parts each picture from the next.
                canvas[top + 1 : top + high - 1, left + 1 : left + wide - 1] = image[1:-1, 1:-1]
            draw_text(canvas, clock(time), width, 0)
            yield canvas
            if done % RELEASE == 0:
                release_tables(result)
            progress("rendering", done, len(times))

    with ThreadPoolExecutor() as pool:
        write_video(path, mosaics(), max(1 / step, 1))


def timetable(views: Sequence[Observation], step: float) -> tuple[np.ndarray, list[np.ndarray]]:
    """The times of the video's frames, and for each view the frame to show at each."""
    origin = min(views, key=lambda view: view.interval).times[0]
    ticks = []
    for view in views:
        margin = max(view.interval, step) / 2
        first, last = np.ceil((view.times[[0, -1]] + [-margin, margin] - origin) / step - 1e-6)
        ticks.append(np.arange(first, last))
    every = np.unique(np.concatenate(ticks))
    times = origin + every * step
    return times, [
        np.where(np.isin(every, own), view.frame_at(times + 1e-6), NOT_RECORDING)
        for view, own in zip(views, ticks, strict=True)
    ]
