"""The page's pictures, from one pass over each video: a frame, thumbnails, and the ground of the maps."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mvtrack.report.ground_map import GroundMap
from mvtrack.report.page.cards import Census
from mvtrack.report.page.svg import MAP_WIDTH
from mvtrack.tables import Observation, Result, release_tables

MAX_THUMBNAILS, LANE_THUMBNAILS = 6000, 3  # on the page, and of one identity in one view
FRAME_SIDE, FRAME_PIXELS = 1920, 16e6  # of a view's frame along its long side, and of all frames together
MOMENTS = 500  # that are compared
HALF_WORTH = 250  # frames of decoding at which a moment is worth half as much


def choose_moment(views: Sequence[Observation]) -> float:
    """A time at which the most views record, with many boxes and little to decode."""
    times = np.concatenate([view.times[:: len(view.times) * len(views) // MOMENTS + 1] for view in views])
    recording, boxes, cost = np.zeros((3, len(times)))
    for view in views:
        frames = view.frame_at(times)
        recording += abs(view.time_of(frames) - times) <= view.interval
        boxes += view.count_boxes()[frames - view.first]
        if view.source:
            cost += frames - view.source.entries[view.source.entries.searchsorted(frames, "right") - 1]
    return float(times[np.lexsort((-(1 + boxes) / (1 + cost / len(views) / HALF_WORTH), -recording))[0]])


@dataclass(frozen=True)
class Pictures:
    """As data URLs. A view without a video has none."""

    frames: dict[str, str] = field(default_factory=dict)  # by view
    thumbnails: dict[tuple[str, int], list[str]] = field(default_factory=lambda: defaultdict(list))  # and ID
    grounds: dict[int, str] = field(default_factory=dict)  # by group

    @classmethod
    def of(cls, result: Result, census: Census, maps: Sequence[GroundMap], moment: float, blur: bool) -> Self:
        pictures = cls()
        if not any(view.source for view in result.views):
            return pictures  # so a run on boxes alone does not load the video libraries
        from mvtrack.report.blur import choose_hidden, read_frames
        from mvtrack.report.ground_picture import GroundPicture, choose_frames
        from mvtrack.report.page.thumbnails import Decoding, choose_boxes, crop
        from mvtrack.resizing import fit, resize

        filmed = {view.name for view in result.views if view.source}
        grounds = {m.group: GroundPicture(m, MAP_WIDTH) for m in maps if filmed & m.cameras.keys()}
        each = int(np.clip(MAX_THUMBNAILS // max(int(np.count_nonzero(census.seen)), 1), 1, LANE_THUMBNAILS))
        side = min(FRAME_SIDE, (FRAME_PIXELS / len(filmed) * 16 / 9) ** 0.5)
        for column, view in enumerate(result.views):
            if view.source is None:
                continue
            ground = grounds.get(result.rig.groups.get(view.name, 0))
            laid = choose_frames(view, result.rig.cameras[view.name]) if ground else []
            now = int(view.frame_at(np.array(moment)))
            ids = census.shown_in(column)[: MAX_THUMBNAILS // len(filmed)]
            chosen = choose_boxes(view, Decoding(view.source, len(view.times), [now, *laid]), ids, each)
            hidden = choose_hidden(result)[view.name] if blur else None
            for frame, image in read_frames(view, hidden, sorted({now, *laid, *chosen.frame.tolist()})):
                own = chosen[chosen.rows(frame)]
                for identity, xyxy in zip(own.id.tolist(), own.xyxy, strict=True):
                    pictures.thumbnails[view.name, identity].append(_data_url(crop(image, xyxy)))
                if ground and frame in laid:
                    ground.add(view, frame, image)
                if frame == now:
                    pictures.frames[view.name] = _data_url(
                        resize(image, fit(view.size, min(side, max(view.size))))
                    )
                release_tables(result)
        pictures.grounds.update({group: _data_url(ground.finish()) for group, ground in grounds.items()})
        return pictures


def _data_url(image: np.ndarray) -> str:
    import cv2

    jpeg = cv2.imencode(
        ".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    )
    return "data:image/jpeg;base64," + base64.b64encode(jpeg[1].tobytes()).decode()
