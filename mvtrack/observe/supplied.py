"""What the boxes that a user supplies tell about the detector and the video that they came from."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes, centres
from mvtrack.io.output.provenance import Provenance
from mvtrack.observe.strong_score import strong_score
from mvtrack.sources import Size
from mvtrack.tables import Observation

if TYPE_CHECKING:
    from mvtrack.io.video.view import View

logger = logging.getLogger(__name__)

LONGEST_SKIP = 24  # frames between keyframes; a longer run without boxes is an empty scene, unless regular
WORST_RECALL = 0.5  # of a detector that examines every frame
EXCESS = 0.15  # the share of steps that skip frames, beyond what that detector's misses explain
FEWEST_SKIPS = 3
OUTSIDE = 0.2  # the share of boxes centred outside the frame that is worth a warning


def warn_of_misfit(boxes: Boxes, video: "View") -> None:
    if not len(boxes):
        return
    if (last := boxes.frame[-1]) > (end := len(video.times)):
        logger.warning(f"{video.path} ends at frame {end}: its boxes up to frame {last} are left out")
    if (share := share_outside(boxes, video.size)) > OUTSIDE:
        size = "{}x{}".format(*video.size)
        logger.warning(
            f"{share:.0%} of the boxes of {video.name} lie outside its {size} frame: "
            f"if they were found at another size, give it as --read-as FILE=WxH:{size}"
        )


def share_outside(boxes: Boxes, size: Size) -> float:
    """Of the boxes, those whose centres lie past a frame of this size."""
    return float((centres(spool.sample(boxes.xyxy)) > size).any(axis=1).mean()) if len(boxes) else 0.0


def without_pixels(name: str, boxes: Boxes, span: tuple[int, int], fps: float, size: Size) -> Observation:
    """A view known by its boxes alone."""
    first, last = span
    times = np.arange(first - 1, last) / fps
    return Observation(name, size, first, times, np.ones(len(times), bool), boxes, 0.0)


def as_detected(view: Observation, min_score: float | None) -> Observation:
    """The view with the strong score and the examined frames that its boxes suggest."""
    strong = strong_score(spool.sample(view.boxes.without_appearance())) if min_score is None else min_score
    return replace(view, strong=strong, examined=examined_frames(view))


def as_recorded(view: Observation, run: Provenance, min_score: float | None) -> Observation:
    """The view with the strong score and the examined frames of the run that found its boxes."""
    frames = view.first + np.arange(len(view.times))
    known = np.append(run.span[0] + run.examined.nonzero()[0], spool.distinct(view.boxes.frame))
    examined = np.isin(frames, known)
    if run.examined.sum() != run.count and (frames[0], frames[-1]) == run.span:
        guesses = examined, np.ones_like(examined), examined_frames(view)
        examined = min(guesses, key=lambda guess: abs(guess.sum() - run.count))
    return replace(view, strong=run.strong if min_score is None else min_score, examined=examined)


def examined_frames(view: Observation) -> np.ndarray:
    """All frames, unless whole frames lack boxes too often for misses: then the boxes lie on keyframes."""
    examined = np.ones(len(view.times), bool)
    counts = view.count_boxes()
    frames, counts = view.first + np.flatnonzero(counts), counts[counts > 0]
    steps = np.diff(frames)
    usual = np.abs(steps - np.median(steps)) <= 1 if len(steps) else steps > 0
    short = (steps <= LONGEST_SKIP) | (usual & (usual.sum() > len(steps) / 2))
    skips = short & (steps > 1)
    by_chance = (1 - WORST_RECALL) ** np.minimum(counts[:-1], counts[1:])[short]
    if skips.sum() >= max(FEWEST_SKIPS, np.sum(by_chance + EXCESS)):
        for before, after in zip(frames[:-1][skips], frames[1:][skips], strict=True):
            examined[before + 1 - view.first : after - view.first] = False
    return examined
