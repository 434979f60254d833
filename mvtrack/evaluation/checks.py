"""Notices a truth and a result that do not describe the same thing, before they give a wrong score."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mvtrack.boxes import NO_ID, Boxes
from mvtrack.errors import InputError
from mvtrack.evaluation.agreement import agreement, as_corners, closeness, likely_scale, sample, scaled
from mvtrack.io.mot.read_as import option

logger = logging.getLogger(__name__)

UNCOVERED = 0.05  # the share of one side's boxes, before or after all of the other's, that is worth a warning
UNLABELLED = 0.4  # the same for boxes in frames where the other side has none
UNRELATED = 0.05  # the agreement under which two files seem to be of different clips
CONVINCING = 0.3  # the agreement that another reading must reach, and twice the present one, to stop the run
SUGGESTIVE = 0.15  # the gain in agreement that is worth a warning
EARLY = 0.8  # the share of the misfit that is left, at most, if a shift by one frame is worth a warning
FULL_HD = np.array([1920, 1080])


@dataclass(frozen=True)
class Side:
    """One view's truth or result."""

    boxes: Boxes
    role: str
    path: Path | None

    def __str__(self) -> str:
        return str(self.path or self.role)

    def remedy(self, word: str) -> str:
        return f": read it with {option(self.path, word)}" if self.path else ""


def check_scene(views: Sequence[tuple[Side, Side]], frames: tuple[int, int] | None) -> None:
    if not any(len(truth.boxes) for truth, _ in views):
        where = " in frames {}:{}".format(*frames) if frames else ""
        raise InputError(f"there is nothing to score: no true box{where} in {views[0][0] if views else 'it'}")
    for truth, result in views:
        _check_ids(truth)
        _check_ids(result)
        if len(truth.boxes) and len(result.boxes):
            _check_fit(truth, result, [other for _, other in views if other is not result])
        _check_cover(truth, result)
        _check_cover(result, truth)


def _check_ids(side: Side) -> None:
    boxes = side.boxes
    if (raw := boxes.id == NO_ID).any():
        raise InputError(
            f"{side} has boxes without an ID, the first in frame {boxes.frame[raw][0]}: "
            "these are detections, which `mvtrack associate` turns into tracks"
        )
    order = np.lexsort((boxes.id, boxes.frame))
    repeats = order[1:][(np.diff(boxes.frame[order]) == 0) & (np.diff(boxes.id[order]) == 0)]
    if len(repeats):
        logger.warning(
            f"{side}: id {boxes.id[repeats[0]]} is repeated in frame {boxes.frame[repeats[0]]} "
            f"({len(repeats)} in all); each box is scored, but only one counts towards the identity"
        )


def _check_cover(side: Side, other: Side) -> None:
    """Warns where much of `side` lies in frames about which `other` says nothing."""
    if not len(side.boxes):
        return
    if not len(other.boxes):
        logger.warning(f"{other} has no boxes, so all {len(side.boxes)} of {side} count as errors")
        return
    frames, first, last = side.boxes.frame, other.boxes.frame[0], other.boxes.frame[-1]
    if (outside := np.mean((frames < first) | (frames > last))) > UNCOVERED:
        shared = max(first, frames[0]), min(last, frames[-1])
        remedy = "; --frames {}:{} scores that part alone".format(*shared) if shared[0] <= shared[1] else ""
        logger.warning(
            f"{other} covers only frames {first} to {last}, and {side} has {frames[0]} to {frames[-1]}: "
            f"the {outside:.0%} of its boxes outside count as errors{remedy}"
        )
    elif (between := np.mean(~np.isin(frames, other.boxes.frame))) > UNLABELLED:
        logger.warning(
            f"{other} skips the frames of {between:.0%} of the boxes in {side}, which count as errors"
        )


def _check_fit(truth: Side, result: Side, other_results: Sequence[Side]) -> None:
    """Tries the usual mistakes on a sample of frames, and names one that fits far better."""
    true = sample(truth.boxes, result.boxes)
    if not len(true):
        return
    reported = result.boxes[np.isin(result.boxes.frame, true.frame)]
    now = agreement(true, reported)
    corners = "seems to have the right and bottom edges in place of a width and a height"
    readings = [
        (agreement(true, as_corners(reported)), f"{result} {corners}{result.remedy('corners')}"),
        (agreement(as_corners(true), reported), f"{truth} {corners}{truth.remedy('corners')}"),
    ]
    if (scale := likely_scale(true, reported)) is not None:
        resize = "{:.0f}x{:.0f}:{}x{}".format(*FULL_HD * scale, *FULL_HD)
        cause = (
            f"{truth} seems to be at another resolution, {scale[0]:.3g} by {scale[1]:.3g} times the result's"
        )
        readings.append((agreement(true, scaled(reported, scale)), cause + truth.remedy(resize)))
    if now < CONVINCING:
        for other in other_results:
            boxes = other.boxes[np.isin(other.boxes.frame, true.frame)]
            readings.append(
                (agreement(true, boxes), f"{truth} fits {other}, not {result}: are views swapped?")
            )
    best, message = max(readings)
    if best >= max(CONVINCING, 2 * now):
        raise InputError(message)
    if best >= now + SUGGESTIVE:
        logger.warning(message)
    elif now < UNRELATED:
        logger.warning(f"almost no box of {result} matches {truth}: are they of one clip, at one resolution?")
    else:
        _check_timing(truth, result, true)


def _check_timing(truth: Side, result: Side, true: Boxes) -> None:
    """A file that counts from 0 does not show it unless its first frame has a box."""
    early, now, late = (1 - closeness(replace(true, frame=true.frame + k), result.boxes) for k in (-1, 0, 1))
    if min(early, late) < EARLY * now:
        side, other = (result, truth) if early < late else (truth, result)
        logger.warning(f"{side} runs a frame ahead of {other}; if it counts from 0{side.remedy('from-0')}")
